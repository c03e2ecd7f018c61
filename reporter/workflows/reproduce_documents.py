"""Whether a report's documents were made from its record."""

import io
import re

from reporter.config import Config
from reporter.errors import NotPassedError
from reporter.record import RECORD_FILE, content_id
from reporter.result import FILES, gather
from reporter.signoff.policy_check import is_of_this_release
from reporter.signoff.verification import LoggedReport
from reporter.workflows.reproduce import START_AFRESH


def reproduce_documents(report: LoggedReport, config: Config) -> list[str]:
    """The documents that come out the same here, byte for byte. The others must at least be of this record."""
    from reporter.render import documents

    record = report.record
    same_release = is_of_this_release(record)
    if same_release and content_id(record) != record.id:
        raise NotPassedError(f"{RECORD_FILE} was changed: its content does not give its id. {START_AFRESH}")
    kinds = tuple(kind for kind, name in FILES.items() if name in report.files and name != RECORD_FILE)
    again = gather(documents(record, kinds, config=config))[0] if same_release and kinds else {}
    equal = [name for name, content in again.items() if content == report.files[name]]
    for name in (FILES[kind] for kind in kinds if FILES[kind] not in equal):
        content = report.files[name]
        if not (_pdf_belongs(content, report) if name == FILES["pdf"] else _html_belongs(content, again, report)):
            raise NotPassedError(
                f"{name} does not show this record: it was changed, or made with other templates than "
                f"{config.path} names. Nothing was signed.\n{START_AFRESH}"
            )
    return equal


def _html_belongs(content: bytes, again: dict[str, bytes], report: LoggedReport) -> bool:
    if fresh := again.get(FILES["html"]):
        return _words(content) == _words(fresh)
    return report.record.id.encode() in content


def _words(page: bytes) -> list[bytes]:
    """Without the figures, which differ with the library that drew them."""
    outside = (part.rpartition(b"</svg>")[2] for part in page.split(b"<svg"))
    return re.findall(rb"\w+", b" ".join(outside))


def _pdf_belongs(content: bytes, report: LoggedReport) -> bool:
    """A PDF is set differently on another system, but it carries its record."""
    from pypdf import PdfReader

    try:
        return PdfReader(io.BytesIO(content), strict=True).attachments[RECORD_FILE] == [report.files[RECORD_FILE]]
    except Exception:  # a damaged PDF can raise anything
        return False
