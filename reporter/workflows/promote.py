"""reporter.promote"""

import logging
import shlex
from typing import TYPE_CHECKING, Any, Unpack

from reporter.errors import InputError
from reporter.i18n.terminal_text import one_line
from reporter.keywords import Keywords
from reporter.record import Record
from reporter.redact import without_credentials
from reporter.signoff.policy import read_policy
from reporter.signoff.verification import Verification
from reporter.workflows.session import Job
from reporter.workflows.verify import require, verification_of

if TYPE_CHECKING:
    from reporter.tracking.uris import Target

log = logging.getLogger(__name__)


def promote(source: str, /, *, alias: str, **options: Unpack[Keywords]) -> Verification:
    """Verify a model version, then move the alias to it. Raises NotPassedError, and moves nothing, if it fails.

    A report that has a champion, or needs one, must have been made against the version that now holds the alias.

    Parameters
    ----------
    source
        models:/NAME/VERSION or models:/NAME@ALIAS.
    alias
        The alias to move.
    **options
        `tracking_uri`, and `config` for the policy.

    Returns
    -------
    Verification
        With `passed`, `status` and `problems`.

    Examples
    --------
    >>> reporter.promote("models:/prices/1", alias="champion").status
    'approved'
    """
    with Job(options) as job:
        policy = read_policy(job.config)
        # Resolved once: a source that is itself an alias may move while this runs.
        target = job.resolve(source)
        if target.version is None:
            raise InputError("Only a registered version can have an alias. Give models:/NAME/VERSION.")
        result = verification_of(job, target, policy)
        require(result.problems, "Not verified, so the alias was not moved")

        for notice in result.notices:
            log.warning(notice)

        from reporter.tracking.signoffs import alias_holder, move_alias

        # Last, since hashing takes time and MLflow cannot move an alias on a condition.
        holder = alias_holder(job.client(), target.version.name, alias)
        if holder and str(holder.version) != str(target.version.version):
            require(_other_champion(result.record, holder, alias, target), "The alias was not moved")
        move_alias(job.client(), target, alias)
        log.info(one_line(f"@{alias} was on {f'version {holder.version}' if holder else 'no version'}"))
        return result


def _other_champion(record: Record, holder: Any, alias: str, target: "Target") -> list[str]:
    """The gates of a verified report are the policy's."""
    champion = record.provenance.origins[-1]
    if record.comparison is None:
        if not any(gate.kind in ("difference", "relative-difference") for gate in record.gates):
            return []
        fault = "The policy has a gate on a difference, and the report has no champion"
    # By its source and not its name, which may have changed since.
    elif champion.model and (champion.model.version, champion.model.source) == (
        str(holder.version),
        without_credentials(holder.source or ""),
    ):
        return []
    else:
        fault = f"The report's champion is {champion.name}"
    command = shlex.join(["reporter", "report", str(target), "--against", f"models:/{holder.name}@{alias}"])
    return [f"{fault}, but @{alias} is on {holder.name} version {holder.version}. Run `{command}`, and sign again."]
