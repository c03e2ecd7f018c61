"""Makes a store with a run for each task, and reports on them. A second demo finds its runs and changes nothing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reporter.errors import InputError
from reporter.i18n.language import translator
from reporter.result import Report
from reporter.tracking.demo_store import demo_run
from reporter.tracking.mlflow_internals import opens_databases
from reporter.workflows.demo_data import EXAMPLES, cost_section
from reporter.workflows.log_predictions import log_predictions
from reporter.workflows.report import report

_DATABASE, _RUNS = "demo.db", "demo-runs"


def store_uri(folder: Path) -> str:
    return f"sqlite:///{(folder / _DATABASE).as_posix()}" if opens_databases() else (folder / _RUNS).as_uri()


def demo_reports(folder: Path, **options: Any) -> Iterator[Report]:
    """`folder` is an absolute path. It gets the store, and a folder of settings and documents for each run."""
    is_a_demo = any((folder / store).exists() for store in (_DATABASE, _RUNS))
    if folder.exists() and not is_a_demo and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use for something else. Give --out a new or empty folder.")
    language = translator(options.get("lang") or "en")
    folder.mkdir(parents=True, exist_ok=True)
    uri = store_uri(folder)
    for seed, example in enumerate(EXAMPLES):
        run_id = demo_run(uri, folder / "artifacts", example.name, example.parameters)
        log_predictions(run_id=run_id, tracking_uri=uri, **example.simulate(np.random.default_rng(seed)))
        config = folder / example.name / "reporter.toml"
        if not config.exists():
            config.parent.mkdir(exist_ok=True)
            if example.costs:
                config.with_name("method.md").write_text(cost_section(language), encoding="utf-8")
            config.write_text(example.settings(language), encoding="utf-8")
        yield report(run_id, tracking_uri=uri, config=config, out=config.parent, **options)
