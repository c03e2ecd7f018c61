"""Makes a report's numbers again from its inputs, before anyone signs them."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from reporter.errors import InputError, NotPassedError, ReporterError
from reporter.i18n.terminal_text import one_line
from reporter.options import Options
from reporter.record import Record
from reporter.record.evaluation import Evaluation
from reporter.record.provenance import PREDICTIONS_OF, Origin, is_scored, labelled
from reporter.source import Source
from reporter.tracking.tags import kept_predictions
from reporter.workflows.session import Job

# Another version of one of these may draw other resamples, or know other metrics.
_SHAPE_NUMBERS = ("mlflow-reporter", "rules", "numpy", "polars")
_TABLES = ("history", "actuals", "reference")
START_AFRESH = "Delete this report's folder from the run's artifacts, and make the report again."


class OutOfReachError(Exception):
    """Something that the numbers came from is not here."""


def table_digest(source: Source, record: Record) -> str:
    from reporter.data.io.files import open_table

    return open_table(source.table, record.settings, source.file).digest()


def unknown_metrics(record: Record) -> set[str]:
    """The author's own, which this process cannot compute."""
    from reporter.metrics.catalogue.registry import declared

    # The author's may have the key of a fairness metric.
    layers = {key: info.layer for key, info in declared().items()}
    return {
        key
        for key, info in record.glossary.items()
        if key not in layers or (layers[key], info.layer) == ("fairness", "custom")
    }


def reproduce_numbers(job: Job, record: Record, predictions: Source, *, may_score: bool) -> str:
    """What was found equal: all "numbers", or the metrics' "values" alone. `may_score` lets a champion's code run."""
    if needed := unknown_metrics(record) & {record.primary, *(gate.metric for gate in record.gates)}:
        raise OutOfReachError(f"the metric {min(needed)} is your own; sign from Python, after reporter.add_metric")
    tables = [predictions, _champion(job, record, may_score)] if record.comparison else [predictions]
    sources = [_as_then(each, then) for each, then in zip(tables, record.provenance.origins, strict=False)][::-1]
    failures: list[ReporterError] = []
    for options in _possible_options(record, predictions):
        try:
            today = again = _record_again(job, record, sources, options)
            if changed := _defaults_of_its_day(record, again):
                again = _record_again(job, record, sources, replace(options, **changed))
            return _compare(record, again, today)
        except (InputError, NotPassedError) as error:
            failures.append(error)
    raise failures[0]


def _as_then(source: Source, then: Origin) -> Source:
    """Parameters choose defaults, and may have changed since. A later metric can still give the training rows away."""
    return replace(source, origin=replace(then, logged_metrics=source.origin.logged_metrics))


def _possible_options(record: Record, predictions: Source) -> Iterator[Options]:
    """The record does not say whether a setting was given for both models, or stored with these predictions alone."""
    stored = predictions.stored.given()
    yield Options(**{name: value for name, value in record.settings.given().items() if value != stored.get(name)})
    if record.comparison and stored:
        yield record.settings


def _same_versions(record: Record, again: Record) -> bool:
    made_with, here = record.provenance.versions, again.provenance.versions
    return all(made_with.get(name) == here.get(name) for name in _SHAPE_NUMBERS)


def _defaults_of_its_day(record: Record, again: Record) -> dict[str, Any]:
    """The season and the horizon that another version took, where this one takes others."""
    then, now = record.data, again.data
    changed: dict[str, Any] = {}
    if then.season != now.season and (then.season == 1 or then.season_detected):
        changed["season"] = then.season
    if then.scale_from == "history" and now.benchmark_assumes and not then.benchmark_assumes:
        changed["horizon"] = "all"
    return {} if _same_versions(record, again) else changed


