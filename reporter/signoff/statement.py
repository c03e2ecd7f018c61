"""A reviewer's decision, as the file that is signed."""

import hashlib
import json
from datetime import date
from typing import Annotated, Literal

import msgspec

FORMAT = 2
Decision = Literal["approve", "reject"]
Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


class ModelRef(msgspec.Struct, frozen=True, kw_only=True):
    """A registered version, or a logged model, and where its files are."""

    name: str | None = None
    version: str | None = None
    model_id: str | None = None
    source: str | None = None

    @property
    def title(self) -> str:
        return f"{self.name} version {self.version}" if self.version else f"model {self.model_id}"

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}" if self.version else f"models:/{self.model_id}"

    def is_same(self, other: "ModelRef | None") -> bool:
        """A version stays itself when the logged model behind it is deleted."""
        return other is not None and (self.uri, self.source) == (other.uri, other.source)


class Subject(msgspec.Struct, frozen=True, kw_only=True):
    """What a decision is about. Every digest is SHA-256."""

    run_id: str
    report: str
    model: ModelRef | None
    # By name, each file in the report's folder: the record and the documents.
    files: dict[str, str]
    # By part, what the record was computed from: "predictions", any "history" and "actuals", and "predictions of" a
    # champion, which format 1 has under the champion's bare name.
    inputs: dict[str, str]
    # The model's manifest, by path. None for a run, and in format 1.
    model_files: dict[str, str] | None = None


class PolicyDigests(msgspec.Struct, frozen=True, kw_only=True):
    # Of the gates' terms, however the file lays them out. Only this one must equal the verifier's.
    gates: str
    # Of the signer's two files, so that an auditor can find them in version control.
    config: str
    allowed_signers: str


class Statement(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    decision: Decision
    identity: str
    role: str
    # By the signer's clock. It orders nothing, but `valid_days` count from it.
    time: str
    # The last day, in UTC, on which an approval holds.
    expires: date | None = None
    comment: str
    conditions: list[str]
    # The reason for each gate that is approved although it did not pass.
    waivers: dict[str, str]
    subject: Subject
    policy: PolicyDigests
    # What the signer's machine made again from the inputs and found equal: "numbers" (or only the metrics'
    # "values", for a report of another release), documents by name, the model's "manifest", and its
    # "predictions" (or only their "scores", where the decisions were cut from those afterwards).
    reproduced: list[str]
    # What was out of the signer's reach, and why: "numbers", "manifest", or some "metrics" of the author's own.
    unchecked: dict[str, str] = {}
    # The run's latest statements when this one was made: several, after people signed at once.
    previous: list[Digest]

    @property
    def is_rescored(self) -> bool:
        return "predictions" in self.reproduced or "scores" in self.reproduced


class _Header(msgspec.Struct):
    format: int


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def encode(statement: Statement) -> bytes:
    return json.dumps(msgspec.to_builtins(statement), indent=2, ensure_ascii=False).encode() + b"\n"


def decode(content: bytes) -> Statement:
    """Raises ValueError, with the cause."""
    if (found := msgspec.json.decode(content, type=_Header).format) > FORMAT:
        raise ValueError(f"it has format {found}, and this release reads up to {FORMAT}")
    return msgspec.json.decode(content, type=Statement)
