"""Where the predictions came from. Secrets are masked before anything is stored here."""

from collections.abc import Mapping

from reporter.record.measure import Part
from reporter.record.tracked import Importances, LoggedDataset, ModelDescription, TrainingCurve

PREDICTIONS_OF = "predictions of "
_TABLES = ("predictions", "history", "actuals", "reference")


class ModelVersion(Part, kw_only=True):
    name: str | None = None
    version: str | None = None
    model_id: str | None = None
    source: str | None = None


class TrainingSet(Part, kw_only=True):
    """A dataset that the run logged as used for training."""

    # MLflow's.
    digest: str
    rows: int
    # The table of predictions holds these very rows.
    is_evaluated: bool = False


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
    training_sets: list[TrainingSet] = []
    # The SHA-256 of each of the model's files, by path. None for a run, or where the files were out of reach.
    model_files: dict[str, str] | None = None
    # Set on a champion that was in use when the report was made: the alias that says so.
    alias: str | None = None
    datasets: list[LoggedDataset] = []
    description: ModelDescription | None = None
    # The rules judge the first.
    curves: list[TrainingCurve] = []
    importances: Importances | None = None


class Provenance(Part, kw_only=True):
    # The model reported on, then its champion; in a comparison, each source in order.
    origins: list[Origin]
    # Python, this package, a digest of its rules, and the libraries that shape the result.
    versions: dict[str, str]
    # The name and run of a reference period's table, unless it was a frame.
    reference: Origin | None = None


def is_scored(file: str | None) -> bool:
    """Whether this artifact is one that --predict-on made."""
    return (file or "").startswith("reporter/scored-")


def labelled(digests: Mapping[str, str]) -> dict[str, str]:
    """Under a model's bare name, as the first release stored it, a digest of predictions could pass for the model's."""
    return {
        name if name in _TABLES else PREDICTIONS_OF + name.removeprefix(PREDICTIONS_OF): digest
        for name, digest in digests.items()
    }
