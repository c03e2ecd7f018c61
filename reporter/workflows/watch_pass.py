"""One pass of the watcher. What it learns is kept in tags, so that any other watcher can carry on."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from time import time
from typing import Any, Literal

import msgspec

from reporter._process.tuning import free_page_layouts
from reporter._process.worker import Worker
from reporter.errors import InputError, ReporterError, ServiceError
from reporter.gates.config import read_gates
from reporter.narrative import load_rulebook
from reporter.options import Options, flag
from reporter.redact import mask_cells
from reporter.render.settings import read_document
from reporter.source import is_in_mlflow
from reporter.tracking import tags, watch_state
from reporter.tracking.client import is_answering
from reporter.tracking.errors import (
    NoArtifactError,
    RefusedError,
    UnreachableError,
    explained,
    reason,
)
from reporter.tracking.experiments import FINISHED, each_run, find_experiment
from reporter.tracking.managed_runs import is_own
from reporter.tracking.publishing import publish_report
from reporter.tracking.registry import each_version, find_model
from reporter.tracking.tagging import Tags, model_state, predictions_state, tag_experiment, update_tags
from reporter.version import VERSION
from reporter.workflows.session import Job

log = logging.getLogger(__name__)
FIRST_WAIT = 30.0
LONGEST_WAIT = 3600.0
Outcome = Literal["reported", "skipped", "bad", "failed"]


@dataclass
class WatchCounts:
    reported: int = 0
    # Examined, and found to have no predictions.
    skipped: int = 0
    # Marked with the reason, and not tried again until their predictions or the settings change.
    bad: int = 0
    # Tries that failed in a way that may pass, or that could not even be marked.
    failed: int = 0


@dataclass
class Memory:
    """What outlasts a pass: only what MLflow would not take."""

    outcomes: Counter[str] = field(default_factory=Counter)
    untagged: set[tuple[str, str]] = field(default_factory=set)
    watch_states: dict[str, str] = field(default_factory=dict)


def back_off(failures: int, first: float) -> float:
    return min(LONGEST_WAIT, first * 2 ** min(failures - 1, 20))


class WatchPass:
    def __init__(self, job: Job, memory: Memory, stop: Event, rescan: bool, worker: Worker | None) -> None:
        if job.options.no_log:
            raise InputError("The watcher keeps its state in MLflow, so it cannot run with --no-log. Leave that out.")
        # A mistake in the settings must stop the watcher, not be blamed on each run.
        load_rulebook(job.config, job.options.lang or "en")
        read_gates(job.config)
        read_document(job.config)
        self.job, self.client, self.memory, self.stop, self.rescan = job, job.client(), memory, stop, rescan
        self.worker = worker
        shaping = msgspec.structs.replace(job.options, tracking_uri=None, config=None, out=None)
        scoring = [] if job.tables["predict_on"] is None else ["scores models"]
        self.settings = _digest(VERSION, shaping, job.config.sections, *scoring)

    def over(self, watched: Sequence[str], run_filter: str | None, champion: str) -> None:
        models = [find_model(self.client, name) for name in watched if name.startswith("models:/")]
        experiments = [find_experiment(self.client, name) for name in watched if not name.startswith("models:/")]
        for option, source in self.job.tables.items():
            if is_in_mlflow(source):
                self.job.resolve(source)
            elif isinstance(source, str) and not source.startswith("spark:") and not Path(source).expanduser().exists():
                raise InputError(f"{flag(option)} names {source}, which does not exist. Check the path.")
        for experiment in experiments:
            self._experiment(experiment, run_filter)
        for model in models:
            self._model(model.name, model.aliases.get(champion))

    def _experiment(self, experiment: Any, run_filter: str | None) -> None:
        waiting = set()
        for run in each_run(self.client, [experiment.experiment_id], FINISHED, run_filter):
            state = predictions_state(run)
            if not is_own(run) and self._is_due(run.data.tags, state, run.data.tags.get(tags.EXAMINED) == state):
                waiting.add(watch_state.Seen(run.info.end_time or 0, run.info.run_id, state))
        key = f"{tags.WATCH_STATE}{_digest(self.settings, run_filter)}"
        before = self.memory.watch_states.get(experiment.experiment_id + key) or experiment.tags.get(key, "")
        passed_over = set() if self.rescan else watch_state.unchanged(waiting, before)
        try:
            for seen in sorted(waiting - passed_over):
                if self.stop.is_set():
                    break
                if self._attempt(f"runs:/{seen.run_id}", seen.state, self.job.options.against) == "skipped":
                    passed_over.add(seen)
        except UnreachableError:
            self.memory.watch_states[experiment.experiment_id + key] = watch_state.encode(passed_over)
            raise
        if passed_over and (after := watch_state.encode(passed_over)) != experiment.tags.get(key):
            try:
                tag_experiment(self.client, experiment.experiment_id, key, after)
                self.memory.watch_states.pop(experiment.experiment_id + key, None)
            except RefusedError:
                self.memory.watch_states[experiment.experiment_id + key] = after

    def _model(self, name: str, reigning: str | None) -> None:
        against = f"models:/{name}/{reigning}" if reigning else self.job.options.against
        for version in sorted(each_version(self.client, name), key=lambda version: int(version.version)):
            uri = f"models:/{name}/{version.version}"
            # Another champion gives a bad version another chance.
            state, is_current = f"{model_state(uri)} {reigning}", version.tags.get(tags.EXAMINED) == model_state(uri)
            is_new = int(version.version) > int(reigning or 0) and version.status == "READY"
            if is_new and self._is_due(version.tags, state, is_current) and not self.stop.is_set():
                self._attempt(uri, state, against)

    def _is_due(self, present: Mapping[str, str], state: str, report_is_current: bool) -> bool:
        is_reported = tags.REPORT in present and report_is_current
        is_bad = tags.ERROR in present and present.get(tags.EXAMINED) == f"{state} {self.settings}"
        # A current report may be signed, or made with inputs that the watcher lacks, so even a rescan leaves it.
        return not is_reported and (self.rescan or not (is_bad or time() < _retry(present)[1]))

    def _attempt(self, source: str, state: str, against: str | None) -> Outcome | None:
        if (source, state) in self.memory.untagged:
            return None
        outcome: Outcome
        tables = self.job.tables | {"against": against}
        try:
            if self.worker is None:
                outcome = _report(self.job, source, tables)
            else:
                outcome = self.worker(partial(_report_afresh, self.job.options, source, tables))
        except UnreachableError as error:
            # An artifact store that cannot be reached holds up only the runs that use it.
            if not is_answering(self.client):
                raise
            outcome = self._tag_failure(source, state, error)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # no run may stop the watcher, whatever it holds
            outcome = self._tag_failure(source, state, error)
        self.memory.outcomes[outcome] += 1
        return outcome

    def _tag_failure(self, source: str, state: str, error: BaseException) -> Outcome:
        may_pass = isinstance(error, ServiceError | MemoryError) and not isinstance(error, RefusedError)
        log.warning("%s has no report%s: %s", source, " yet" if may_pass else "", reason(error))
        why = mask_cells(reason(error))

        def failure_tags(present: Mapping[str, str]) -> Tags:
            if not may_pass:
                return {tags.RETRY: None, tags.ERROR: why, tags.EXAMINED: f"{state} {self.settings}"}
            tries = _retry(present)[0] + 1
            return {
                tags.ERROR: why,
                tags.RETRY: f"{tries} {round(time() + back_off(tries, FIRST_WAIT))}",
            }

        try:
            update_tags(self.client, source, failure_tags)
        except ReporterError as refusal:
            if isinstance(refusal, RefusedError | InputError):
                self.memory.untagged.add((source, state))
            return "failed"
        return "failed" if may_pass else "bad"


def _report(settings: Job, source: str, tables: Mapping[str, Any]) -> Outcome:
    client = settings.client()
    with settings.beside(**tables) as job, explained(client.tracking_uri, OSError):
        target = job.resolve(source)
        if target.run and target.run.info.status in ("RUNNING", "SCHEDULED"):
            return "skipped"
        try:
            subject = job.fetch(target)
        except NoArtifactError:
            return "skipped"
        sources = job.with_champion(subject)
        report = job.evaluate("report", sources)
        publish_report(client, report, sources)
        if job.options.out:
            report.save(Path(job.options.out, report.record.id))
    log.info("Logged %s%s", report.uri, f" ({report.verdict})" if report.verdict else "")
    free_page_layouts()
    return "reported"


def _report_afresh(options: Options, source: str, tables: Mapping[str, Any]) -> Outcome:
    """In another process. Only this package's errors are sure to survive the way back."""
    try:
        with Job(options.given()) as job:
            return _report(job, source, tables)
    except ReporterError:
        raise
    except BaseException as error:
        raise (ServiceError if isinstance(error, MemoryError) else InputError)(reason(error)) from None


def _retry(present: Mapping[str, str]) -> tuple[int, int]:
    """The tries that failed, and when the next is due."""
    tries, _, due = present.get(tags.RETRY, "").partition(" ")
    return (int(tries), int(due)) if tries.isdecimal() and due.isdecimal() else (0, 0)


def _digest(*values: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:8]
