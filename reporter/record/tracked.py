"""What a run tracked beside its predictions: curves, datasets, the model's description and importances."""

from typing import Literal

from reporter.record.measure import Part


class History(Part, kw_only=True):
    """A metric over the steps of training. A long one is averaged over stretches of steps."""

    # As the run logged it.
    key: str
    steps: list[float]
    values: list[float]


class TrainingCurve(Part, kw_only=True):
    metric: str
    # Which way is better. None where the name does not say, or the training diverged.
    direction: Literal["lower", "higher"] | None = None
    training: History | None = None
    validation: History | None = None
    # The best validation value that was read, before any averaging.
    best: float | None = None
    # The run shows that the model need not be that of the last step: it kept its best, or logged several.
    keeps_best: bool = False
    # The step that early stopping chose.
    best_step: int | None = None


def is_score(metric: str, direction: str | None) -> bool:
    """Rather than a loss. The boosters' "error" is a share of mistakes, and as coarse as accuracy."""
    return direction != "lower" or metric in ("err", "error", "merror", "binary_error", "multi_error")


class LoggedDataset(Part, kw_only=True):
    name: str
    # MLflow's.
    digest: str
    # What it was used for, such as "train".
    context: str | None = None
    source: str | None = None
    rows: int | None = None


class ModelDescription(Part, kw_only=True):
    """From the model's MLmodel and requirements.txt."""

    flavours: list[str]
    # Each column or tensor as "name: type"; of very many, the first.
    inputs: list[str] = []
    input_count: int = 0
    outputs: list[str] = []
    output_count: int = 0
    # Python's version, and those that are pinned.
    libraries: dict[str, str] = {}


class Importance(Part, kw_only=True):
    feature: str
    value: float
    low: float | None = None
    high: float | None = None


class LoggedImportances(Part, kw_only=True, tag="logged"):
    """Each value is a share of the sum of all the features' absolute values."""

    # The largest, in order, of `count`.
    features: list[Importance]
    count: int
    file: str


class PermutationImportances(Part, kw_only=True, tag="permutation"):
    """Each value is the rise in the mean loss when that feature is shuffled."""

    features: list[Importance]
    count: int
    loss: Literal["squared", "brier", "mistakes"]
    # The mean loss with nothing shuffled.
    unshuffled: float
    rows: int
    repeats: int
    predictions: int
    budget: int


Importances = LoggedImportances | PermutationImportances
MOST_FEATURES = 15
