"""The metric that takes a reference period."""

from reporter.record.measure import MetricInfo

PSI = MetricInfo(
    name="PSI",
    title="Population stability index",
    meaning="How far the scores or predictions moved since the reference period. Below 0.1 is usually read as stable, "
    "and above 0.25 as a large shift.",
    formula="Σ (q − p) · ln(q/p), with shares p in the reference and q here, over its deciles or categories",
    layer="stability",
    unit="number",
    direction="lower",
    minimum=0,
)
