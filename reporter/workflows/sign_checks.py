"""What the signer's machine checks before an approval. Whatever it cannot check is named."""

import logging
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reporter.errors import InputError, NotPassedError, ServiceError
from reporter.i18n.terminal_text import one_line
from reporter.record.manifest import hash_files
from reporter.signoff.create import Checks
from reporter.signoff.verification import LoggedReport, model_problems
from reporter.source import Source
from reporter.workflows.reproduce import OutOfReachError, reproduce_numbers, unknown_metrics
from reporter.workflows.reproduce_documents import reproduce_documents
from reporter.workflows.session import Job
from reporter.workflows.verify import require

if TYPE_CHECKING:
    from reporter.tracking.uris import Target

log = logging.getLogger(__name__)
_PARTS = {"numbers": "The numbers cannot be computed again", "manifest": "The model's files cannot be hashed"}


def check_model(
    job: Job, target: "Target", report: LoggedReport, predictions: Source, checks: Checks, *, rescore: bool
) -> LoggedReport:
    """The report, with the manifest to sign."""
    from reporter.tracking.errors import explained, reason
    from reporter.tracking.model_files import download_model, read_manifest

    # The copy that is hashed is the one that is run.
    copy = download_model(job.client(), target, job.scratch()) if rescore else None
    if target.model_uri:
        try:
            with explained(job.client().tracking_uri):
                files = hash_files(copy) if copy else read_manifest(job.client(), target)
            checks.reproduced.append("manifest")
        except (InputError, ServiceError) as error:
            if report.origin.model_files is None:
                cure = "Nothing was signed: an approval needs a manifest, and the report has none either."
                raise NotPassedError(one_line(f"{_PARTS['manifest']}. {reason(error)} {cure}")) from None
            files, checks.unchecked["manifest"] = report.origin.model_files, reason(error).rstrip(".")
        report = replace(report, model_files=files)
        require(model_problems(report), "Nothing was signed")
    if copy:
        from reporter.workflows.rescore import rescore_predictions

        checks.reproduced.append(rescore_predictions(job, target, copy, report.record, predictions))
    return report


def check_report(job: Job, report: LoggedReport, predictions: Source, checks: Checks, *, rescore: bool) -> None:
    log.info("Checking the report against the predictions")
    try:
        checks.reproduced.append(reproduce_numbers(job, report.record, predictions, may_score=rescore))
        if metrics := unknown_metrics(report.record):
            checks.unchecked["metrics"] = ", ".join(sorted(metrics))
    except OutOfReachError as error:
        checks.unchecked["numbers"] = str(error)
    checks.reproduced += reproduce_documents(report, job.config)


def require_reach(checks: Checks) -> None:
    """A metric of the author's own that decides nothing is no input, and is only recorded."""
    if gaps := [f"{words}: {checks.unchecked[part]}." for part, words in _PARTS.items() if part in checks.unchecked]:
        require([*gaps, "To approve all the same, add --accept-unchecked."], "Nothing was signed")
