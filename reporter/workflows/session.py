"""One call's settings, and the sources that it opens."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from reporter.config import load_config
from reporter.errors import InputError
from reporter.options import TABLES, Options
from reporter.record.document import Document
from reporter.record.sweep import Sweep
from reporter.result import Report
from reporter.source import Source, is_in_mlflow, local_source
from reporter.tracking.source import TrackedSource

if TYPE_CHECKING:
    from reporter.tracking.client import MlflowClient
    from reporter.tracking.uris import Target


class Job(ExitStack):
    """Downloads and the connection to MLflow last until the `with` block ends."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        super().__init__()
        frames = {name: given[name] for name in TABLES if not isinstance(given.get(name), str | os.PathLike | None)}
        called = Options.of({name: value for name, value in given.items() if name not in frames})
        self.config = load_config(called.config)
        self.options = called.over(self.config.options)
        self.tables: dict[str, Any] = {name: getattr(self.options, name) for name in TABLES} | frames
        self._client: MlflowClient | None = None

    def client(self, source: Any = None) -> "MlflowClient":
        """Connects on first use, when the source may be a link that names the server."""
        if self._client is None:
            from reporter.tracking.client import connect

            self._client = self.enter_context(connect(self.options, source))
        return self._client

    def resolve(self, source: str) -> "Target":
        from reporter.tracking.uris import resolve

        return resolve(self.client(source), source)

    def scratch(self) -> Path:
        """A new, empty folder."""
        return Path(self.enter_context(TemporaryDirectory(prefix="reporter-", ignore_cleanup_errors=True)))

    def predictions(self, source: Any) -> Source:
        if not is_in_mlflow(source):
            if self.options.child_runs or self.tables["predict_on"] is not None:
                raise InputError("--child-runs and --predict-on need an MLflow run or model. Give one as the source.")
            return local_source(source)
        return self.fetch(self.resolve(source))

    def fetch(self, target: "Target") -> Source:
        if data := self.table("predict_on"):
            from reporter.gates.config import read_gates
            from reporter.tracking.scoring import score

            return score(self.client(), target, data, self.options, self.scratch(), read_gates(self.config).columns)
        return self.download(target, self.options)

    def download(self, target: "Target", options: Options) -> Source:
        """The predictions that are logged. No model is run."""
        from reporter.tracking.fetch import fetch
        from reporter.tracking.folds import gather_folds

        return (gather_folds if options.child_runs else fetch)(self.client(), target, options, self.scratch())

    def table(self, option: str) -> Source | None:
        """The table that an option such as --history names."""
        if (source := self.tables[option]) is None:
            return None
        if not is_in_mlflow(source):
            return local_source(source)
        from reporter.tracking.fetch import fetch_table

        target = self.resolve(source)
        return fetch_table(self.client(), target, option, self.options, self.scratch())

    def with_champion(self, subject: Source) -> list[Source]:
        """The champion, if there is one, then the subject."""
        if (champion := self.tables["against"]) is None:
            return [subject]
        return named_apart([self.predictions(champion), subject], ["champion", "challenger"])

    def beside(self, **tables: Any) -> "Job":
        """A job with the same settings and connection, and downloads of its own."""
        job = copy(self)
        ExitStack.__init__(job)
        job.tables = self.tables | tables
        return job

    def evaluate(
        self, kind: Literal["report", "comparison"], sources: Sequence[Source], sweep: Sweep | None = None
    ) -> Report:
        from reporter.pipeline import make_record

        more: dict[str, Any] = {name: self.table(name) for name in ("history", "actuals")}
        more["reference"] = self.table("reference") if kind == "report" else None
        more["document"] = self._document(sources[-1] if kind == "report" else None)
        if kind == "report" and any(isinstance(source, TrackedSource) for source in sources):
            from reporter.tracking.lineage import with_lineage

            sources = with_lineage(self.client(), sources)
        return Report(make_record(kind, sources, self.options, self.config, sweep=sweep, **more), self.config)

    def _document(self, subject: Source | None) -> Document:
        """With what the author wrote. A comparison has no subject."""
        from reporter.render.author_files import read_sections
        from reporter.render.settings import read_document

        document, artifact = read_document(self.config), None
        if isinstance(subject, TrackedSource):
            from reporter.tracking.authored import notes, read_image

            document.notes, artifact = notes(subject.target), partial(read_image, self.client(), subject.target)
        document.sections = read_sections(self.config, artifact, comparing=subject is None)
        return document


def renamed(source: Source, name: str) -> Source:
    return replace(source, origin=replace(source.origin, name=name))


def named_apart(sources: Sequence[Source], stand_ins: Sequence[str]) -> list[Source]:
    """Sources that share a name gain their run's id or their folder; failing that, they take the stand-in."""
    for last_resort in (False, True):
        counts = Counter(source.origin.name for source in sources)
        sources = [
            renamed(source, stand_in if last_resort else _longer_name(source))
            if counts[source.origin.name] > 1
            else source
            for source, stand_in in zip(sources, stand_ins, strict=True)
        ]
    return list(sources)


def _longer_name(source: Source) -> str:
    name = source.origin.name
    if source.origin.run_id:
        return f"{name} ({source.origin.run_id[:8]})"
    return f"{source.table.resolve().parent.name}/{name}" if isinstance(source.table, Path) else name
