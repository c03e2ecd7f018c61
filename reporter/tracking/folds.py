"""--child-runs: one table from the predictions of a run's children, each a fold of a cross-validation."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl
from mlflow import MlflowClient
from mlflow.entities import Run

from reporter.data.build.probe import read_frame
from reporter.errors import InputError
from reporter.options import Options
from reporter.predictions_file import write_table
from reporter.progress import counted, working
from reporter.source import Source
from reporter.tracking.errors import NoArtifactError
from reporter.tracking.experiments import each_run
from reporter.tracking.fetch import fetch
from reporter.tracking.source import TrackedSource
from reporter.tracking.uris import Target

MOST_FOLDS = 200
_DIFFERS_BY_FOLD = re.compile(r"fold|split|seed|random|index|idx|size|rows|samples|best_|cutoff|date|^(k|i|cv)$", re.I)


@working("Fetching the folds")
def gather_folds(client: MlflowClient, target: Target, options: Options, into: Path) -> Source:
    children = _children(client, target)
    each = msgspec.structs.replace(options, artifact=target.path or options.artifact)
    sources = [_fold(client, target, child, each, into / child.info.run_id) for child in counted(children)]
    frames = [read_frame(source.table, options.over(source.stored)) for source in sources]
    first = sources[0]
    for child, source, frame in zip(children, sources, frames, strict=True):
        if set(frame.columns) != set(frames[0].columns) or source.stored != first.stored:
            pair = f"'{children[0].info.run_name}' and '{child.info.run_name}'"
            raise InputError(f"The child runs {pair} have different columns or settings. Log every fold alike.")
    _refuse_candidates(target, children, frames)

    names = [child.info.run_name for child in children]
    names = names if len(set(names)) == len(names) else [str(n + 1) for n in range(len(names))]
    column = "child_run" if "fold" in frames[0].columns else "fold"
    marked = [frame.with_columns(pl.lit(name).alias(column)) for name, frame in zip(names, frames, strict=True)]
    write_table(pl.concat(marked, how="diagonal_relaxed"), into / "folds.parquet")
    shared = len({source.companions["history"].name if source.companions else None for source in sources}) == 1
    if not shared:
        raise InputError("The child runs stored different histories. Store the whole history in each, with cutoff=.")
    stored = msgspec.structs.replace(first.stored, fold=column)
    file = f"{first.file} × {len(children)}"
    return TrackedSource(into / "folds.parquet", target.origin, file, stored, first.companions, target=target)


def _children(client: MlflowClient, target: Target) -> list[Run]:
    children: list[Run] = []
    if target.run is not None:
        children += each_run(
            client, [target.run.info.experiment_id], f"tags.`mlflow.parentRunId` = '{target.run.info.run_id}'"
        )
    if not 2 <= len(children) <= MOST_FOLDS:
        raise InputError(f"{target} has {len(children)} child runs, and --child-runs takes 2 to {MOST_FOLDS} folds.")
    return children


def _fold(client: MlflowClient, parent: Target, child: Run, options: Options, into: Path) -> Source:
    """Leaving a fold out could flatter the model, so each must be there."""
    origin = msgspec.structs.replace(parent.origin, name=child.info.run_name, run_id=child.info.run_id)
    try:
        return fetch(client, Target(child, origin), options, into)
    except NoArtifactError:
        raise InputError(
            f"The child run '{child.info.run_name}' ({child.info.run_id}) has no predictions. "
            "Log them, or delete that run if it is not a fold."
        ) from None


def _refuse_candidates(target: Target, children: Sequence[Run], frames: Sequence[pl.DataFrame]) -> None:
    """A tuning search also has child runs: different models on the same rows, which must not be pooled."""
    shared = [column for column in frames[0] if all(frame[column.name].equals(column) for frame in frames[1:])]
    kinds = [column.n_unique() for column in shared if not _counts_rows(column)]
    parameters = [{k: v for k, v in child.data.params.items() if not _DIFFERS_BY_FOLD.search(k)} for child in children]
    other_models = any(each != parameters[0] for each in parameters)
    # Stratified folds can have the same few labels in the same order, so those alone show nothing.
    if max(kinds, default=0) > (1 if other_models else max(10, frames[0].height // 2)):
        raise InputError(
            f"The child runs of {target} predict the same rows, so they are not folds. Compare them instead:\n"
            f"reporter compare --experiment {children[0].info.experiment_id} "
            f"--filter \"tags.mlflow.parentRunId = '{target.origin.run_id}'\""
        )


def _counts_rows(column: pl.Series) -> bool:
    return column.dtype.is_integer() and bool((column.diff().drop_nulls() == 1).all())
