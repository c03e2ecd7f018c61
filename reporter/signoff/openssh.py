"""Signatures, made and checked by `ssh-keygen -Y`."""

import re
import subprocess
import sys
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reporter.errors import InputError, ServiceError
from reporter.i18n.terminal_text import one_line

# Keeps a signature made for git or for a file from counting as a sign-off, and the reverse.
NAMESPACE = "mlflow-reporter"


class NotListedError(Exception):
    """Says why, with any reason that ssh-keygen gave."""


def make_signature(content: bytes, key: Path) -> bytes:
    """`key` is a private key, or the public half of a key in the agent."""
    with TemporaryDirectory() as folder:
        # From a file, so that standard input stays free for the passphrase.
        message, said = Path(folder, "statement"), []
        message.write_bytes(content)
        with _ssh_keygen("sign", "-f", key.absolute(), message) as process:
            assert process.stderr is not None
            for line in (each.decode(errors="replace").strip() for each in process.stderr):
                if not line.startswith(("Signing file", "Write signature")):
                    # At once, since it may be waiting for a hardware key to be touched.
                    print(one_line(line), file=sys.stderr, flush=True)
                    said.append(line)
        if process.returncode:
            raise InputError(
                f"ssh-keygen could not sign with {key}: {' '.join(said)}\n"
                "Give --key a private key and its passphrase, or add the key to the agent with ssh-add."
            )
        return message.with_suffix(".sig").read_bytes()


def listed_key(
    content: bytes, signature: bytes, identity: str, allowed_signers: Path, revoked_keys: Path | None = None
) -> str:
    """The key's fingerprint, if the signature is good and the files allow the key to this identity today."""
    listed = ("verify", "-f", str(allowed_signers.absolute()), f"-I{identity}")
    key, said = _good_key(content, signature, *listed, *(("-r", revoked_keys.absolute()) if revoked_keys else ()))
    if key:
        return key
    if not (key := _good_key(content, signature, "check-novalidate")[0]):
        raise NotListedError("its signature does not match it")
    # ssh-keygen is silent about both of these.
    if revoked_keys and _good_key(content, signature, *listed)[0]:
        raise NotListedError(f"the key {key} is revoked in {revoked_keys.name}, or that file is not a list of keys")
    if allowed_signers.read_bytes().startswith((BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE)):
        said = "the file starts with a byte-order mark, which ssh-keygen misreads; save it as UTF-8 without one"
    said = said.replace(str(allowed_signers.absolute()), allowed_signers.name)
    unlisted = f"{allowed_signers.name} does not list the key {key} for {identity}"
    raise NotListedError(f"{unlisted}, or not usably ({said})" if said else unlisted)


def _good_key(content: bytes, signature: bytes, *arguments: str | Path) -> tuple[str | None, str]:
    """The fingerprint if the check passes, and what ssh-keygen complained of."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "signature")
        file.write_bytes(signature)
        with _ssh_keygen(*arguments, "-s", file, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            output, complaints = process.communicate(content)
    fingerprint = re.search(rb" key (SHA256:\S+)\s*\Z", output)
    said = "; ".join(complaints.decode(errors="replace").strip().splitlines())
    return fingerprint[1].decode() if fingerprint and not process.returncode else None, said


def _ssh_keygen(operation: str | Path, *arguments: str | Path, **how: Any) -> subprocess.Popen[bytes]:
    command = ["ssh-keygen", "-Y", operation, "-n", NAMESPACE, *arguments]
    try:
        return subprocess.Popen(command, stderr=subprocess.PIPE, **how)
    except FileNotFoundError:
        raise ServiceError("Sign-off needs ssh-keygen. Install the OpenSSH client, 8.2 or later.") from None
