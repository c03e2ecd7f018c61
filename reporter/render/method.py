"""Data and method, provenance, and what was not assessed: each a list of named facts."""

from collections import defaultdict
from collections.abc import Iterator

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record.manifest import manifest_digest
from reporter.record.measure import Measure
from reporter.record.provenance import PREDICTIONS_OF, ModelVersion, Origin
from reporter.render.lineage import lineage_facts
from reporter.render.metric_tables import NOT_GIVEN
from reporter.render.model import Facts, Heading, Node

Fact = tuple[str, str]
GOVERNANCE = ("intended_use", "owner", "risk_tier", "limitations", "monitoring_plan")
_MOST_PARAMETERS = 60


def governance(formatter: MetricFormatter) -> list[Facts]:
    given = {field: getattr(formatter.record.document, field) for field in GOVERNANCE}
    facts = [(formatter(f"method.governance.{field}"), text.strip()) for field, text in given.items() if text]
    return [Facts(facts)] if facts else []


def method(formatter: MetricFormatter) -> Facts:
    return Facts(
        [(formatter(f"method.names.{name}"), text) for name, text in (*_data(formatter), *_method(formatter)) if text]
    )


def provenance(formatter: MetricFormatter) -> Iterator[Node]:
    record = formatter.record
    origins = record.provenance.origins
    parts = [(shortened(origin.name, LABEL), _origin(formatter, origin, len(origins) > 3)) for origin in origins]
    digests = [
        (formatter("method.digest", part=_part(formatter, part)), digest)
        for part, digest in record.data.digests.items()
    ]
    versions = ", ".join(f"{name} {version}" for name, version in record.provenance.versions.items())
    own = [(formatter("method.names.report"), record.id), *digests, (formatter("method.names.software"), versions)]
    parts = [(title, facts) for title, facts in parts if facts] + [(formatter("method.this-report"), own)]
    for title, facts in parts:
        if len(parts) > 1:
            yield Heading(title)
        yield Facts(facts)


def not_assessed(formatter: MetricFormatter) -> Facts:
    record = formatter.record
    facts = [(formatter("method.gaps.beyond"), formatter("method.gaps.beyond-text"))]
    if record.targets:
        facts.append((formatter("targets.gaps.title"), formatter(f"targets.{record.task}.gaps")))
    elif "protected" not in record.data.columns:
        facts.append((formatter("document.sections.fairness"), formatter("method.gaps.fairness")))
    for omission in record.omitted:
        facts.append((formatter(f"tables.layers.{omission.split('-')[0]}"), formatter(f"levels.omitted.{omission}")))
    metrics = record.metrics or next((model.metrics for model in record.models.values()), {})
    missing = defaultdict(list)
    for key, measure in metrics.items():
        if measure.value is None and measure.cause in NOT_GIVEN and key != "gini":
            missing[formatter.cause(measure)].append(formatter.about(key, "name"))
    if missing:
        lines = [
            formatter("method.gaps.line", metrics=formatter.listed(names, 24), cause=why)
            for why, names in missing.items()
        ]
        facts.append((formatter("method.gaps.metrics"), "\n".join(lines)))
    for outcome in ("not-applicable", "off"):
        if subjects := check_subjects(formatter, outcome):
            facts.append((formatter(f"method.gaps.{outcome}"), subjects))
    if absent := [
        formatter(f"method.governance.{field}") for field in GOVERNANCE if not getattr(record.document, field)
    ]:
        facts.append((formatter("method.gaps.not-provided"), formatter("method.gaps.not-provided-text", fields=absent)))
    return Facts(facts)


def check_subjects(formatter: MetricFormatter, outcome: str) -> str:
    subjects = (
        formatter.chosen(check.subject)
        for check in formatter.record.checks
        if check.outcome == outcome and check.subject
        # Without protected groups, fairness has a line of its own.
        if check.code != "disparity" or "protected" in formatter.record.data.columns
    )
    return "; ".join(dict.fromkeys(filter(None, subjects)))


