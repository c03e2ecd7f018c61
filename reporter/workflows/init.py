"""reporter init: a first policy, under which nothing passes by accident."""

import json
import logging
import re
from pathlib import Path
from typing import Any

import jinja2

from reporter.errors import InputError
from reporter.i18n.language import TEMPLATES
from reporter.options import DECISIVE, Options
from reporter.record import Record
from reporter.result import write_files
from reporter.tracking.source import TrackedSource
from reporter.workflows.session import Job

log = logging.getLogger(__name__)
_CONFIG, _REVIEWERS = "reporter.toml", "reviewers"
# The share of the way from the simple alternative to perfect. At 0, that alternative would itself pass.
_LEAST_GAIN = 0.05


def init(source: str | None, identity: str | None, key: str | None, options: dict[str, Any]) -> list[Path]:
    folder = Path(options.get("out") or ".").expanduser()
    for path in (folder / _CONFIG, folder / _REVIEWERS):
        if path.exists():
            raise InputError(f"{path} exists, and was left as it is. Give --out another folder.")
    reviewer = _reviewer(identity, key)
    settings = {name: value for name, value in Options.of(options).given().items() if name in DECISIVE}
    record, champion = _evaluated(source, options) if source else (None, None)
    if record:
        settings = {"task": record.task, "positive": record.data.positive, **settings}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "init"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["toml"] = _toml
    values = {
        "settings": {name: value for name, value in settings.items() if value is not None},
        "floor": record and _floor(record),
        "ranked": record and {"metric": record.primary, "direction": record.glossary[record.primary].direction},
        "champion": champion,
        "identity": identity,
        "reviewer": reviewer,
    }
    files = {name: environment.get_template(f"{name}.jinja").render(values).encode() for name in (_CONFIG, _REVIEWERS)}
    paths = write_files(folder, files)
    log.info("Set the bounds that your use needs, list the reviewers, and keep both files in version control.")
    return paths


def _reviewer(identity: str | None, key: str | None) -> str | None:
    """A line of the allowed-signers file."""
    if identity is None and key is None:
        return None
    if not (identity and key and re.fullmatch(r'[^\s,*?!"#]+', identity)):
        raise InputError("A reviewer needs both --as, an identity without spaces or wildcards, and --key.")
    path = Path(key).expanduser()
    words = path.read_text(encoding="utf-8-sig", errors="replace").split() if path.is_file() else []
    # A private key must never reach a file that is meant for version control.
    if len(words) < 2 or not re.match(r"(ssh|ecdsa|sk)-", words[0]) or not words[1].startswith("AAAA"):
        raise InputError(f"{key} is not a public key. Give --key a file such as ~/.ssh/id_ed25519.pub.")
    return f"{identity} {words[0]} {words[1]}"


def _evaluated(source: str, options: dict[str, Any]) -> tuple[Record, str | None]:
    """The source's record, and the champion that it has or would have to replace."""
    with Job(options) as job:
        subject = job.predictions(source)
        champion = job.options.against
        if not champion and isinstance(subject, TrackedSource) and (version := subject.target.version):
            from reporter.tracking.signoffs import alias_holder

            holder = alias_holder(job.client(), version.name, "champion")
            champion = f"models:/{version.name}@champion" if holder else None
        return job.evaluate("report", [subject]).record, champion


def _floor(record: Record) -> dict[str, Any] | None:
    """A bound from what can be had with no model. The model's own result must not set its bar."""
    skill = record.skill
    if skill is None or skill.baseline_value is None or skill.metric not in record.metrics:
        return None
    info = record.glossary[skill.metric]
    side, perfect = ("max", info.minimum or 0.0) if info.direction == "lower" else ("min", info.maximum)
    if info.direction not in ("lower", "higher") or perfect in (None, skill.baseline_value):
        return None
    bound = skill.baseline_value + _LEAST_GAIN * (perfect - skill.baseline_value)
    # Enough digits that rounding cannot undo the margin.
    rounded = (float(f"{bound:.{digits}g}") for digits in range(3, 18))
    return {
        "metric": skill.metric,
        "side": side,
        "bound": next(each for each in rounded if abs(each - bound) <= abs(bound - skill.baseline_value) / 4),
        "baseline": f"{skill.baseline_value:.4g}",
        "kind": skill.baseline,
    }


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
