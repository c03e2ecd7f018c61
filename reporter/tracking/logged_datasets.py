"""The datasets that a run logged. They come with the run, so they cost no request."""

import json
import re
from contextlib import suppress

from mlflow.entities import Run

from reporter.record.tracked import LoggedDataset
from reporter.redact import mask, mask_emails, mask_home, without_credentials
from reporter.tracking.training_data import context_of, rows_of

MOST_DATASETS = 20


def logged_datasets(run: Run) -> list[LoggedDataset]:
    inputs = run.inputs.dataset_inputs if run.inputs else []
    found = {(context_of(each) or "", each.dataset.name, each.dataset.digest): each.dataset for each in inputs}
    return [
        LoggedDataset(
            name=mask_emails(mask(name)),
            digest=digest,
            context=context or None,
            source=_place(dataset.source),
            rows=rows_of(dataset),
        )
        # Training data sort last by name, and must not be what is cut.
        for (context, name, digest), dataset in sorted(found.items(), reverse=True)[:MOST_DATASETS]
    ]


def _place(source: str) -> str | None:
    """Only an address or a table's name. A signed link's query is a credential, and SQL may quote personal values."""
    with suppress(ValueError, TypeError, AttributeError):  # a source is free text
        fields = json.loads(source)
        for name in ("uri", "url", "delta_table_name", "table_name", "path"):
            if fields.get(name):
                return re.split(r"[?#]", mask_home(mask_emails(without_credentials(fields[name]))))[0][:300]
    return None