def _data(formatter: MetricFormatter) -> Iterator[Fact]:
    data = formatter.record.data
    yield "source", _source(formatter)
    task = formatter(f"document.tasks.{data.task}")
    yield "task", formatter("method.task-detected" if data.task_detected else "method.task", task=task)
    yield "rows", _rows(formatter)
    roles = [f"{formatter.role(role)}: {formatter.listed(names, 8)}" for role, names in data.columns.items() if names]
    yield "columns", "\n".join(roles)
    if data.labels:
        yield "classes", _classes(formatter)
    if data.thresholds:
        yield "threshold", differing_thresholds(formatter)
    elif data.threshold is not None and data.targets:
        yield "threshold", formatter("targets.threshold", threshold=data.threshold)
    elif data.threshold is not None:
        yield "threshold", formatter("method.threshold", threshold=data.threshold, positive=_positive(formatter))
    if data.confidence:
        yield "score", formatter("method.confidence")
    if model := formatter.record.settings.only_model:
        yield "only-model", formatter("method.only-model", model=shortened(model, LABEL))
    if data.deduced:
        yield "deduced", formatter("method.deduced", column=shortened(data.deduced, LABEL))
    if data.unused_outputs:
        yield "unused", formatter("method.unused", columns=formatter.listed(data.unused_outputs, 8))
    if data.interval_assumed:
        yield "bounds", formatter("method.interval-assumed")
    if data.agreeing_columns:
        yield "alignment", formatter("method.aligned.confirmed", columns=formatter.listed(data.agreeing_columns, 4))
    elif data.aligned_by:
        yield "alignment", formatter(f"method.aligned.{data.aligned_by}")


def differing_thresholds(formatter: MetricFormatter) -> str:
    """How each model decides, or nothing where they all decide alike."""
    models = defaultdict(list)
    for name, threshold in formatter.record.data.thresholds.items():
        models[threshold].append(name)
    sentences = [
        formatter(
            "method.thresholds.own"
            if threshold is None
            else "targets.cut"
            if formatter.record.targets
            else "method.thresholds.cut",
            models=formatter.listed(names, 8),
            threshold=threshold,
            positive=_positive(formatter),
        )
        for threshold, names in models.items()
    ]
    return " ".join([formatter("method.thresholds.differ"), *sentences]) if sentences else ""


def _source(formatter: MetricFormatter) -> str:
    data, several = formatter.record.data, len(formatter.record.provenance.origins) > 1
    unnamed = "method.source-tables" if several else "method.source-memory"
    source = shortened(data.file, 200) if data.file else formatter(unnamed)
    return formatter("method.source-layout", source=source, layout=data.layout) if data.layout else source


def _rows(formatter: MetricFormatter) -> str:
    data, count = formatter.record.data, formatter.language.count
    causes = [f"{count(rows)} {formatter(f'method.left-out.{cause}')}" for cause, rows in data.left_out.items() if rows]
    said = {
        "rows-series" if data.series else "rows": True,
        "rows-causes" if causes else "rows-left-out": data.rows_left_out,
        "rows-all": not data.rows_left_out,
        "rows-training": data.training_rows,
        "rows-unused": data.unused_actuals,
    }
    return formatter.sentences("method", said, data=data, causes=causes)


def _classes(formatter: MetricFormatter) -> str:
    data = formatter.record.data
    listed = formatter("method.classes", data=data, labels=formatter.listed(data.labels))
    if formatter.positive:
        return f"{listed} {positive_sentence(formatter)}"
    return f"{listed} {formatter('method.no-positive')}" if data.task == "binary" else listed


def positive_sentence(formatter: MetricFormatter) -> str:
    return formatter("document.positive", positive=_positive(formatter)) if formatter.positive else ""


def _positive(formatter: MetricFormatter) -> str | None:
    """By its label, where it has no other name."""
    label = formatter.record.data.positive
    return label if label and formatter.vocabulary.is_nameless(label) else formatter.positive


def _scale(formatter: MetricFormatter) -> str:
    data, errors = formatter.record.data, formatter.record.diagnostics.errors
    order = "scale-position" if data.time_kind == "position" else "scale-time"
    skipped = errors.series_without_scale if errors else 0
    said = {
        "scale": True,
        "season-detected": data.season_detected,
        "scale-history" if data.scale_from == "history" else order: True,
        "scale-weighted": "weight" in data.columns and data.series,
        "scale-skipped": skipped,
    }
    return formatter.sentences("method", said, season=data.season or 1, skipped=skipped)


