"""The Python calls. Each takes the command line's options as keywords."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from reporter._fork import fork_safe
from reporter.errors import InputError, ReporterError
from reporter.record import RECORD_FILE
from reporter.result import Report, gather, replace_report
from reporter.source import Source, is_in_mlflow
from reporter.workflows.session import Job, named_apart, renamed

MOST_MODELS = 50


def evaluate(table: Any, /, **options: Any) -> Report:
    """Evaluate a frame (pandas, Polars, Arrow, Spark), a mapping of columns, or a file. Nothing is logged."""
    return report(table, **options | {"no_log": True})


def report(source: Any = None, /, **options: Any) -> Report:
    """Report on a run, a model or a file; by default the active or last run. The report is logged to its run."""
    if source is None:
        from reporter.workflows.log_predictions import destination

        run = destination(None, options.get("tracking_uri"))
        source, options = f"runs:/{run.run_id}", options | {"tracking_uri": run.tracking_uri}
    return _report(source, options)


@fork_safe
def _report(source: Any, options: dict[str, Any]) -> Report:
    with Job(options) as job:
        sources = job.with_champion(job.predictions(source))
        result = job.evaluate("report", sources)
        if is_in_mlflow(source) and not job.options.no_log:
            from reporter.tracking.publishing import publish_report

            return _logged(result, sources, job, publish_report)
        return _saved(result, job)


@fork_safe
def compare(
    *sources: Any,
    names: Sequence[str] | None = None,
    experiment: str | None = None,
    filter: str | None = None,
    **options: Any,
) -> Report:
    """Compare models on the same rows, the first being the reference. A comparison of runs is logged as a new run.

    `experiment` adds that experiment's finished runs that have predictions, oldest first; `filter` narrows them.
    """
    listed = list(sources[0] if len(sources) == 1 and isinstance(sources[0], list | tuple) else sources)
    with Job(options) as job:
        if job.tables["against"] is not None:
            listed.insert(0, job.tables["against"])
        if experiment is None and filter is not None:
            raise InputError("--filter chooses among an experiment's runs. Add --experiment NAME.")
        _check_count(len(listed), experiment is not None)
        opened = [job.predictions(source) for source in listed]
        if experiment is not None:
            from reporter.workflows.compare import experiment_predictions

            opened += islice(experiment_predictions(job, str(experiment), filter, opened), MOST_MODELS + 1)
            _check_count(len(opened), False)
        if names is not None:
            if not len(names) == len(set(names)) == len(opened):
                raise InputError(f"There are {len(opened)} sources. Give each a different --name, in the same order.")
            opened = [renamed(source, str(name)) for source, name in zip(opened, names, strict=True)]
        result = job.evaluate("comparison", named_apart(opened, [f"model {n + 1}" for n in range(len(opened))]))
        if any(source.target for source in opened) and not job.options.no_log:
            from reporter.workflows.compare import publish_comparison

            return _logged(result, opened, job, publish_comparison)
        return _saved(result, job)


@fork_safe
def inspect(source: Any, /, **options: Any) -> str:
    """How a source would be read: its file, columns, task and positive class."""
    from reporter.data import open_dataset
    from reporter.workflows.describe import describe

    with Job(options) as job:
        more = {name: job.table(name) for name in ("history", "actuals")}
        return describe(open_dataset(job.with_champion(job.predictions(source)), job.options, comparing=False, **more))


def load(source: Any, /, **options: Any) -> Report:
    """A stored report: a report.json, its folder, or the latest report of a run or model."""
    with Job(options) as job:
        if is_in_mlflow(source):
            from reporter.tracking.reports import load_record

            uri, content = load_record(job.client(source), job.resolve(source))
            result = Report.from_files({RECORD_FILE: content}, uri, job.config)
            result.uri = uri
            return result
        path = Path(source).expanduser()
        path = path / RECORD_FILE if path.is_dir() else path
        try:
            return Report.from_files({RECORD_FILE: path.read_bytes()}, str(path), job.config)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Give a report.json, or its folder.") from None


def default_folder(result: Report) -> Path:
    """Named by the report's id, so that it replaces no other report."""
    return Path("reports", result.record.id)


def _check_count(count: int, more_to_come: bool) -> None:
    if count == 0 and not more_to_come:
        raise InputError("There is nothing to compare. Give sources, or an --experiment whose runs have predictions.")
    if count > MOST_MODELS:
        raise InputError(f"A comparison takes at most {MOST_MODELS} models. Give fewer, or narrow --filter.")


def _saved(result: Report, job: Job) -> Report:
    if job.options.out:
        result.save(job.options.out)
    return result


def _logged(result: Report, sources: Sequence[Source], job: Job, publish: Callable[..., None]) -> Report:
    """A report that MLflow does not take is kept on disk."""
    from reporter.tracking.errors import explained

    try:
        with explained(job.client().tracking_uri):
            publish(job.client(), result, sources)
    except ReporterError as error:
        folder = Path(job.options.out or default_folder(result)).expanduser()
        replace_report(folder, gather(result.files())[0])
        error.args = (f"{error}\nThe report is kept in {folder.resolve()}",)
        raise
    return _saved(result, job)
