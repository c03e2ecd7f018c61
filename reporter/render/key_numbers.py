"""The three or four numbers of the first page, in plain words."""

from typing import NamedTuple

from reporter.i18n.phrases import PlainFormatter

_CANDIDATES = {
    "regression": ("mae", "p90_error", "r2", "me", "rmse"),
    "forecast": ("mae", "percent_better", "p90_error", "me", "r2"),
    "binary": (
        "recall",
        "precision",
        "accuracy",
        "roc_auc",
        "balanced_accuracy",
        "average_precision",
        "lift",
        "precision_macro",
    ),
    "multiclass": ("accuracy", "balanced_accuracy", "precision_macro", "roc_auc"),
}
# With fewer rows, "9 in 10" describes none of them.
ROWS_FOR_DECILES = 20


class KeyNumber(NamedTuple):
    key: str
    name: str
    value: str
    unit: str
    likely: str
    # What to compare it with.
    lines: list[str]


def key_numbers(words: PlainFormatter) -> list[KeyNumber]:
    """A metric that the user chose to judge by comes first."""
    record = words.record
    keys = dict.fromkeys([*([record.primary] if record.settings.primary else []), *_CANDIDATES[record.task]])
    known = [key for key in keys if key in record.metrics and record.metrics[key].value is not None]
    known = [key for key in known if key != "p90_error" or record.data.rows >= ROWS_FOR_DECILES]
    return [_key_number(words, key) for key in known[:4]]


def likely_note(words: PlainFormatter, ranged: bool) -> str:
    """What the ranges allow for, or that there are none."""
    return words("numbers.note", resampled=words.record.uncertainty.resampled) if ranged else words("numbers.no-range")


def _key_number(words: PlainFormatter, key: str) -> KeyNumber:
    record, measure = words.record, words.record.metrics[key]
    if key == "r2" and (measure.value or 0) < 0:
        return KeyNumber(key, words.name(key), words("numbers.none"), "", "", [words("numbers.below-mean")])
    info = words.info(key)
    digits = words.digits(key, (measure.low, measure.high))

    def written(value: float | None) -> str:
        sign = "+" if info.direction == "zero" and value and value > 0 else ""
        return sign + words.language.metric(value, info, None, digits)

    likely = ""
    if measure.low is not None and measure.high is not None:
        likely = words("numbers.likely", range=words.between(written(measure.low), written(measure.high)))
    others = {}
    if record.comparison and (champion := record.models[record.comparison.reference].metrics.get(key)):
        others["champion"] = champion.value
    if info.direction != "zero":
        others["baseline"] = words.baseline(key)
    lines = [
        words(f"numbers.against.{kind}", value=written(value)) for kind, value in others.items() if value is not None
    ]
    return KeyNumber(key, words.name(key), written(measure.value), words.unit_of(key), likely, lines)
