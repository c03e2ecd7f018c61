"""Gathers the trials of a sweep, from an experiment or a parent run, ranks them, and picks the best to compare."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from reporter.data.build.open import open_dataset
from reporter.errors import ChoiceError, InputError
from reporter.metrics.analyses.trials import rank_trials
from reporter.metrics.evaluate import evaluate_dataset
from reporter.progress import counted, working
from reporter.record.evaluation import Evaluation
from reporter.record.sweep import Sweep
from reporter.source import Source
from reporter.tracking.errors import NoArtifactError, reason
from reporter.tracking.experiments import Run, each_run, find_experiment
from reporter.tracking.managed_runs import is_own
from reporter.tracking.trial_names import differing_parameters, trial_names
from reporter.tracking.uris import Target, run_target
from reporter.workflows.session import Job, renamed

log = logging.getLogger(__name__)
_PARENT = "mlflow.parentRunId"
_AT_ONCE = 25


class Trials(NamedTuple):
    sources: list[Source]
    # Runs that did not finish, or have no predictions.
    left_out: int = 0


def experiment_trials(job: Job, name: str, run_filter: str | None, had: Sequence[Source]) -> Trials:
    """The experiment's finished runs, oldest first, but for those that are already among the sources."""
    client, known = job.client(), {source.origin.run_id for source in had}
    runs = each_run(client, [find_experiment(client, name).experiment_id], run_filter)
    return _fetched(job, (run for run in runs if run.info.run_id not in known))


def child_trials(job: Job, parent: Target, run_filter: str | None) -> Trials:
    if parent.run is None or parent.model_uri or parent.path or job.options.child_runs:
        return Trials([])
    info = parent.run.info
    is_child = f"tags.`{_PARENT}` = '{info.run_id}'"
    return _fetched(job, each_run(job.client(), [info.experiment_id], is_child, run_filter))


def unranked(runs: int) -> InputError:
    return InputError(
        f"There is nothing to compare: no finished trial has predictions ({runs:,} left out), and a logged score "
        "cannot be tested. Call reporter.log_predictions(y_test, y_pred) in each trial. A scikit-learn search keeps "
        "only its best estimator: use `reporter report PARENT_RUN`, with --predict-on DATA if it has no predictions."
    )


@working("Fetching the runs")
def _fetched(job: Job, runs: Iterable[Run]) -> Trials:
    """A study's own run is no trial. Its predictions, if any, are those of the winner, often for other rows."""
    listed = [run for run in runs if not is_own(run)]
    sources: list[Source] = []
    studies, missing = set(), 0
    for run in counted(listed[::-1]):
        if run.info.run_id in studies:
            continue
        with suppress(NoArtifactError):
            if run.info.status == "FINISHED":
                sources.insert(0, job.fetch(run_target(job.client(), run)))
                studies.add(run.data.tags.get(_PARENT))
                continue
        log.info("Leaving out %s, which did not finish or has no predictions", run.info.run_name)
        missing += 1
    names = trial_names([source.origin for source in sources])
    return Trials([renamed(source, name) for source, name in zip(sources, names, strict=True)], missing)


@working("Ranking the trials")
def best_trials(
    job: Job, trials: Sequence[Source], top: int, others: int, missing: int
) -> tuple[list[Source], Sweep | None]:
    """The `top` best, still oldest first, and the ranking of all. `others` are the models that were named."""
    more: dict[str, Any] = {name: job.table(name) for name in ("history", "actuals")}
    by_name = {each.origin.name: each for each in _complete(job, trials, top, more)}
    parameters = [each.origin.parameters for each in by_name.values()]
    sizes = set()

    def compare(names: Sequence[str], metric: str | None) -> Evaluation:
        sources = [by_name[name] for name in names]
        options = msgspec.structs.replace(job.options, primary=metric or job.options.primary)
        dataset = open_dataset(sources, options, comparing=True, **more)
        if [model.name for model in dataset.models] != list(names):
            raise _SeveralModelsError
        sizes.add(dataset.reading.rows)
        if len(sizes) > 1:
            raise InputError("The trials predict different rows, so they cannot be ranked. Narrow them with --filter.")
        # The search for weak groups waits for the full comparison.
        dataset.groupings = [each for each in dataset.groupings if each.kind != "candidate"]
        return evaluate_dataset(dataset, options.over(sources[0].stored), comparing=True, parameters=parameters)

    log.info("Ranking %s trials", f"{len(by_name):,}")
    try:
        sweep = rank_trials(list(by_name), compare, _AT_ONCE, others)
    except _SeveralModelsError:
        return list(trials), None
    sweep.parameters = differing_parameters(parameters)
    sweep.left_out = missing + len(trials) - len(by_name)
    for trial in sweep.trials:
        origin = by_name[trial.name].origin
        trial.run_id = origin.run_id
        trial.parameters = {
            name: origin.parameters[name][:200] for name in sweep.parameters if name in origin.parameters
        }
    chosen = {trial.name for trial in sweep.trials[:top]}
    return [source for name, source in by_name.items() if name in chosen], sweep


class _SeveralModelsError(Exception):
    """A run's table holds several models, so that the runs are not the trials."""


def _complete(job: Job, sources: Sequence[Source], top: int, more: dict[str, Any]) -> Sequence[Source]:
    """Without trials that diverged. Where not all are compared at once, each must predict every row that others do."""
    gaps = {}
    for at, source in enumerate(counted(sources)):
        try:
            gaps[at] = open_dataset([source], job.options, comparing=False, **more).reading.rows_left_out
        except ChoiceError:
            gaps[at] = 0  # beside the others it may be clear
        except InputError as error:
            log.info("%s cannot be read. %s", source.origin.name, reason(error))
    fewest = min(gaps.values(), default=0)
    kept = {at: sources[at] for at, count in gaps.items() if count == fewest or len(sources) <= top}
    if len(kept) < 2:
        return sources  # for the comparison to say what is wrong
    for name in (source.origin.name for at, source in enumerate(sources) if at not in kept):
        log.warning("Leaving out %s, whose predictions are incomplete or cannot be read", name)
    return list(kept.values())
