"""Lets watchers share their work: one claims a run or version with a tag, and the others pass it by.

MLflow has no locks, so two may now and then make the same report, which does no harm. A claim lapses unless it is
renewed, so a watcher that dies holds up nothing for long.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Event
from time import time

from mlflow import MlflowClient
from msgspec import Struct, field

from reporter.errors import ReporterError
from reporter.tracking import tags
from reporter.tracking.mlflow_internals import worker_threads
from reporter.tracking.tagging import Tags, read_tags, update_tags

SECONDS = 30
_RESULTS = (tags.REPORT, tags.EXAMINED, tags.ERROR, tags.RETRY)


class TakenError(ReporterError):
    """Another watcher has the run, or has just dealt with it."""


class Claim(Struct, frozen=True):
    # runs:/ID or models:/NAME/VERSION
    source: str
    watcher: str
    # The tags by which it was found to be due.
    seen: Mapping[str, str]
    made: float = field(default_factory=time)

    def is_taken(self, present: Mapping[str, str]) -> bool:
        holder, _, until = present.get(tags.CLAIM, "").partition(" ")
        # A time far ahead is from a wrong clock or an edit, and must not hold the run for ever.
        return holder != self.watcher and until.isdecimal() and 0 < int(until) - time() < 4 * SECONDS

    @contextmanager
    def held(self, client: MlflowClient) -> Iterator[None]:
        """Takes it, and renews it until the block ends."""

        def first(present: Mapping[str, str]) -> Tags:
            if self.is_taken(present) or any(present.get(key) != self.seen.get(key) for key in _RESULTS):
                raise TakenError(self.source)
            return self._tag()

        def renew() -> None:
            while not done.wait(SECONDS / 3):
                with suppress(ReporterError):
                    update_tags(client, self.source, lambda present: self._tag() if self._is_ours(present) else {})

        done = Event()
        update_tags(client, self.source, first)
        self.confirm(client)
        with worker_threads(1) as thread:
            thread.submit(renew)
            try:
                yield
            finally:
                done.set()

    def confirm(self, client: MlflowClient) -> None:
        """Gives way to a report logged meanwhile, and of two that claim at once, to the later.

        Not to one that found this claim lapsed, by a stall or another clock: the two could take it in turns for ever.
        """
        present = read_tags(client, self.source)
        is_outrun = self.is_taken(present) and time() < self.made + SECONDS
        if is_outrun or present.get(tags.REPORT) != self.seen.get(tags.REPORT):
            raise TakenError(self.source)

    def release(self, client: MlflowClient) -> None:
        with suppress(ReporterError):  # it will lapse
            update_tags(client, self.source, lambda present: {} if self.is_taken(present) else {tags.CLAIM: None})

    def _is_ours(self, present: Mapping[str, str]) -> bool:
        return present.get(tags.CLAIM, "").partition(" ")[0] == self.watcher

    def _tag(self) -> Tags:
        return {tags.CLAIM: f"{self.watcher} {round(time() + SECONDS)}"}
