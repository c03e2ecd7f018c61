"""The tag that shows people how a review stands. No check ever reads it."""

from contextlib import suppress

from reporter.errors import InputError, NotPassedError
from reporter.signoff.chain import Stored
from reporter.signoff.policy import Policy
from reporter.signoff.verification import Verification, assess, report_problems
from reporter.workflows.session import Job


def show_statuses(job: Job, state: Verification, statements: list[Stored], policy: Policy) -> None:
    """On the run and on every model that was signed in it, since a rejection holds for them all."""
    from reporter.tracking.signoffs import read_report, show_status

    run_id = state.subject.run_id
    models = {entry.statement.subject.model for entry in state.entries}
    for source in [f"runs:/{run_id}", *sorted({model.uri for model in models if model})]:
        # A version may be gone by now, or its number given to a model of another run.
        with suppress(InputError, NotPassedError):
            target = job.resolve(source)
            if (report := read_report(job.client(), target)).run_id == run_id:
                # Only the model just signed has been hashed.
                is_signed = report.id == state.subject.report and report.model == state.subject.model
                shown = state if is_signed else assess(report, report_problems(report, policy), statements, policy)
                show_status(job.client(), target, shown)
