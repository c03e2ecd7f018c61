"""sign --rescore: whether a model gives the predictions that its report rests on."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from reporter.data.build.probe import read_frame
from reporter.data.io.frames import to_frame
from reporter.data.parse.labels import label_key
from reporter.errors import InputError, NotPassedError
from reporter.i18n.terminal_text import one_line
from reporter.model_outputs import as_keywords
from reporter.predictions_file import read_metadata
from reporter.record import Record
from reporter.source import Source
from reporter.tracking.scoring import NOT_FEATURES, MissingInputsError, Scored, run_model
from reporter.tracking.uris import Target
from reporter.workflows.session import Job

_OUTPUTS = ("score", "proba", "quantile", "predicted")
# Of the predictions' spread: a model rounds differently on another processor.
_TOLERANCE = 1e-5


def rescore_predictions(job: Job, target: Target, model: Path, record: Record, predictions: Source) -> str:
    """What was found equal: the "predictions", or their "scores" where the decisions are another cut of those."""
    if len(record.data.columns["actual"]) < len(record.targets):
        raise InputError(
            "--rescore needs a column for each target, and these are in lists or sets. Nothing was signed."
        )
    stored = read_frame(predictions.table, record.settings)
    scored = _run(job, target, model, record, stored, read_metadata(predictions.table).left_out)
    found, scores = "predictions", None
    for role, name in _output_columns(record):
        values = stored[name]
        candidates = (_target_outputs if record.targets else _outputs)(scored, record, role, name)
        outputs = [each for each in candidates if len(each) == len(values)]
        if not outputs:
            raise NotPassedError(one_line(f"The model gives nothing like the column '{name}'. Nothing was signed."))
        output = min(outputs, key=lambda each: _differs(values, each).sum())
        if role == "score" or (role == "proba" and _label(record, name) == record.data.positive):
            scores = output
        if not (rows := np.flatnonzero(_differs(values, output))).size:
            continue
        if role == "predicted" and record.task == "binary" and scores is not None and _is_cut(values, scores, record):
            found = "scores"
            continue
        first = int(rows[0])
        raise NotPassedError(
            one_line(
                f"The model does not give the report's predictions: '{name}' differs in {rows.size:,} of "
                f"{len(values):,} rows. Row {first + 1} has {values[first]!s:.40}, and the model gives "
                f"{output[first]!s:.40}. Nothing was signed."
            )
        )
    return "scores" if scores is not None and _decides_otherwise(scored, scores, record) else found


def _decides_otherwise(scored: Scored, scores: pl.Series, record: Record) -> bool:
    """Whether the report's threshold gives other decisions than the classes that the model returns."""
    if (threshold := record.data.threshold) is None or record.data.confidence:
        return False
    if record.targets:
        return True
    classes, positive = [label_key(each) for each in record.data.labels], label_key(record.data.positive or "")
    for own in map(_keys, _outputs(scored, record, "predicted", "")):
        if own.is_in(classes).all():
            # Libraries break a tie either way.
            return bool((((own == positive) != (scores > threshold)) & (scores != threshold)).any())
    return False


def _output_columns(record: Record) -> list[tuple[str, str]]:
    """Each with its role, the decisions last."""
    return [(role, name) for role in _OUTPUTS for name in record.data.columns.get(role, ())]


def _run(
    job: Job, target: Target, model: Path, record: Record, stored: pl.DataFrame, left_out: Collection[str]
) -> Scored:
    roles = {role: names[0] for role, names in record.data.columns.items() if role in NOT_FEATURES}
    options = msgspec.structs.replace(record.settings, **roles)
    if record.targets:
        options = msgspec.structs.replace(options, actual=tuple(record.data.columns["actual"]))
    data = job.table("predict_on")
    frame = _aligned(read_frame(data.table, record.settings), stored, roles.get("id")) if data else stored
    # A model must not be handed the answers that it is checked against.
    frame = frame.drop([name for _, name in _output_columns(record)], strict=False)
    if data is None and "x0" in frame.columns:  # a matrix was stored, perhaps with slices beside it
        frame = frame.select(name for name in frame.columns if re.fullmatch(r"x\d+", name))
    try:
        return run_model(model, frame, options, target, data.file if data else record.data.file, margin=True)
    except InputError as error:
        if data or not (left_out or isinstance(error, MissingInputsError)):
            raise
        fault = f"The stored predictions lack {error.missing}." if isinstance(error, MissingInputsError) else error
        why = (
            f" Not stored, since they may identify people or hold free text: {', '.join(left_out)}." if left_out else ""
        )
        raise InputError(
            one_line(f"{fault}{why} Add --predict-on DATA, with the same rows. Nothing was signed.")
        ) from None


