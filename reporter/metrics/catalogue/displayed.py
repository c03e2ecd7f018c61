"""Which metrics each part of a document shows, for each task."""

from msgspec import Struct


class Displayed(Struct, frozen=True):
    """The keys of the metrics that each view shows. A view with little room takes the first few that have a value."""

    # In the review's layers. The rest go to its appendix.
    bundle: tuple[str, ...]
    # These follow the primary metric.
    beside_primary: tuple[str, ...]
    slices: tuple[str, ...]
    markdown: tuple[str, ...]
    terminal: tuple[str, ...]
    # Equal to another metric, and so left out of the paired differences.
    restated: tuple[str, ...]
    by_class: tuple[str, ...] = ()


AMOUNTS = Displayed(
    bundle=(
        *("me", "mae", "mse", "rmse", "medae", "p90_error", "max_error", "mape", "smape", "r2"),
        *("relmae", "percent_better", "mase", "coverage", "pinball"),
    ),
    beside_primary=("mae", "rmse", "me", "r2"),
    slices=("mae", "me", "rmse"),
    markdown=("mae", "rmse", "r2"),
    terminal=("mae", "rmse", "r2"),
    restated=("vaf",),
)
CLASSES = Displayed(
    bundle=(
        *("precision", "recall", "f1", "fpr", "fnr", "accuracy", "balanced_accuracy"),
        *("precision_macro", "recall_macro", "f1_macro", "roc_auc", "average_precision", "log_loss", "brier", "ece"),
    ),
    beside_primary=("accuracy", "fpr", "fnr", "f1_macro", "roc_auc"),
    slices=("fpr", "fnr", "accuracy", "balanced_accuracy", "f1_macro", "roc_auc"),
    markdown=("precision", "recall", "f1", "accuracy", "f1_macro", "log_loss"),
    terminal=("accuracy", "recall", "precision", "f1", "balanced_accuracy"),
    restated=("precision_micro", "recall_micro", "f1_micro", "recall_weighted", "recall_macro"),
    by_class=("precision", "recall", "f1", "fpr", "roc_auc"),
)
# The outputs may have different units, so an average of their errors is never among the first.
OUTPUTS = Displayed(
    bundle=("r2",),
    beside_primary=("r2",),
    slices=("r2",),
    markdown=("r2",),
    terminal=("r2",),
    restated=(),
    by_class=("r2", "mae", "rmse", "me"),
)
LABELS = Displayed(
    bundle=(
        *("hamming_loss", "subset_accuracy", "precision_macro", "recall_macro", "f1_macro"),
        *("precision_micro", "recall_micro", "f1_micro", "roc_auc", "average_precision"),
    ),
    beside_primary=("f1_macro", "f1_micro", "subset_accuracy", "hamming_loss"),
    slices=("f1_micro", "subset_accuracy", "hamming_loss"),
    markdown=("f1_macro", "f1_micro", "subset_accuracy", "hamming_loss"),
    terminal=("f1_macro", "f1_micro", "subset_accuracy", "hamming_loss"),
    restated=("recall_weighted",),
    by_class=("roc_auc", "f1", "precision", "recall"),
)
