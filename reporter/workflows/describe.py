"""What `reporter inspect` prints."""

from reporter.data.parse.values import format_list
from reporter.dataset import Dataset, ModelOutputs
from reporter.options import flag
from reporter.record.data_summary import DataSummary
from reporter.record.reference import ReferenceReading


def describe(dataset: Dataset, shared: ReferenceReading | None = None) -> str:
    """How the table was read, one fact on each line. A reference has `shared` features, and is not searched."""
    summary = dataset.reading
    searched = [each.column for each in dataset.groupings if each.kind == "candidate"]
    facts = {
        "File": summary.file,
        "Layout": summary.layout,
        "Task": f"{summary.task} ({'detected' if summary.task_detected else 'as given'})",
        "Rows": f"{summary.rows:,}",
        "Left out": ", ".join(f"{count:,} {reason.replace('-', ' ')}" for reason, count in summary.left_out.items()),
        "Training rows": summary.training_rows and f"{summary.training_rows:,}",
        "Unused actuals": summary.unused_actuals and f"{summary.unused_actuals:,}",
        **{flag(option): format_list(columns, 12) for option, columns in summary.columns.items()},
        "Unused outputs": format_list(summary.unused_outputs, 12),
        "Targets": format_list(summary.targets, 12),
        "Classes": format_list(summary.labels, 12),
        "Positive class": _positive(summary),
        "Scores": _scores(summary, dataset.models[-1]),
        "Decisions": None
        if summary.threshold is None
        else f"positive where the score is at least {summary.threshold:g}",
        "Interval": summary.interval_assumed and "80%, Prophet's default; say --quantile if it was another",
        "Series": summary.series and f"{summary.series:,}",
        "Order": "as in the file"
        if summary.time_kind == "position"
        else summary.time_kind and f"by {summary.time_kind}",
        "MASE's scale": summary.scale_from and f"from the {summary.scale_from}, with season {summary.season}",
        "Benchmark": summary.benchmark == "naive" and "the naive forecast",
        "Models": len(dataset.models) > 1 and format_list((model.name for model in dataset.models), 50),
        "Aligned by": summary.aligned_by,
        "Searched": not shared and format_list(searched, 12),
        "Not searched": ", ".join(f"{name!r} ({why})" for name, why in list(summary.skipped_columns.items())[:12]),
    }
    if shared:
        facts["Compared"] = format_list(shared.features, 12)
        facts["Passed over"] = format_list(shared.skipped, 12)
        facts["In one table"] = format_list([*shared.only_now, *shared.only_reference], 12)
    return "\n".join(f"{name:<16}{fact}" for name, fact in facts.items() if fact)


def _positive(summary: DataSummary) -> str | None:
    if summary.task != "binary":
        return None
    return "none: both classes are reported alike" if summary.positive is None else repr(summary.positive)


def _scores(summary: DataSummary, model: ModelOutputs) -> str | None:
    if summary.targets:
        return "one for each label" if model.scores else None
    if summary.confidence:
        return "the confidence in the predicted class, turned into each class's probability"
    return "probabilities" if model.probabilities else "ranks, not probabilities" if model.scores else None
