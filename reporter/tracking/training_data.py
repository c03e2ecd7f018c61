"""What the datasets that a run logged say about the rows that its model was fitted on."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow.entities import Run

from reporter.record.provenance import TrainingSet


def training_sets(run: Run, table: Path) -> list[TrainingSet]:
    """`table` holds the predictions."""
    inputs = run.inputs.dataset_inputs if run.inputs else []
    trained = {each.dataset.digest: each.dataset for each in inputs if context_of(each) in ("train", "training", "fit")}
    return [
        TrainingSet(digest=digest, rows=rows, is_evaluated=_is_in(dataset, rows, table))
        for digest, dataset in sorted(trained.items())
        if (rows := rows_of(dataset))
    ]


def context_of(dataset_input: Any) -> str | None:
    return next((tag.value.lower() for tag in dataset_input.tags if tag.key == "mlflow.data.context"), None)


def rows_of(dataset: Any) -> int | None:
    with suppress(ValueError, TypeError, LookupError):  # a profile is free text
        profile = json.loads(dataset.profile)
        return int(profile["num_rows"] if "num_rows" in profile else profile["features_shape"][0])
    return None


def _is_in(dataset: Any, rows: int, table: Path) -> bool:
    """Whether the table's columns give the dataset's digest, which also covers the rows' order and index."""
    import polars as pl

    with suppress(ValueError, TypeError, LookupError, ImportError, pl.exceptions.PolarsError):
        columns = [column["name"] for column in json.loads(dataset.schema)["mlflow_colspec"]]
        stored = pl.scan_parquet(table, glob=False)
        if stored.select(pl.len()).collect().item() == rows:
            from mlflow.data.pandas_dataset import from_pandas

            return bool(from_pandas(stored.select(columns).collect().to_pandas()).digest == dataset.digest)
    return False