def _intervals(formatter: MetricFormatter) -> str:
    record, resampled = formatter.record, formatter.record.uncertainty.resampled
    measures: list[Measure] = [*record.metrics.values()]
    measures += [measure for model in record.models.values() for measure in model.metrics.values()]
    methods = dict.fromkeys(measure.method for measure in measures if measure.method)
    if not methods:
        return formatter("method.intervals-none")
    names = [f"{each}-{resampled}" if each == "bootstrap" and resampled != "rows" else each for each in methods]
    named = [formatter(f"method.methods.{name}", uncertainty=record.uncertainty) for name in names]
    short = record.uncertainty.period_only
    said = {"intervals": True, f"intervals-{resampled}": resampled == "series" or not short, "period-only": short}
    ratio = record.uncertainty.change_to_history
    if "cosine" in methods:
        said["intervals-history"] = ratio is not None
        said["intervals-level"] = record.uncertainty.level_moved
        said["intervals-seasons"] = record.uncertainty.unseen_seasons
        said["intervals-shocks"] = record.uncertainty.shared_shocks and all(
            each.cause != "level-wanders" for each in measures
        )
        said["intervals-luck"] = bool(record.models or record.data.benchmark) and not TASKS[record.task].classifies
    return formatter.sentences("method", said, methods=named, ratio=ratio)


def _method(formatter: MetricFormatter) -> Iterator[Fact]:
    record, data = formatter.record, formatter.record.data
    yield "primary", f"{formatter.name(record.primary)}: {formatter.about(record.primary, 'title')}."
    if not TASKS[record.task].classifies:
        yield "error", formatter("method.error-weighted" if "weight" in data.columns else "method.error")
    if data.scale_from:
        yield "scale", _scale(formatter)
    if isinstance(data.horizon, int):
        yield "horizon", formatter("method.horizon.steps", steps=data.horizon)
    elif data.horizon or data.benchmark_assumes:
        yield "horizon", formatter(f"method.horizon.{data.horizon or 'unknown'}")
    if record.baseline:
        yield "baseline", baseline_sentence(formatter)
    yield "intervals", _intervals(formatter)
    if not record.uncertainty.exact_ranks:
        yield "ranks", formatter("method.ranks")
    skipped = defaultdict(list)
    for column, why in data.skipped_columns.items():
        skipped[why].append(column)
    lines = (
        [formatter("method.search", search=search)]
        if (search := record.diagnostics.groups) and search.groups_tried
        else []
    )
    lines += [formatter(f"method.skipped.{why}", columns=formatter.listed(columns)) for why, columns in skipped.items()]
    yield "search", " ".join(lines)


def baseline_sentence(formatter: MetricFormatter) -> str:
    """What the baseline predicts."""
    record = formatter.record
    if not (baseline := record.baseline):
        return ""
    errors = record.diagnostics.errors
    partial = errors.benchmark_rows if errors and errors.benchmark_rows < record.data.rows else 0
    if record.targets:
        return formatter(f"targets.{record.task}.baseline")
    label = shortened(baseline.label or "", LABEL)
    season = record.data.season or 1
    name: str = "seasonal" if baseline.kind == "naive" and season != 1 else baseline.kind
    if partial and baseline.kind in ("naive", "benchmark"):
        name += "-partial"
    return formatter(f"method.baseline.{name}", label=label, season=season, partial=partial)


def _origin(formatter: MetricFormatter, origin: Origin, brief: bool) -> list[Fact]:
    model, files = origin.model, origin.model_files
    pairs = [f"{shortened(name, LABEL)} = {shortened(value, 160)}" for name, value in origin.parameters.items()]
    if len(pairs) > _MOST_PARAMETERS:
        pairs[_MOST_PARAMETERS:] = [formatter("method.more-parameters", count=len(pairs) - _MOST_PARAMETERS)]
    facts = {
        "run": origin.run_id,
        "version": model and _version(formatter, model),
        "commit": origin.commit,
        "manifest": files and formatter("method.manifest", files=len(files), digest=manifest_digest(files)),
    }
    if not brief:
        facts |= {
            "model-id": model and model.model_id,
            "model-source": model and model.source,
            "experiment": origin.experiment,
            "store": origin.tracking_uri,
            "started": origin.started and f"{formatter.language.date(origin.started)}, {origin.started[11:16]} UTC",
            "user": origin.user,
        }
    shown = [
        (formatter(f"method.names.{name}"), shortened(text, 300))
        for name, text in facts.items()
        if isinstance(text, str)
    ]
    shown += lineage_facts(formatter, origin) if origin is formatter.record.provenance.origins[0] else []
    return shown + ([(formatter("method.names.parameters"), "; ".join(pairs))] if pairs and not brief else [])


def _version(formatter: MetricFormatter, model: ModelVersion) -> str | None:
    return (
        formatter("method.version", name=model.name, version=model.version)
        if model.name and model.version
        else model.name
    )


def _part(formatter: MetricFormatter, part: str) -> str:
    name = part if part in ("predictions", "history", "actuals", "reference") else "model"
    return formatter(f"method.parts.{name}", name=shortened(part.removeprefix(PREDICTIONS_OF), LABEL))
