"""reporter.promote"""

import logging
from typing import Unpack

from reporter.errors import InputError
from reporter.i18n.terminal_text import one_line
from reporter.keywords import Keywords
from reporter.record import Record
from reporter.signoff.policy import read_policy
from reporter.signoff.verification import Verification
from reporter.workflows.session import Job
from reporter.workflows.verify import require, verification_of

log = logging.getLogger(__name__)


def promote(source: str, /, *, alias: str, **options: Unpack[Keywords]) -> Verification:
    """Verify a model version, then move the alias to it. Raises NotPassedError, and moves nothing, if it fails.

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

        from reporter.tracking.signoffs import move_alias

        if before := move_alias(job.client(), target, alias):
            log.info(one_line(f"@{alias} was on version {before}{_other_champion(result.record, before)}"))
        return result


def _other_champion(record: Record, replaced: str) -> str:
    """Another version may have been promoted since the report was made."""
    champion = record.provenance.origins[-1]
    if record.comparison is None or (champion.model and champion.model.version == replaced):
        return ""
    return f", but the report compares with {champion.name}"
