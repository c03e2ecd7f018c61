"""The typed record, report.json: everything the documents show."""

import hashlib
from typing import Any, Literal

import msgspec

from reporter.errors import InputError
from reporter.options import Options, Task
from reporter.record.data_summary import DataSummary
from reporter.record.document import Document
from reporter.record.evaluation import Evaluation
from reporter.record.findings import Check, Finding, Summary
from reporter.record.gates import GateResult, Verdict
from reporter.record.provenance import Provenance
from reporter.record.sweep import Sweep

SCHEMA = 1
RECORD_FILE = "report.json"


class Record(Evaluation, kw_only=True):
    schema: int
    id: str
    # The day, in UTC, as ISO 8601.
    created: str
    kind: Literal["report", "comparison"]
    task: Task
    # The options that shaped the report; none that says where things are.
    settings: Options
    data: DataSummary
    provenance: Provenance
    document: Document
    # Worst first.
    findings: list[Finding]
    checks: list[Check]
    # By language.
    summary: dict[str, Summary]
    gates: list[GateResult]
    verdict: Verdict | None
    # Wherever models are compared: the one shown to be best, or None.
    recommended: str | msgspec.UnsetType | None = msgspec.UNSET
    # Where the compared models are the best of an experiment's runs, or of a run's children.
    sweep: Sweep | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # msgspec omits a default by identity, which pickling loses: the copy would encode to other bytes.
        return decode, (encode(self), "the record")


class _Header(msgspec.Struct):
    schema: int


def encode(record: Record) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def content_id(record: Record) -> str:
    """A digest of the data, the settings and the versions: all but the id, the day and the notes from MLflow."""
    # An edited note must not make another report, which would need new approvals.
    document = msgspec.structs.replace(record.document, notes={})
    return hashlib.sha256(encode(msgspec.structs.replace(record, id="", created="", document=document))).hexdigest()[
        :16
    ]


def decode(content: bytes, name: str) -> Record:
    try:
        if (schema := msgspec.json.decode(content, type=_Header).schema) > SCHEMA:
            raise InputError(f"{name} has format {schema}, and this release reads up to {SCHEMA}. Upgrade it.")
        return msgspec.json.decode(content, type=Record)
    except msgspec.DecodeError as error:
        raise InputError(f"{name} is not a report's record: {error}. Give the report.json of a report.") from None
