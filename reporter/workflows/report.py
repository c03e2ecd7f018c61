"""The Python calls. Each takes the command line's options as keywords."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from reporter._process.fork import fork_safe
from reporter.errors import InputError, ReporterError
from reporter.keywords import Keywords
from reporter.progress import working
from reporter.record import RECORD_FILE
from reporter.result import Report, gather, replace_report
from reporter.source import Source, is_in_mlflow
from reporter.tracking.source import TrackedSource
from reporter.workflows.session import Job, named_apart, renamed

log = logging.getLogger(__name__)
MOST_MODELS = 50
TOP = 10


def evaluate(table: Any, /, **options: Unpack[Keywords]) -> Report:
    """Evaluate a table of predictions. Nothing is logged, and nothing is written without `out`.

    Parameters
    ----------
    table
        A frame (pandas, Polars, Arrow, Spark), a mapping of columns, or a file.
    **options
        Those of the command line (docs/options.md), which outrank reporter.toml.

    Returns
    -------
    Report
        The metrics, findings and verdict; `save` writes the documents.

    Examples
    --------
    >>> report = reporter.evaluate({"y_true": [1.5, 2.5, 4.0], "y_pred": [2.0, 2.0, 4.5]}, unit="kg")
    >>> report.metrics["mae"].value
    0.5
    """
    return report(table, **options | Keywords(no_log=True))


def report(source: Any = None, /, **options: Unpack[Keywords]) -> Report:
    """Report on a run, a model or a file. The report of a run or model is logged to it.

    Parameters
    ----------
    source
        A run's id or URL, a runs:/ or models:/ URI, a file or a frame. By default, the active or last run.
    **options
        Those of the command line (docs/options.md), which outrank reporter.toml.

    Returns
    -------
    Report
        Its `uri` says where it is logged. A failed gate sets its `verdict`, and raises nothing.

    Examples
    --------
    >>> report = reporter.report("models:/prices/1", format="json")
    >>> report.verdict
    'pass'
    """
    if source is None:
        from reporter.tracking.predictions import destination

        run = destination(None, options.get("tracking_uri"))
        source, options = f"runs:/{run.run_id}", options | Keywords(tracking_uri=run.tracking_uri)
    return _report(source, options)


@fork_safe
def _report(source: Any, options: Keywords) -> Report:
    with Job(options) as job:
        return report_on(job, job.predictions(source))


def report_on(job: Job, subject: Source) -> Report:
    """Evaluate predictions that are at hand, and log the report if they are a run's or a model's."""
    sources = job.with_champion(subject)
    result = job.evaluate("report", sources)
    if isinstance(subject, TrackedSource) and not job.options.no_log:
        from reporter.tracking.publishing import publish_report

        return _logged(result, sources, job, publish_report)
    return _saved(result, job)


@fork_safe
def compare(
    *sources: Any,
    names: Sequence[str] | None = None,
    experiment: str | None = None,
    filter: str | None = None,
    top: int | None = None,
    **options: Unpack[Keywords],
) -> Report:
    """Compare models on the same rows. A comparison of runs is logged as a new run.

    Parameters
    ----------
    *sources
        Runs, models, files or frames. The first is the reference. A lone run stands for its child runs.
    names
        What to call each source, in order.
    experiment
        Add this experiment's finished runs that have predictions, oldest first.
    filter
        An MLflow search filter for those runs.
    top
        How many of those runs are compared in full, 10 by default. All are ranked.
    **options
        Those of the command line (docs/options.md), which outrank reporter.toml.

    Returns
    -------
    Report
        Its record has each model's metrics and difference from the reference.

    Examples
    --------
    >>> old = {"y_true": [1.5, 2.5, 4.0], "y_pred": [2.5, 1.5, 5.0]}
    >>> new = {"y_true": [1.5, 2.5, 4.0], "y_pred": [2.0, 2.0, 4.5]}
    >>> reporter.compare(old, new, names=["old", "new"]).record.models["new"].metrics["mae"].value
    0.5
    """
    listed = list(sources[0] if len(sources) == 1 and isinstance(sources[0], list | tuple) else sources)
    with Job(options) as job:
        if options.get("reference") is not None:
            raise InputError("--reference sets one model beside its own past. Use it with `report`, for each model.")
        if job.tables["reference"] is not None:
            log.warning("A comparison does not use the reference period that %s names.", job.config.path)
        if job.tables["against"] is not None:
            listed.insert(0, job.tables["against"])
        if top is not None and not (isinstance(top, int) and 2 <= top <= MOST_MODELS):
            raise InputError(f"--top cannot be {top!r}. Give a number from 2 to {MOST_MODELS}.")
        _check_count(len(listed), experiment is not None)
        named, trials, missing = _gathered(job, listed, experiment, filter, top)
        _check_count(len(named) + min(len(trials), top or TOP), False)
        opened = [*named, *trials]
        if names is not None:
            if not len(names) == len(set(names)) == len(opened):
                raise InputError(f"There are {len(opened)} sources. Give each a different --name, in the same order.")
            opened = [renamed(source, str(name)) for source, name in zip(opened, names, strict=True)]
        # The policy's threshold is for a model under review. Only the caller's own cuts all alike, but for a champion.
        keeping = len(opened) if options.get("threshold") is None else job.tables["against"] is not None
        opened = [replace(source, keeps_threshold=at < keeping) for at, source in enumerate(opened)]
        opened, sweep = named_apart(opened, [f"model {n + 1}" for n in range(len(opened))]), None
        if len(trials) > 2:
            from reporter.workflows.compare import best_trials

            opened[len(named) :], sweep = best_trials(job, opened[len(named) :], top or TOP, len(named), missing)
        result = job.evaluate("comparison", opened, sweep)
        if sweep and result.record.primary != sweep.metric:  # the best alone may share a loss that the others do not
            job.options = replace(job.options, primary=sweep.metric)
            result = job.evaluate("comparison", opened, sweep)
        if any(isinstance(source, TrackedSource) for source in opened) and not job.options.no_log:
            from reporter.tracking.comparisons import publish_comparison

            return _logged(result, opened, job, publish_comparison)
        return _saved(result, job)


@fork_safe
def inspect(source: Any, /, **options: Unpack[Keywords]) -> str:
    """Say how a source would be read, without making a report.

    Parameters
    ----------
    source
        A run's id or URL, a runs:/ or models:/ URI, a file or a frame.
    **options
        Those of the command line (docs/options.md), which outrank reporter.toml.

    Returns
    -------
    str
        A line each for its file, task, columns and positive class.

    Examples
    --------
    >>> "binary" in reporter.inspect({"y_true": [0, 1, 1], "probability": [0.2, 0.9, 0.6]})
    True
    """
    from reporter.data.build.open import open_dataset
    from reporter.workflows.describe import describe

    with Job(options) as job, working("Reading"):
        more: dict[str, Any] = {name: job.table(name) for name in ("history", "actuals")}
        subject, reference = job.predictions(source), job.table("reference")
        dataset = open_dataset(job.with_champion(subject), job.options, one_model=bool(reference), **more)
        if reference is None:
            return describe(dataset)
        from reporter.data.build.reference import open_reference

        earlier = open_reference(reference, dataset, job.options.over(subject.stored), **more)
        return f"{describe(dataset)}\n\nThe reference\n{describe(earlier.reference, earlier.reading)}"


def load(source: Any, /, **options: Unpack[Keywords]) -> Report:
    """Open a stored report.

    Parameters
    ----------
    source
        A report.json, its folder, runs:/ID/reports/REPORT, or a run or model for its latest report.
    **options
        `tracking_uri`, and `config` for your own templates.

    Returns
    -------
    Report
        With the very bytes that were stored.

    Examples
    --------
    >>> reporter.load("models:/prices/1").record.task
    'regression'
    """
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


def _gathered(
    job: Job, listed: Sequence[Any], experiment: str | None, run_filter: str | None, top: int | None
) -> tuple[list[Source], list[Source], int]:
    """The sources that were named, the trials of a sweep, and how many more runs have no predictions."""
    *champion, last = listed or [None]
    if experiment is not None:
        from reporter.workflows.compare import experiment_trials, unranked

        named = [job.predictions(source) for source in listed]
        trials = experiment_trials(job, str(experiment), run_filter, named)
        if trials.left_out and not (named or trials.sources):
            raise unranked(trials.left_out)
        return named, *trials
    if len(champion) == (job.tables["against"] is not None) and is_in_mlflow(last):
        from reporter.tracking.errors import NoArtifactError
        from reporter.workflows.compare import child_trials, unranked

        # Against a champion, a run that has predictions of its own is itself the challenger.
        with suppress(NoArtifactError):
            if champion and run_filter is None and top is None:
                return [job.predictions(source) for source in listed], [], 0
        if (children := child_trials(job, job.resolve(last), run_filter)).sources:
            return [job.predictions(source) for source in champion], *children
        if children.left_out and not champion and not _holds_several_models(job, last):
            raise unranked(children.left_out)
    if run_filter is not None or top is not None:
        raise InputError(
            "--filter and --top choose among the runs of a sweep. "
            "Add --experiment NAME, or give one run whose child runs have predictions."
        )
    return [job.predictions(source) for source in listed], [], 0


def _holds_several_models(job: Job, source: Any) -> bool:
    from reporter.data.build.open import open_dataset

    try:
        return bool(open_dataset([job.predictions(source)], job.options, comparing=True).models)
    except InputError:
        return False


def _check_count(count: int, more_to_come: bool) -> None:
    if count == 0 and not more_to_come:
        raise InputError("There is nothing to compare. Give sources, or an --experiment whose runs have predictions.")
    if count > MOST_MODELS:
        raise InputError(f"A comparison takes at most {MOST_MODELS} models. Give fewer, or a lower --top.")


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
        try:
            replace_report(folder, gather(result.files())[0])
            error.args = (f"{error}\nThe report is kept in {folder.resolve()}",)
        except ReporterError as failure:
            error.args = (f"{error}\nNor could the report be kept here. {failure}",)
        raise error from None
    try:
        return _saved(result, job)
    except ReporterError as error:
        error.args = (f"{error}\nThe report is logged to {result.uri}",)
        raise
