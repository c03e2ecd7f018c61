"""Signatures, made and checked by `ssh-keygen -Y`."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reporter.errors import InputError, ServiceError

# Keeps a signature made for git or for a file from counting as a sign-off, and the reverse.
NAMESPACE = "mlflow-reporter"


def make_signature(content: bytes, key: Path) -> bytes:
    """`key` is a private key, or the public half of a key in the agent."""
    with TemporaryDirectory() as folder:
        # From a file, so that standard input stays free for the passphrase.
        message = Path(folder, "statement")
        message.write_bytes(content)
        done = _ssh_keygen("sign", "-f", key.absolute(), message)
        if done.returncode:
            raise InputError(
                f"ssh-keygen could not sign with {key}: {done.stderr.decode(errors='replace').strip()}\n"
                "Give --key a private key and its passphrase, or add the key to the agent with ssh-add."
            )
        return message.with_suffix(".sig").read_bytes()


def listed_key(content: bytes, signature: bytes, identity: str, allowed_signers: Path) -> str | None:
    """The key's fingerprint, if the signature is good and the file lists the key for this identity today."""
    return _good_key(content, signature, "verify", "-f", allowed_signers.absolute(), f"-I{identity}")


def any_key(content: bytes, signature: bytes) -> str | None:
    """The key's fingerprint, if the signature is good, whoever made it."""
    return _good_key(content, signature, "check-novalidate")


def _good_key(content: bytes, signature: bytes, *arguments: str | Path) -> str | None:
    with TemporaryDirectory() as folder:
        file = Path(folder, "signature")
        file.write_bytes(signature)
        done = _ssh_keygen(*arguments, "-s", file, input=content)
    fingerprint = re.search(rb" key (SHA256:\S+)\s*\Z", done.stdout)
    return fingerprint[1].decode() if fingerprint and not done.returncode else None


def _ssh_keygen(operation: str | Path, *arguments: str | Path, **how: Any) -> subprocess.CompletedProcess[bytes]:
    command = ["ssh-keygen", "-Y", operation, "-n", NAMESPACE, *arguments]
    try:
        return subprocess.run(command, capture_output=True, check=False, **how)
    except FileNotFoundError:
        raise ServiceError("Sign-off needs ssh-keygen. Install the OpenSSH client, 8.2 or later.") from None
