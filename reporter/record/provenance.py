"""Where the predictions came from. Secrets are masked before anything is stored here."""

from reporter.record.measure import Part


class ModelVersion(Part, kw_only=True):
    name: str | None = None
    version: str | None = None
    model_id: str | None = None
    source: str | None = None


class Origin(Part, kw_only=True):
    # What documents call the model: the run's name, NAME/VERSION, or the file's name.
    name: str
    tracking_uri: str | None = None
    experiment: str | None = None
    run_id: str | None = None
    # ISO 8601, UTC.
    started: str | None = None
    user: str | None = None
    commit: str | None = None
    model: ModelVersion | None = None
    parameters: dict[str, str] = {}
    # The run's own finite metrics, not those this package logged.
    logged_metrics: dict[str, float] = {}


class Provenance(Part, kw_only=True):
    # The model reported on, then its champion; in a comparison, each source in order.
    origins: list[Origin]
    # Python, this package and the libraries that shape the result.
    versions: dict[str, str]
