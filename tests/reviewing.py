"""What the tests of gates and sign-off share."""

import shutil
import subprocess
from pathlib import Path

import pytest

from reporter.config import Config
from reporter.options import Options
from reporter.record import SCHEMA, Record
from reporter.record.data_summary import DataSummary
from reporter.record.document import Document
from reporter.record.evaluation import Uncertainty
from reporter.record.provenance import Origin, Provenance

RUN = "a" * 32
needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs OpenSSH")
ANA, BEN, CAM = (f"{name}@example.org" for name in ("ana", "ben", "cam"))
SIGNOFF = f"""
[signoff]
allowed_signers = "reviewers"
roles = {{ validator = ["{ANA}", "{CAM}"], owner = ["{BEN}", "{ANA}"] }}
"""


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-C", "", "-f", path], check=True)
    return path


def write_policy(folder, keys, text=SIGNOFF):
    """`keys` maps each identity to its private key."""
    folder.mkdir(exist_ok=True)
    lines = [f"{identity} {key.with_suffix('.pub').read_text()}" for identity, key in keys.items()]
    (folder / "reviewers").write_text("".join(lines))
    (folder / "reporter.toml").write_text(text)
    return str(folder / "reporter.toml")


def config_of(**sections):
    return Config(Path("reporter.toml"), sections=sections)


def record_with(**parts):
    """The least record there can be, with these parts."""
    least = {
        "schema": SCHEMA,
        "id": "1" * 16,
        "created": "2027-01-01",
        "kind": "report",
        "task": "binary",
        "settings": Options(),
        "data": DataSummary(
            task="binary", task_detected=True, rows=100, rows_left_out=0, digests={"predictions": "0" * 64}
        ),
        "provenance": Provenance(origins=[Origin(name="model", run_id=RUN)], versions={}),
        "document": Document(),
        "findings": [],
        "checks": [],
        "summary": {},
        "gates": [],
        "verdict": None,
        "primary": "recall",
        "metrics": {},
        "glossary": {},
        "uncertainty": Uncertainty(resampled="rows", blocks=100, resamples=1000, exact_ranks=True),
    }
    return Record(**least | parts)
