"""reporter.verify"""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import replace

from reporter.errors import InputError, NotPassedError
from reporter.i18n.terminal_text import one_line
from reporter.keywords import Keywords
from reporter.record.manifest import hash_files
from reporter.result import Report, write_files
from reporter.signoff.policy import Policy, read_policy
from reporter.signoff.verification import (
    LoggedReport,
    Verification,
    assess,
    manifest_file,
    model_problems,
    report_problems,
)
from reporter.source import Source
from reporter.workflows.session import Job

if TYPE_CHECKING:
    from reporter.tracking.uris import Target

log = logging.getLogger(__name__)


def verify(
    source: str, /, *, check: bool = True, model_dir: str | os.PathLike[str] | None = None, **options: Unpack[Keywords]
) -> Verification:
    """Check that the latest report and the model are intact and approved. Nothing is logged.

    Parameters
    ----------
    source
        A run's id or URL, or a models:/ URI.
    check
        Raise NotPassedError where it has not. If False, return a result that is false instead.
    model_dir
        A downloaded copy of the model, to hash in place of the store's files.
    **options
        `tracking_uri`, `config` for the policy, and `out` and `lang` for a certificate.

    Returns
    -------
    Verification
        With `passed`, `status`, `problems`, `expires` and `notices`.

    Examples
    --------
    >>> reporter.verify("models:/prices/1").passed
    True
    """
    with Job(options) as job:
        policy = read_policy(job.config)
        result = verification_of(job, job.resolve(source), policy, model_dir)
        for notice in result.notices:
            log.warning(notice)
        # An `out` in reporter.toml is for reports, and must not make every verification set a PDF.
        if out := options.get("out"):
            from reporter.render.certificate import CERTIFICATE_FILE, certificate

            pdf = certificate(result, job.options.lang, job.config)
            write_files(Path(out).expanduser(), {CERTIFICATE_FILE: pdf, **manifest_file(result)})
    if check:
        require(result.problems, "Not verified")
    return result


def decision_on(source: str, report: Report, options: dict[str, Any]) -> Verification | None:
    """How the review of a logged report stands, if anyone has signed and that can be verified."""
    from reporter.tracking.signoffs import read_statements

    with Job(options) as job:
        target = job.resolve(source)
        if not read_statements(job.client(), target):
            return None
        try:
            state = verification_of(job, target, read_policy(job.config))
        except NotPassedError as error:
            log.warning("The run holds sign-offs, which are left out, since they cannot be verified. %s", error)
            return None
    if state.record != report.record:
        raise InputError(f"A newer report of {source} was logged just now. Try again.")
    for problem in (*state.problems, *state.notices):
        log.warning(problem)
    return state


def verification_of(
    job: Job, target: "Target", policy: Policy, copy: str | os.PathLike[str] | None = None
) -> Verification:
    from reporter.tracking.model_files import read_manifest
    from reporter.tracking.signoffs import read_report, read_statements

    if copy is not None and not target.model_uri:
        raise InputError("An approval of a run holds no model's files. Give --model-dir with models:/NAME/VERSION.")
    if copy is not None and not (os.fspath(copy) and Path(copy).expanduser().exists()):
        raise InputError(f"There is no folder '{copy}'. Give --model-dir the folder that holds the model's MLmodel.")
    try:
        report = read_report(job.client(), target)
        if target.model_uri:
            files = read_manifest(job.client(), target) if copy is None else hash_files(Path(copy).expanduser())
            report = replace(report, model_files=files)
    except InputError as error:
        raise NotPassedError(one_line(f"Not verified: {error}")) from None
    faults = [*model_problems(report), *examine(job, target, report, policy)[1]]
    return assess(report, faults, read_statements(job.client(), target), policy)


def examine(job: Job, target: "Target", report: LoggedReport, policy: Policy) -> tuple[Source | None, list[str]]:
    """The report's predictions, if they are as they were, and the report's own problems."""
    from reporter.tracking.predictions import was_superseded
    from reporter.tracking.tags import kept_predictions
    from reporter.workflows.reproduce import table_digest

    record, faults = report.record, report_problems(report, policy)
    try:
        # What now stands where the predictions were, however they were found.
        path = None if record.settings.child_runs else record.data.file
        predictions = job.download(replace(target, path=path), record.settings)
        found, wanted = table_digest(predictions, record), record.data.digests.get("predictions", "")
        if found != wanted and was_superseded(job.client(), target, path, found):
            kept = job.download(replace(target, path=kept_predictions(wanted)), record.settings)
            predictions, found = replace(kept, file=path), table_digest(kept, record)
            log.warning("The run has newer predictions than those of report %s, which are kept.", report.id)
        if found == wanted:
            return predictions, faults
        fault = f"The predictions ({record.data.file}) changed after the report was made. Report and sign again."
    except InputError as error:
        fault = f"The predictions were changed or deleted after the report was made. {error}"
    return None, [fault, *faults]


def require(problems: list[str], heading: str) -> None:
    if problems:
        raise NotPassedError("\n- ".join([f"{heading}:", *map(one_line, problems)]))