def _aligned(data: pl.DataFrame, stored: pl.DataFrame, key: str | None) -> pl.DataFrame:
    """The rows of the stored predictions: by id if both have one, else by position."""
    if key and key in data.columns and key in stored.columns and data[key].cast(pl.String).is_unique().all():
        places = {name: at for at, name in enumerate(data[key].cast(pl.String))}
        wanted = stored[key].cast(pl.String).to_list()
        if absent := sum(name not in places for name in wanted):
            raise InputError(f"--predict-on lacks {absent:,} of the report's rows, by '{key}'. Give all of them.")
        return data[[places[name] for name in wanted]]
    if data.height != stored.height:
        raise InputError(
            f"--predict-on has {data.height:,} rows, and the predictions {stored.height:,}. "
            "Give the same rows in the same order."
        )
    return data


def _outputs(scored: Scored, record: Record, role: str, name: str) -> Iterator[pl.Series]:
    """What of the model's a column in this role may be. Another class's probability is not among them."""
    predicted, proba, label = scored.outputs["predicted"], scored.outputs.get("proba"), _label(record, name)
    labels = [label_key(str(each)) for each in scored.outputs.get("labels", ())]
    if (
        isinstance(predicted, dict)
        or hasattr(predicted, "columns")
        or (isinstance(predicted, list) and isinstance(predicted[0], dict))
    ):
        predicted = to_frame(predicted, "the model's output")
        if name in predicted.columns:
            yield predicted[name]
        elif role == "predicted":  # one of several outputs, stored under another name
            yield from predicted
    matrix = np.asarray(predicted)
    if matrix.ndim == 1 or matrix.shape[1:] == (1,):
        if role != "proba" or label == record.data.positive:
            yield _series(matrix)
        elif record.task == "binary" and matrix.dtype.kind == "f":
            yield _series(1 - matrix)
    elif matrix.ndim == 2 and matrix.dtype.kind == "f" and proba is None:  # a booster's or a network's probabilities
        proba, labels = matrix, [str(n) for n in range(matrix.shape[1])]
        if role == "predicted" and record.data.labels:
            yield _series(matrix.argmax(axis=1))
    if role == "score" and scored.margin is not None and len(labels) == 2 and np.ndim(scored.margin) == 1:
        yield _series(scored.margin if label_key(label or "") == labels[-1] else -scored.margin)
    if role == "score" and proba is not None and record.data.confidence:
        yield _series(np.max(proba, axis=1))
    elif role in ("score", "proba") and proba is not None and label_key(label or "") in labels:
        yield _series(np.asarray(proba)[:, labels.index(label_key(label or ""))])


def _target_outputs(scored: Scored, record: Record, role: str, name: str) -> Iterator[pl.Series]:
    """Of several targets: the model's column in the same place."""
    outputs, columns = as_keywords(scored.kind, scored.outputs, record.settings), record.data.columns[role]
    # A network's predictions are its scores.
    given: Any = outputs.get(role, outputs.get("proba", outputs.get("predicted")))
    matrix = given.toarray() if hasattr(given, "toarray") else np.asarray(given)
    if matrix.shape[1:] == (len(columns),):
        yield _series(matrix[:, columns.index(name)])


def _label(record: Record, column: str) -> str | None:
    """The class that a column of scores or probabilities speaks for."""
    if column not in record.data.columns.get("proba", ()):
        return record.data.positive
    given = [label for label, name in (record.settings.proba or {}).items() if name == column]
    ending = sorted((label for label in record.data.labels if column.endswith(label)), key=len, reverse=True)
    known = {label_key(label): label for label in record.data.labels}
    return next((known.get(label_key(label), label) for label in (*given, *ending)), None)


def _series(values: Any) -> pl.Series:
    flat = np.ravel(values)
    return pl.Series(flat.astype(str) if flat.dtype == object else flat)


def _differs(stored: pl.Series, output: pl.Series) -> np.ndarray:
    """For each row. A prediction that is missing on one side only differs too."""
    if (stored.dtype.is_float() or output.dtype.is_float()) and stored.dtype.is_numeric() and output.dtype.is_numeric():
        one, other = (each.cast(pl.Float64).to_numpy() for each in (stored, output))
        finite = other[np.isfinite(other)]
        # Between deciles, so that a high level hides no difference and one wild value excuses none.
        spread = np.subtract(*np.quantile(finite, [0.9, 0.1])) if finite.size else 0.0
        rounding = 1e-6 if pl.Float32 in (stored.dtype, output.dtype) else 1e-12
        return ~np.isclose(one, other, rtol=rounding, atol=_TOLERANCE * spread, equal_nan=True)
    return _keys(stored).ne_missing(_keys(output)).to_numpy()


def _keys(labels: pl.Series) -> pl.Series:
    text = labels.cast(pl.String)
    return text.replace({label: label_key(label) for label in text.drop_nulls().unique()})


def _is_cut(decisions: pl.Series, scores: pl.Series, record: Record) -> bool:
    """Whether the positive decisions are just those with the highest scores."""
    if decisions.null_count() or record.data.confidence or not scores.dtype.is_numeric():
        return False
    positive = (_keys(decisions) == label_key(record.data.positive or "")).to_numpy()
    values = scores.to_numpy().astype(float)
    return bool(positive.any() and values[positive].min() > values[~positive].max(initial=-np.inf))
