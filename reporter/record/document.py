"""What the user says about the model and the look of its documents: [document] in reporter.toml."""

from reporter.record.measure import Part


class Document(Part, kw_only=True):
    title: str | None = None
    intended_use: str | None = None
    owner: str | None = None
    risk_tier: str | None = None
    limitations: str | None = None
    monitoring_plan: str | None = None
