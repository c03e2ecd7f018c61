"""Whose approval is needed, and under which gates: all read from the verifier's own files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from reporter.config import Config
from reporter.errors import InputError, NotPassedError
from reporter.record.gates import GateTerms
from reporter.signoff.openssh import listed_key
from reporter.signoff.statement import Digest, PolicyDigests, digest

Name = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f]+\Z")]


class Signoff(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The [signoff] table as the user writes it."""

    allowed_signers: str
    roles: dict[Name, Name | list[Name]]
    disregard: list[Digest] = []
    revoked_keys: str | None = None
    valid_days: Annotated[int, msgspec.Meta(ge=1, le=36_500)] | None = None
    rescore: bool = False


class _Roles(msgspec.Struct):
    roles: dict[str, object] = {}


class Policy(msgspec.Struct, frozen=True):
    config: Config
    allowed_signers: Path
    roles: dict[str, list[str]]
    # Digests of statements that count for nothing, such as one by a reviewer whose key is gone.
    disregard: frozenset[str]
    revoked_keys: Path | None
    valid_days: int | None
    # Every approval must have run the model.
    rescore: bool

    def key_of(self, content: bytes, signature: bytes, identity: str) -> str:
        """The fingerprint of the key that signed. Raises NotListedError."""
        return listed_key(content, signature, identity, self.allowed_signers, self.revoked_keys)

    def digests(self, gates: Iterable[GateTerms]) -> PolicyDigests:
        assert self.config.path is not None
        return PolicyDigests(
            gates=gates_digest(gates),
            config=digest(self.config.path.read_bytes()),
            allowed_signers=digest(self.allowed_signers.read_bytes()),
        )


def read_roles(config: Config) -> list[str]:
    """A report is made even where the rest of [signoff] is not yet right."""
    return list(config.section("signoff", _Roles, {}).roles)


def read_policy(config: Config) -> Policy:
    if "signoff" not in config.sections:
        where = f"{config.path} has no [signoff]" if config.path else "there is no reporter.toml here"
        raise NotPassedError(
            f"There is no sign-off policy: {where}. Give --config a file whose [signoff] has allowed_signers and roles."
        )
    signoff = config.section("signoff", Signoff, None)
    roles = {role: [people] if isinstance(people, str) else people for role, people in signoff.roles.items()}
    if not roles or not all(roles.values()):
        raise InputError(f"{config.path}, [signoff]: roles needs at least one role, and each role an identity.")
    allowed_signers = config.folder / Path(signoff.allowed_signers).expanduser()
    if not allowed_signers.is_file():
        raise InputError(
            f"{config.path}, [signoff]: there is no file {allowed_signers}. "
            "Create it, with a line for each reviewer: the identity, a space and the public key."
        )
    revoked = None if signoff.revoked_keys is None else config.folder / Path(signoff.revoked_keys).expanduser()
    if revoked and not revoked.is_file():
        raise InputError(
            f"{config.path}, [signoff]: there is no file {revoked}. Create it, with a line for each revoked public key."
        )
    return Policy(
        config, allowed_signers, roles, frozenset(signoff.disregard), revoked, signoff.valid_days, signoff.rescore
    )


def terms_by_name(gates: Iterable[GateTerms]) -> dict[str, GateTerms]:
    """What each gate asks, without any outcome."""
    fields = GateTerms.__struct_fields__
    return {gate.name: GateTerms(**{field: getattr(gate, field) for field in fields}) for gate in gates}


def gates_digest(gates: Iterable[GateTerms]) -> str:
    return digest(msgspec.json.encode(terms_by_name(gates), order="sorted"))
