"""One pass of the watcher. What it learns is kept in tags, so that any other watcher can carry on."""

import hashlib
import logging
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from time import time
from typing import Any, Literal, NamedTuple

import msgspec

from reporter._process.worker import Worker
from reporter.errors import InputError, ReporterError, ServiceError
from reporter.gates.config import read_gates
from reporter.narrative import load_rulebook
from reporter.options import Options, flag
from reporter.progress import counted, working
from reporter.redact import mask_cells
from reporter.render.settings import read_document
from reporter.source import is_in_mlflow
from reporter.tracking import tags, watch_state
from reporter.tracking.claims import Claim, TakenError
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
from reporter.tracking.model_files import require_model
from reporter.tracking.publishing import publish_report
from reporter.tracking.registry import aliased, find_model, versions_after
from reporter.tracking.tagging import Tags, model_state, predictions_state, read_tags, tag_experiment, update_tags
from reporter.tracking.uris import get_run
from reporter.version import VERSION
from reporter.workflows.session import Job

log = logging.getLogger(__name__)
FIRST_WAIT = 30.0
LONGEST_WAIT = 3600.0
# Between looks at what other watchers hold.
FIRST_LOOK, SLOWEST_LOOK = 0.2, 3.0
# How many watchers' settings a bad run remembers.
MOST_SETTINGS = 8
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


class Memory(msgspec.Struct):
    """What outlasts a pass: only what MLflow would not take."""

    outcomes: Counter[str] = msgspec.field(default_factory=Counter)
    untagged: set[tuple[str, str]] = set()
    watch_states: dict[str, str] = {}
    # What this watcher's claims go by.
    name: str = msgspec.field(default_factory=lambda: secrets.token_hex(6))


