"""A finished report: its record, and the documents made from it."""

import html
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from reporter.config import Config
from reporter.errors import InputError, ServiceError
from reporter.options import FORMATS, Format, Options
from reporter.progress import working
from reporter.record import RECORD_FILE, Record, decode, encode
from reporter.record.findings import Finding
from reporter.record.gates import Verdict
from reporter.record.measure import Measures

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from reporter.signoff.verification import Verification

FILES: dict[Format, str] = {kind: f"report.{kind}" for kind in FORMATS}


class Report:
    """Documents are made when first needed, and once."""

    def __init__(self, record: Record, config: Config | None = None) -> None:
        self.record = record
        # Where it is logged, as runs:/ID/FOLDER.
        self.uri: str | None = None
        # The files that the last `save` wrote.
        self.paths: list[Path] = []
        self.config = config
        # A verified decision, for the documents that are still to be made.
        self.review: Verification | None = None
        self._files = {RECORD_FILE: encode(record)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], name: str, config: Config | None = None) -> "Report":
        """A stored report, which keeps its very bytes, since signatures cover them."""
        report = cls(decode(files[RECORD_FILE], name), config)
        report._files = dict(files)
        return report

    def adopt(self, files: Mapping[str, bytes], uri: str) -> None:
        """Become the logged copy, which an earlier day or another machine may have made."""
        self.record, self._files, self.uri = decode(files[RECORD_FILE], uri), dict(files), uri

    @property
    def metrics(self) -> Measures:
        return self.record.metrics

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def verdict(self) -> Verdict | None:
        return self.record.verdict

    @property
    def formats(self) -> tuple[Format, ...]:
        """Those that the report was asked for."""
        return self.record.settings.format or FORMATS

    def to_dict(self) -> dict[str, Any]:
        """The record, as in report.json."""
        return msgspec.json.decode(self._files[RECORD_FILE])

    def to_frame(self) -> "DataFrame":
        """The metrics with their 95% intervals, in a pandas frame with a row for each model and metric.

        With several targets, `target` names each one, and is empty for their averages.
        """
        from pandas import DataFrame

        record = self.record
        own = {record.provenance.origins[0].name: record.metrics}
        models = {name: model.metrics for name, model in record.models.items()} or own
        if record.comparison and record.comparison.challenger:
            models[record.comparison.challenger] = record.metrics
        rows: list[tuple[Any, ...]] = [
            (name, key, each.value, each.low, each.high, each.reason)
            for name, metrics in models.items()
            for key, each in metrics.items()
        ]
        frame = DataFrame(rows, columns=["model", "metric", "value", "low", "high", "reason"])
        if record.by_target:
            model = record.by_target.model or next(iter(models))
            rows = [(*row, None) for row in rows]
            for name, target in record.targets.items():
                rows += [(model, key, m.value, m.low, m.high, m.reason, name) for key, m in target.metrics.items()]
            frame = DataFrame(rows, columns=[*frame.columns, "target"])
        return frame.astype(dict.fromkeys(("value", "low", "high"), float))

    @property
    def figures(self) -> list[str]:
        """The keys of the review's figures, in its order."""
        from reporter.render.standalone import figures_of

        return list(figures_of(self.record, None, self.config))

    def figure(self, key: str, *, lang: str | None = None) -> "Figure":
        """One of `figures` as a new Matplotlib Figure, with its title and labels. pyplot is not involved."""
        from reporter.render.standalone import figures_of

        if key not in (makers := figures_of(self.record, lang, self.config)):
            raise InputError(f"This report has no figure '{key}'. Give one of: {', '.join(makers)}.")
        return makers[key]()

    def to_markdown(self) -> str:
        """A short summary, as for a pull request."""
        from reporter.render.summaries import markdown_summary

        return markdown_summary(self.record, self.config)

    def files(self, style: Options | None = None) -> Iterator[tuple[str, bytes]]:
        """Each file's name and content: the record first, and last the PDF, whose libraries may be missing."""
        style = style or Options()
        made = {RECORD_FILE: self._files[RECORD_FILE]} if style.lang or style.audience else self._files
        wanted = [kind for kind in FORMATS if kind == "json" or kind in (style.format or self.formats)]
        missing = tuple(kind for kind in wanted if FILES[kind] not in made)
        yield from ((FILES[kind], made[FILES[kind]]) for kind in wanted if kind not in missing)
        if missing:
            from reporter.render import documents

            fresh = documents(
                self.record, missing, lang=style.lang, audience=style.audience, config=self.config, review=self.review
            )
            for name, content in fresh:
                made[name] = content
                yield name, content

    def save(
        self, folder: str | os.PathLike[str], *, format: Any = None, lang: str | None = None, audience: Any = None
    ) -> list[Path]:
        """Write report.json and the documents, in place of any report in the folder, and return their paths."""
        style = Options.of({"format": format, "lang": lang, "audience": audience})
        files, failure = gather(self.files(style))
        self.paths = replace_report(Path(folder).expanduser(), files)
        if failure:
            raise ServiceError(f"{failure}\nWritten without it: {', '.join(map(str, self.paths))}")
        return self.paths

    def _repr_html_(self) -> str:
        # A sandboxed frame keeps the page's styles and the notebook's apart.
        page = dict(self.files(Options(format=("html",))))[FILES["html"]].decode()
        size = "width: 100%; height: 720px; border: 0; background: white"
        return f'<iframe title="Report" sandbox="allow-scripts" style="{size}" srcdoc="{html.escape(page)}"></iframe>'

    def __str__(self) -> str:
        from reporter.render.summaries import terminal_summary

        return terminal_summary(self.record, self.config)

    def __repr__(self) -> str:
        return f"<Report {self.record.id}: {self.record.task}, {self.record.data.rows:,} rows>"


@working("Making the documents")
def gather(files: Iterator[tuple[str, bytes]]) -> tuple[dict[str, bytes], ServiceError | None]:
    """The files that this system can make, and why it cannot make the rest."""
    made = {}
    try:
        for name, content in files:
            made[name] = content
    except ServiceError as failure:
        return made, failure
    return made, None


def replace_report(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Whenever this stops, the documents in the folder belong to the record beside them."""
    record = folder / RECORD_FILE
    replaces_another = record.is_file() and record.read_bytes() != files[RECORD_FILE]
    stale = [name for name in FILES.values() if name != RECORD_FILE] if replaces_another else []
    return write_files(folder, files, remove=stale)


def write_files(folder: Path, files: Mapping[str, bytes], remove: list[str] | None = None) -> list[Path]:
    """Nothing is replaced or removed until every file is on the disk, so a full disk leaves the folder as it was."""
    staged = {folder / name: folder / f".{name}.{secrets.token_hex(4)}" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{folder} cannot be a folder, as a file has its name. Choose another folder.") from None
    except OSError as error:
        raise ServiceError(f"Cannot make {folder}: {error.strerror}. Choose another folder with --out.") from None
    try:
        for path, content in zip(staged.values(), files.values(), strict=True):
            with path.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in remove or ():
            (folder / name).unlink(missing_ok=True)
        for target, path in staged.items():
            path.replace(target)
    except OSError as error:
        raise ServiceError(
            f"Cannot write to {folder}: {error.strerror}. Make room, or choose another folder."
        ) from None
    finally:
        for path in staged.values():
            with suppress(OSError):
                path.unlink()
    return list(staged)