def _compare(record: Record, again: Record, today: Record) -> str:
    """`again` has the defaults of the record's day, and `today` this release's."""
    from reporter.metrics.catalogue.registry import CATALOGUE

    exact = _same_versions(record, again)
    # Either side may have metrics of its own, and another release has other built-in ones.
    unshared = record.glossary.keys() ^ again.glossary.keys()
    ignored = {key for key in unshared if not exact or key not in CATALOGUE or CATALOGUE[key].layer == "custom"}
    cure = START_AFRESH if exact else "It is from other versions of the software. Make the report again."
    for place, stated, found in _differences(_numbers(record, exact), _numbers(again, exact), ignored):
        raise NotPassedError(
            f"The record does not follow from the predictions: it has {stated!r:.60} at {place!r}, and they give "
            f"{found!r:.60}. Nothing was signed.\n{cure}"
        )
    # Intervals and rules are not compared across releases, but a new approval must not rest on a pass that is gone.
    for gate, now in zip(record.gates, today.gates, strict=False):
        if gate.outcome == "pass" != now.outcome:
            where = f" ({', '.join(now.where)})" if now.where else ""
            raise NotPassedError(
                one_line(f"The report passes the gate '{gate.name}', but here it is {now.outcome}{where}.")
                + f" Nothing was signed.\n{cure}"
            )
    return "numbers" if exact else "values"


def _record_again(job: Job, record: Record, sources: list[Source], options: Options) -> Record:
    from reporter.pipeline import make_record

    more: dict[str, Any] = {name: _table(job, record, sources[-1], name) for name in _TABLES}
    return make_record("report", sources, options, job.config, **more)


def _table(job: Job, record: Record, predictions: Source, name: str) -> Source | None:
    """None where the record used no such table, or the one stored with the predictions."""
    if (wanted := record.data.digests.get(name)) is None:
        return None
    companion = predictions.companions.get(name)
    if companion is not None and table_digest(Source(companion, predictions.origin), record) == wanted:
        return None
    if name == "reference" and (origin := record.provenance.reference) and origin.run_id:
        with suppress(InputError):
            kept = job.enter_context(job.beside(reference=origin.run_id)).table(name)
            if kept is not None and table_digest(kept, record) == wanted:
                return kept
    if (table := job.table(name)) is not None and table_digest(table, record) == wanted:
        return table
    raise OutOfReachError(f"give --{name} the table with the digest {wanted}")


def _champion(job: Job, record: Record, may_score: bool) -> Source:
    """By its version or run before any alias, which may have moved."""
    origin = record.provenance.origins[-1]
    model = origin.model
    version = f"models:/{model.name}/{model.version}" if model and model.version else None
    wanted = labelled(record.data.digests).get(PREDICTIONS_OF + origin.name, "")
    # Its run may have been given other predictions since.
    kept = origin.run_id and f"runs:/{origin.run_id}/{kept_predictions(wanted)}"
    # A `predict_on` in reporter.toml must not run a model's code unasked.
    logged = job.enter_context(job.beside(predict_on=None))
    for finder in (logged, job) if may_score and job.tables["predict_on"] is not None else (logged,):
        for source in (version, origin.run_id, kept, job.tables["against"]):
            with suppress(InputError):
                if source is not None and table_digest(champion := finder.predictions(source), record) == wanted:
                    return champion
    if is_scored(record.data.file):
        raise OutOfReachError("the champion was scored for this report; give --rescore and the same --predict-on")
    raise OutOfReachError(f"give --against the champion's predictions, which have the digest {wanted}")


def _numbers(record: Record, exact: bool) -> dict[str, Any]:
    if not exact:
        return {"rows": record.data.rows, "metrics": {key: each.value for key, each in record.metrics.items()}}
    names = ("data", *(name for name in Evaluation.__struct_fields__ if name != "glossary"))
    # Through JSON, as the stored record went.
    return msgspec.json.decode(msgspec.json.encode({name: getattr(record, name) for name in names}))


def _differences(stated: Any, found: Any, ignored: Collection[str], place: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(stated, dict) and isinstance(found, dict):
        for key in stated | found:
            # A measure's reason is wording, which the templates decide.
            if key not in ignored and not (key == "reason" and "cause" in found):
                yield from _differences(stated.get(key), found.get(key), ignored, f"{place}/{key}")
    elif isinstance(stated, list) and isinstance(found, list) and len(stated) == len(found):
        for index, (one, other) in enumerate(zip(stated, found, strict=True)):
            yield from _differences(one, other, ignored, f"{place}/{index}")
    elif isinstance(stated, int | float) and isinstance(found, int | float):
        # Sums round differently on another processor.
        if not math.isclose(stated, found, rel_tol=1e-6, abs_tol=1e-9):
            yield place, stated, found
    elif stated != found:
        yield place, stated, found
