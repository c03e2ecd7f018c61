"""One page of an experiment's reported runs, from their stored records."""

import logging
from collections import deque
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from reporter.errors import InputError
from reporter.keywords import Keywords
from reporter.progress import counted, working
from reporter.record import decode
from reporter.record.provenance import Origin
from reporter.redact import mask
from reporter.render.index_page import IndexRow, entry_of, index_files
from reporter.result import write_files
from reporter.tracking import tags
from reporter.tracking.client import MlflowClient
from reporter.tracking.experiments import Run, each_run, find_experiment, run_link
from reporter.tracking.mlflow_internals import worker_threads
from reporter.tracking.reports import load_record
from reporter.tracking.uris import Target
from reporter.workflows.session import Job

log = logging.getLogger(__name__)
MOST_RUNS = 500


def index(
    experiment: str, /, *, filter: str | None = None, pdf: bool = False, **options: Unpack[Keywords]
) -> list[Path]:
    """Write one page of an experiment's reported runs.

    Parameters
    ----------
    experiment
        Its name or id.
    filter
        An MLflow search filter for the runs.
    pdf
        Write index.pdf as well as index.html.
    **options
        `tracking_uri`, `config`, `out`, `primary` and `lang`.

    Returns
    -------
    list of Path
        The files written.

    Examples
    --------
    >>> [path.name for path in reporter.index("prices", out="overview")]
    ['index.html']
    """
    with Job(options) as job:
        client = job.client()
        found = find_experiment(client, str(experiment))
        latest: deque[Run] = deque(maxlen=MOST_RUNS)
        total = 0
        for run in each_run(client, [found.experiment_id], f"tags.{tags.REPORT} LIKE '%'", filter):
            if tags.COMPARISON not in run.data.tags:
                latest.append(run)
                total += 1
        if not total:
            raise InputError(f"No run of '{found.name}' has a report. Make them with `reporter watch --once`.")
        log.info("Reading %s reports", len(latest))
        with working("Reading the reports"), worker_threads(4) as threads:
            entries = list(counted(threads.map(lambda run: _entry(client, run), latest), len(latest)))
        entries.sort(key=lambda entry: entry.when)
        files = index_files(found.name, entries, total, job.options, job.config, pdf=pdf)
        return write_files(Path(job.options.out or Path("reports", f"index-{found.experiment_id}")).expanduser(), files)


def _entry(client: MlflowClient, run: Run) -> IndexRow:
    info, link = run.info, run_link(client, run)
    name = mask(info.run_name or info.run_id)
    entry = IndexRow(name, info.run_id, (info.start_time or 0) / 1000, link, run.data.tags.get(tags.SIGNOFF))
    with suppress(ValueError):  # anyone can edit a tag
        entry = replace(entry, expires=date.fromisoformat(run.data.tags.get(tags.EXPIRES, "")).isoformat())
    try:
        uri, content = load_record(client, Target(run, Origin(name=name, run_id=info.run_id)))
        return entry_of(entry, decode(content, uri))
    except InputError as error:
        log.warning("%s", error)
        return entry
