"""What `reporter inspect` prints."""

from reporter.data.parse.values import listed
from reporter.dataset import Dataset, ModelOutputs
from reporter.record.data_summary import DataSummary


def describe(dataset: Dataset) -> str:
    """How the table was read, one fact on each line."""
    reading = dataset.reading
    searched = [each.column for each in dataset.groupings if each.kind == "candidate"]
    facts = {
        "File": reading.file,
        "Layout": reading.layout,
        "Task": f"{reading.task} ({'detected' if reading.task_detected else 'as given'})",
        "Rows": f"{reading.rows:,}",
        "Left out": ", ".join(f"{count:,} {reason.replace('-', ' ')}" for reason, count in reading.left_out.items()),
        "Training rows": reading.training_rows and f"{reading.training_rows:,}",
        "Unused actuals": reading.unused_actuals and f"{reading.unused_actuals:,}",
        **{f"--{role}": listed(columns, 12) for role, columns in reading.columns.items()},
        "Classes": listed(reading.labels, 12),
        "Positive class": _positive(reading),
        "Scores": _scores(reading, dataset.models[-1]),
        "Decisions": None
        if reading.threshold is None
        else f"positive where the score is at least {reading.threshold:g}",
        "Interval": reading.interval_assumed and "80%, Prophet's default; say --quantile if it was another",
        "Series": reading.series and f"{reading.series:,}",
        "Order": "as in the file"
        if reading.time_kind == "position"
        else reading.time_kind and f"by {reading.time_kind}",
        "MASE's scale": reading.scale_from and f"from the {reading.scale_from}, with season {reading.season}",
        "Benchmark": reading.benchmark == "naive" and "the naive forecast",
        "Models": len(dataset.models) > 1 and listed((model.name for model in dataset.models), 50),
        "Aligned by": reading.aligned_by,
        "Searched": listed(searched, 12),
        "Not searched": ", ".join(f"{name!r} ({why})" for name, why in list(reading.skipped_columns.items())[:12]),
    }
    return "\n".join(f"{name:<16}{fact}" for name, fact in facts.items() if fact)


def _positive(reading: DataSummary) -> str | None:
    if reading.task != "binary":
        return None
    return "none: both classes are reported alike" if reading.positive is None else repr(reading.positive)


def _scores(reading: DataSummary, model: ModelOutputs) -> str | None:
    if reading.confidence:
        return "the confidence in the predicted class, turned into each class's probability"
    return "probabilities" if model.probabilities else "ranks, not probabilities" if model.scores else None
