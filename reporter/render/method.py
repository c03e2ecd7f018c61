"""Data and method, provenance, and what was not assessed: each a list of named facts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.measure import Measure
from reporter.record.provenance import Origin
from reporter.render.metric_tables import NOT_GIVEN

Fact = tuple[str, str]
GOVERNANCE = ("intended_use", "owner", "risk_tier", "limitations", "monitoring_plan")
_MOST_PARAMETERS = 60


class Facts(NamedTuple):
    title: str
    facts: list[Fact]


def governance(words: MetricFormatter) -> list[Fact]:
    given = {field: getattr(words.record.document, field) for field in GOVERNANCE}
    return [(words(f"method.governance.{field}"), text.strip()) for field, text in given.items() if text]


def method(words: MetricFormatter) -> list[Fact]:
    return [(words(f"method.names.{name}"), text) for name, text in (*_data(words), *_method(words)) if text]


def provenance(words: MetricFormatter) -> list[Facts]:
    record = words.record
    origins = record.provenance.origins
    parts = [Facts(shortened(origin.name, LABEL), _origin(words, origin, len(origins) > 3)) for origin in origins]
    digests = [
        (words("method.digest", part=_part(words, part)), digest) for part, digest in record.data.digests.items()
    ]
    versions = ", ".join(f"{name} {version}" for name, version in record.provenance.versions.items())
    own = [(words("method.names.report"), record.id), *digests, (words("method.names.software"), versions)]
    return [part for part in parts if part.facts] + [Facts(words("method.this-report"), own)]


def not_assessed(words: MetricFormatter) -> list[Fact]:
    record = words.record
    facts = [(words("method.gaps.beyond"), words("method.gaps.beyond-text"))]
    metrics = record.metrics or next((model.metrics for model in record.models.values()), {})
    missing = defaultdict(list)
    for key, measure in metrics.items():
        if measure.value is None and measure.cause in NOT_GIVEN:
            missing[words.cause(measure)].append(words.about(key, "name"))
    if missing:
        lines = [
            words("method.gaps.line", metrics=words.listed(names, 24), cause=why) for why, names in missing.items()
        ]
        facts.append((words("method.gaps.metrics"), "\n".join(lines)))
    for outcome in ("not-applicable", "off"):
        if subjects := check_subjects(words, outcome):
            facts.append((words(f"method.gaps.{outcome}"), subjects))
    if absent := [words(f"method.governance.{field}") for field in GOVERNANCE if not getattr(record.document, field)]:
        facts.append((words("method.gaps.not-provided"), words("method.gaps.not-provided-text", fields=absent)))
    return facts


def check_subjects(words: MetricFormatter, outcome: str) -> str:
    subjects = (
        words.chosen(check.subject) for check in words.record.checks if check.outcome == outcome and check.subject
    )
    return "; ".join(dict.fromkeys(filter(None, subjects)))


def _data(words: MetricFormatter) -> Iterator[Fact]:
    data, count = words.record.data, words.language.count
    file = shortened(data.file, 200) if data.file else None
    yield (
        "source",
        words("method.source", file=file, layout=data.layout, several=len(words.record.provenance.origins) > 1),
    )
    yield "task", words("method.task", task=words(f"document.tasks.{data.task}"), detected=data.task_detected)
    causes = [f"{count(rows)} {words(f'method.left-out.{cause}')}" for cause, rows in data.left_out.items() if rows]
    yield "rows", words("method.rows", data=data, causes=causes)
    roles = [f"{words.role(role)}: {words.listed(names, 8)}" for role, names in data.columns.items() if names]
    yield "columns", "\n".join(roles)
    if data.labels:
        yield "classes", words("method.classes", data=data, labels=words.listed(data.labels), positive=words.positive)
    if data.threshold is not None:
        yield "threshold", words("method.threshold", threshold=data.threshold, positive=words.positive)
    if data.confidence:
        yield "score", words("method.confidence")
    if data.interval_assumed:
        yield "bounds", words("method.interval-assumed")
    if data.aligned_by:
        yield "alignment", words(f"method.aligned.{data.aligned_by}")


def _method(words: MetricFormatter) -> Iterator[Fact]:
    record, data = words.record, words.record.data
    yield "primary", f"{words.name(record.primary)}: {words.about(record.primary, 'title')}."
    if record.task in ("regression", "forecast"):
        yield "error", words("method.error", weighted="weight" in data.columns)
    if data.scale_from:
        errors = record.diagnostics.errors
        yield "scale", words("method.scale", data=data, skipped=errors.series_without_scale if errors else 0)
    if record.baseline:
        yield "baseline", baseline_sentence(words)
    measures: list[Measure] = [*record.metrics.values()]
    measures += [measure for model in record.models.values() for measure in model.metrics.values()]
    methods = dict.fromkeys(measure.method for measure in measures if measure.method)
    named = [words(f"method.methods.{each}", uncertainty=record.uncertainty) for each in methods]
    yield "intervals", words("method.intervals", methods=named, resampled=record.uncertainty.resampled)
    if not record.uncertainty.exact_ranks:
        yield "ranks", words("method.ranks")
    skipped = defaultdict(list)
    for column, why in data.skipped_columns.items():
        skipped[why].append(column)
    lines = (
        [words("method.search", search=search)] if (search := record.diagnostics.groups) and search.groups_tried else []
    )
    lines += [words(f"method.skipped.{why}", columns=words.listed(columns)) for why, columns in skipped.items()]
    yield "search", " ".join(lines)


def baseline_sentence(words: MetricFormatter) -> str:
    """What the baseline predicts."""
    record = words.record
    if not (baseline := record.baseline):
        return ""
    errors = record.diagnostics.errors
    partial = errors.benchmark_rows if errors and errors.benchmark_rows < record.data.rows else 0
    label = shortened(baseline.label or "", LABEL)
    return words(f"method.baseline.{baseline.kind}", label=label, season=record.data.season or 1, partial=partial)


def _origin(words: MetricFormatter, origin: Origin, brief: bool) -> list[Fact]:
    model = origin.model
    pairs = [f"{shortened(name, LABEL)} = {shortened(value, 160)}" for name, value in origin.parameters.items()]
    if len(pairs) > _MOST_PARAMETERS:
        pairs[_MOST_PARAMETERS:] = [words("method.more-parameters", count=len(pairs) - _MOST_PARAMETERS)]
    facts = {
        "run": origin.run_id,
        "version": model and model.name and words("method.version", name=model.name, version=model.version),
        "commit": origin.commit,
    }
    if not brief:
        facts |= {
            "model-id": model and model.model_id,
            "model-source": model and model.source,
            "experiment": origin.experiment,
            "store": origin.tracking_uri,
            "started": origin.started and f"{words.language.date(origin.started)}, {origin.started[11:16]} UTC",
            "user": origin.user,
        }
    shown = [
        (words(f"method.names.{name}"), shortened(text, 300)) for name, text in facts.items() if isinstance(text, str)
    ]
    return shown + ([(words("method.names.parameters"), "; ".join(pairs))] if pairs and not brief else [])


def _part(words: MetricFormatter, part: str) -> str:
    return words(f"method.parts.{part}") if part in ("predictions", "history", "actuals") else shortened(part, LABEL)
