"""reporter.sign"""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from reporter.errors import InputError, ReporterError
from reporter.i18n.terminal_text import one_line
from reporter.keywords import Keywords
from reporter.render.signoff_text import about_to_sign
from reporter.signoff.chain import Chain
from reporter.signoff.create import Checks, Intent, check_decision, check_reviewer, draft, seal
from reporter.signoff.expiry import chosen_expiry
from reporter.signoff.policy import Policy, read_policy
from reporter.signoff.statement import Decision
from reporter.signoff.verification import LoggedReport, Verification, assess, manifest_file
from reporter.workflows.session import Job
from reporter.workflows.sign_checks import check_model, check_report, require_reach
from reporter.workflows.signoff_status import show_statuses
from reporter.workflows.verify import examine, require

if TYPE_CHECKING:
    from reporter.tracking.uris import Target

log = logging.getLogger(__name__)


def sign(
    source: str,
    /,
    *,
    decision: Decision,
    identity: str,
    role: str,
    key: str | os.PathLike[str],
    comment: str = "",
    conditions: str | Sequence[str] = (),
    waivers: Mapping[str, str] | None = None,
    expires: date | str | None = None,
    rescore: bool = False,
    accept_unchecked: bool = False,
    report: str | None = None,
    show: Callable[[str], object] = print,
    **options: Unpack[Keywords],
) -> Verification:
    """Record a signed decision on a run's or model's latest report.

    Parameters
    ----------
    source
        A run's id or URL, or a models:/ URI.
    decision
        "approve" or "reject".
    identity, role
        Who you are, and in which of the policy's roles you sign.
    key
        An SSH private key's file, or the public key of one in your agent.
    comment, conditions
        Signed and shown, but not enforced.
    waivers
        By gate, a reason for approving although it did not pass.
    expires
        The approval's last day. By default, the last that the policy's `valid_days` allow.
    rescore
        Load the model, which runs its code, and refuse unless it gives the report's predictions.
    accept_unchecked
        Approve although an input is out of reach. The statement records what was not checked.
    report
        The id of the report that you read. A newer one is then refused.
    show
        Gets a description of what is being signed, and can stop the signing by raising.
    **options
        `tracking_uri`, `config`, `lang`, and any `history`, `actuals`, `against` or `predict_on` that MLflow lacks.

    Returns
    -------
    Verification
        How the review then stands.

    Examples
    --------
    >>> reporter.sign(
    ...     "models:/prices/1", decision="approve", identity="ana@example.org", role="validator", key="ana-key",
    ...     show=lambda text: None,
    ... ).status
    'approved'
    """
    listed = [conditions] if isinstance(conditions, str) else list(conditions)
    with Job(options) as job:
        policy, approves = read_policy(job.config), decision == "approve"
        last_day = chosen_expiry(expires, policy.valid_days) if approves else None
        intent = Intent(decision, identity, role, comment or "", listed, dict(waivers or {}), last_day)
        check_reviewer(intent, policy)
        if expires is not None and not approves:
            raise InputError("A rejection does not expire. Remove --expires.")
        if not rescore and ((approves and policy.rescore) or options.get("predict_on") is not None):
            asker = "The policy has rescore = true" if policy.rescore else "--predict-on is for running the model"
            raise InputError(f"{asker}. Add --rescore, which loads the model and so runs its code here.")
        key_file = Path(key).expanduser()
        if not key_file.is_file():
            raise InputError(
                f"There is no key file {key}. Give --key a private key, or the public key of one in an agent."
            )

        from reporter.tracking import signoffs
        from reporter.tracking.tagging import require_active

        target, client = job.resolve(source), job.client()
        logged = signoffs.read_report(client, target)
        assert target.run is not None
        require_active(target.run)
        if report not in (None, logged.id, logged.record.id):
            raise InputError(f"The latest report is {logged.id}, not {report}. Read that one before you sign.")
        predictions, faults = examine(job, target, logged, policy)
        require(faults, "Nothing was signed")
        assert predictions is not None

        statements = signoffs.read_statements(client, target)
        check_decision(intent, assess(logged, [], statements, policy))
        checks = Checks()
        # A report that does not check out is a reason to reject, so nothing more may stand in a rejection's way.
        if approves:
            logged = check_model(job, target, logged, predictions, checks, rescore=rescore)
            check_report(job, logged, predictions, checks, rescore=rescore)
            if not accept_unchecked:
                require_reach(checks)
        state = assess(logged, [], statements, policy)
        statement = draft(intent, logged, Chain(logged.run_id, statements), policy, checks)
        show(about_to_sign(statement, state))
        signoffs.store_statement(client, target, seal(statement, key_file, policy, state.entries))
        if approves:
            with _optional("model's tags"):
                signoffs.pin_report(client, target, logged)
        return _announce(job, target, logged, policy)


def _announce(job: Job, target: "Target", report: LoggedReport, policy: Policy) -> Verification:
    """Brings the tags and the certificate up to date, again if someone else signed meanwhile."""
    from reporter.render.certificate import CERTIFICATE_FILE, certificate
    from reporter.tracking.signoffs import read_statements, store_file

    client = job.client()
    statements, shown = read_statements(client, target), None
    while statements != shown:
        state, shown = assess(report, [], statements, policy), statements
        with _optional("status tags"):
            show_statuses(job, state, statements, policy)
        with _optional("certificate"):
            for name, content in manifest_file(state).items():
                store_file(client, target, report.id, name, content)
            pdf = certificate(state, job.options.lang, job.config)
            store_file(client, target, report.id, CERTIFICATE_FILE, pdf)
        statements = read_statements(client, target)
    return state


@contextmanager
def _optional(what: str) -> Iterator[None]:
    from reporter.tracking.errors import explained

    try:
        with explained("the tracking store"):
            yield
    except ReporterError as error:
        log.warning(one_line(f"The decision is stored, but the {what} could not be updated. {error}"))