class _Subject(NamedTuple):
    """A run or a version."""

    source: str
    # Its `reporter_examined` tag once it is reported.
    reported: str
    # The same, less the watcher's settings, once it is found bad.
    state: str
    against: str | None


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
        # Due, but in another watcher's hands.
        self.taken: list[_Subject] = []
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
            self._model(model.name, aliased(self.client, model, champion))

    @working("Waiting for other watchers")
    def see_through(self) -> None:
        """Wait for what other watchers have in hand, and do what they leave."""
        wait = FIRST_LOOK
        while self.taken and not self.stop.wait(wait):
            waiting, self.taken, wait = self.taken, [], min(wait * 1.2, SLOWEST_LOOK)
            for subject in waiting:
                self._attempt(subject)

    @working("Reporting on runs")
    def _experiment(self, experiment: Any, run_filter: str | None) -> None:
        waiting = set()
        for run in each_run(self.client, [experiment.experiment_id], FINISHED, run_filter):
            seen = watch_state.Seen(run.info.end_time or 0, run.info.run_id, predictions_state(run))
            if not is_own(run) and self._is_due(self._run(seen.run_id, seen.state), run.data.tags):
                waiting.add(seen)
        key = f"{tags.WATCH_STATE}{_digest(self.settings, run_filter)}"
        before = self.memory.watch_states.get(experiment.experiment_id + key) or experiment.tags.get(key, "")
        passed_over = set() if self.rescan else watch_state.unchanged(waiting, before)
        try:
            for seen in counted(sorted(waiting - passed_over)):
                if self._attempt(self._run(seen.run_id, seen.state)) == "skipped":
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

    def _run(self, run_id: str, state: str) -> _Subject:
        return _Subject(f"runs:/{run_id}", state, state, self.job.options.against)

    def _afresh(self, subject: _Subject) -> tuple[_Subject, Mapping[str, str]]:
        """With its tags. Since the search, others may have logged a report, or new predictions."""
        if not subject.source.startswith("runs:/"):
            return subject, read_tags(self.client, subject.source)
        with explained(self.client.tracking_uri):
            run = get_run(self.client, subject.source.removeprefix("runs:/"))
        return self._run(run.info.run_id, predictions_state(run)), run.data.tags

    @working("Reporting on versions")
    def _model(self, name: str, reigning: str | None) -> None:
        against = f"models:/{name}/{reigning}" if reigning else self.job.options.against
        for version in versions_after(self.client, name, int(reigning or 0)):
            uri = f"models:/{name}/{version.version}"
            # Another champion gives a bad version another chance.
            subject = _Subject(uri, model_state(uri), f"{model_state(uri)} {reigning}", against)
            if self._is_due(subject, version.tags):
                self._attempt(subject)

    def _is_due(self, subject: _Subject, present: Mapping[str, str]) -> bool:
        is_bad = self.settings in _found_bad_under(subject, present)
        # A current report may be signed, or made with inputs that the watcher lacks, so even a rescan leaves it.
        return not _is_reported(subject, present) and (self.rescan or not (is_bad or time() < _retry(present)[1]))

    def _attempt(self, subject: _Subject) -> Outcome | None:
        if self.stop.is_set() or (subject.source, subject.state) in self.memory.untagged:
            return None
        outcome: Outcome | None = None
        claim = None
        try:
            subject, present = self._afresh(subject)
            if not self._is_due(subject, present):
                return None
            claim = Claim(subject.source, self.memory.name, dict(present))
            if claim.is_taken(present):
                self.taken.append(subject)
                return None
            outcome = self._report(claim, self.job.tables | {"against": subject.against})
        except TakenError:
            self.taken.append(subject)
        except UnreachableError as error:
            # An artifact store that cannot be reached holds up only the runs that use it.
            if not is_answering(self.client):
                raise
            outcome = self._tag_failure(subject, error)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # no run may stop the watcher, whatever it holds
            outcome = self._tag_failure(subject, error)
        # Only now, so that no other watcher finds it free and unmarked.
        if claim and outcome != "skipped":
            claim.release(self.client)
        if outcome:
            self.memory.outcomes[outcome] += 1
        return outcome

    def _report(self, claim: Claim, tables: Mapping[str, Any]) -> Outcome:
        if self.worker is None:
            return _report(self.job, claim, tables)
        return self.worker(partial(_report_afresh, self.job.options, claim, tables))

    def _tag_failure(self, subject: _Subject, error: BaseException) -> Outcome:
        source, state = subject.source, subject.state
        may_pass = isinstance(error, ServiceError | MemoryError) and not isinstance(error, RefusedError)
        log.warning("%s has no report%s: %s", source, " yet" if may_pass else "", reason(error))
        why = mask_cells(reason(error))

        def failure_tags(present: Mapping[str, str]) -> Tags:
            if _is_reported(subject, present):  # by another watcher, or before the failure
                return {}
            if not may_pass:
                # Watchers with other settings must not each undo the other's mark, and try again in every pass.
                others = [each for each in _found_bad_under(subject, present) if each != self.settings]
                settings = ",".join([*others, self.settings][-MOST_SETTINGS:])
                return {tags.RETRY: None, tags.ERROR: why, tags.EXAMINED: f"{state} {settings}"}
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


def _is_reported(subject: _Subject, present: Mapping[str, str]) -> bool:
    return tags.REPORT in present and present.get(tags.EXAMINED) == subject.reported


def _found_bad_under(subject: _Subject, present: Mapping[str, str]) -> list[str]:
    """The digests of those settings."""
    state, _, settings = present.get(tags.EXAMINED, "").rpartition(" ")
    return settings.split(",") if tags.ERROR in present and state == subject.state else []


def _report(settings: Job, claim: Claim, tables: Mapping[str, Any]) -> Outcome:
    client, scores = settings.client(), tables["predict_on"] is not None
    with settings.beside(**tables) as job, explained(client.tracking_uri, OSError):
        target = job.resolve(claim.source)
        if target.run and target.run.info.status in ("RUNNING", "SCHEDULED"):
            return "skipped"
        # A run with nothing to report on is not touched, so the claim waits for its model or its predictions.
        try:
            if scores:
                require_model(client, target)
            logged = None if scores else job.fetch(target)
        except NoArtifactError:
            return "skipped"
        with claim.held(client):
            sources = job.with_champion(logged or job.fetch(target))
            report = job.evaluate("report", sources)
            claim.confirm(client)
            publish_report(client, report, sources)
        if job.options.out:
            report.save(Path(job.options.out, report.record.id))
    log.info("Logged %s%s", report.uri, f" ({report.verdict})" if report.verdict else "")
    return "reported"


def _report_afresh(options: Options, claim: Claim, tables: Mapping[str, Any]) -> Outcome:
    """In another process. Only this package's errors are sure to survive the way back."""
    try:
        with Job(options.given()) as job:
            return _report(job, claim, tables)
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
