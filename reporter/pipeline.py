"""The one way through: sources to dataset to numbers to words to record."""

import logging
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Literal

import msgspec

from reporter._process.tuning import reuse_large_blocks
from reporter.config import Config
from reporter.data.build.open import open_dataset
from reporter.data.schema.choices import drop_stale_options
from reporter.gates.config import read_gates
from reporter.metrics.analyses.trials import allow_for_trials
from reporter.metrics.catalogue.registry import declared
from reporter.metrics.evaluate import evaluate_dataset
from reporter.narrative import load_rulebook
from reporter.narrative.rules import built_in_digest
from reporter.options import NOT_RECORDED, Options
from reporter.progress import working
from reporter.record import SCHEMA, Record, content_id, decode, encode
from reporter.record.document import Document
from reporter.record.provenance import Origin, Provenance
from reporter.record.sweep import Sweep
from reporter.render.settings import read_document
from reporter.source import Source
from reporter.version import VERSION

log = logging.getLogger(__name__)


@working("Evaluating")
def make_record(
    kind: Literal["report", "comparison"],
    sources: Sequence[Source],
    options: Options,
    config: Config,
    *,
    history: Source | None = None,
    actuals: Source | None = None,
    reference: Source | None = None,
    sweep: Sweep | None = None,
    document: Document | None = None,
) -> Record:
    """The first source is the reference. A report is about the last, so a champion comes before its challenger."""
    # Settings first, so that a mistake in them shows before any long work.
    rulebook = load_rulebook(config, options.lang or "en")
    gates = read_gates(config)
    document = document or read_document(config)

    reuse_large_blocks()
    subject = sources[-1] if kind == "report" else sources[0]
    if gates.columns and kind == "report":
        sliced = options.over(subject.stored).slice or ()
        options = msgspec.structs.replace(options, slice=tuple(dict.fromkeys((*sliced, *gates.columns))))
    # A comparison judges no gates, so it must not stand in for a report that has some.
    dataset = open_dataset(
        sources,
        options,
        comparing=kind == "comparison",
        one_model=bool(gates.terms or reference),
        history=history,
        actuals=actuals,
    )
    if len(dataset.models) > len(sources):
        kind = "comparison"
    log.info("Evaluating %s rows", f"{dataset.reading.rows:,}")
    options = options.over(drop_stale_options(options, subject.stored))
    periods = None
    if reference:
        from reporter.data.build.reference import open_reference

        periods = open_reference(reference, dataset, options, history=history, actuals=actuals)
    origins = [source.origin for source in sources]
    parameters = [origin.parameters for origin in origins]
    evaluation = evaluate_dataset(
        dataset, options, comparing=kind == "comparison", gates=gates.terms, parameters=parameters, reference=periods
    )
    if sweep and evaluation.comparison:
        allow_for_trials(evaluation.comparison, sweep)

    record = Record(
        **msgspec.structs.asdict(evaluation),
        schema=SCHEMA,
        id="",
        created="",
        kind=kind,
        task=dataset.reading.task,
        settings=msgspec.structs.replace(options, **dict.fromkeys(NOT_RECORDED)),
        data=dataset.reading,
        provenance=Provenance(origins=origins[::-1] if kind == "report" else origins, versions=_versions()),
        document=document,
        findings=[],
        checks=[],
        summary={},
        gates=[],
        verdict=None,
        sweep=sweep,
    )
    if reference and reference.file:
        record.provenance.reference = Origin(name=reference.origin.name, run_id=reference.origin.run_id)
    rulebook.find(record)
    if kind == "report":
        # A gate may name a metric that this task lacks, and the documents must still describe it.
        record.glossary |= {key: declared()[key] for key in gates.metrics if key not in record.glossary}
        gates.judge(record)
    rulebook.summarise(record)
    # As it will be read back (1 becomes 1.0), so that the id and the documents can be made again from the file.
    record = decode(encode(record), "the record")
    record.id = content_id(record)
    record.created = datetime.now(UTC).date().isoformat()
    return record


def _versions() -> dict[str, str]:
    return {"mlflow-reporter": VERSION, **_environment()}


@cache
def _environment() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "polars", "matplotlib", "weasyprint")}
    return {"rules": built_in_digest(), "python": platform.python_version(), **libraries}
