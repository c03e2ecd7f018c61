"""How a validation curve ends: past its best, or still improving, and how much of that its own jitter could explain."""

import math

import msgspec
import numpy as np

from reporter.record import Record
from reporter.record.tracked import TrainingCurve, is_score

_FEWEST_POINTS = 10


class CurveShape(msgspec.Struct, kw_only=True):
    """Values are medians of a tenth of the points. Changes are shares of the distance from a perfect value."""

    key: str
    # A score such as AUC, rather than a loss.
    is_score: bool
    keeps_best: bool
    best: float
    best_step: int
    # Where the best is, from 0 at the first median to 1 at the last.
    best_at: float
    last: float
    last_step: int
    # From the best to the end.
    setback: float
    # From a fifth of the points before the end, to the end; and that as a share of the curve's whole range.
    earlier: float
    earlier_step: int
    late_gain: float
    late_share: float
    # The standard deviation of the points around a parabola, in the last two thirds; widened where they are few.
    jitter: float


def validation_shape(record: Record) -> CurveShape | None:
    curves = record.provenance.origins[0].curves if record.provenance.origins else []
    if not curves or (shape := shape_of(curves[0])) is None:
        return None
    assert curves[0].validation

    def is_measured(logged: float | None) -> bool:
        return any(
            math.isclose(each.value, logged or 0, rel_tol=1e-5) for each in record.metrics.values() if each.value
        )

    # Predictions that give the curve's best or last value are from that step, whatever the run says.
    is_last = is_measured(curves[0].validation.values[-1])
    shape.keeps_best = is_measured(curves[0].best) or (shape.keeps_best and not is_last)
    return shape


def shape_of(curve: TrainingCurve) -> CurveShape | None:
    if curve.validation is None or curve.direction is None or len(curve.validation.values) < _FEWEST_POINTS:
        return None
    steps, values = np.array(curve.validation.steps), np.array(curve.validation.values)
    sign, width = 1 if curve.direction == "lower" else -1, max(3, len(values) // 10 | 1)
    course = np.median(np.lib.stride_tricks.sliding_window_view(values, width), axis=1)
    middles = steps[width // 2 : len(steps) - width // 2]
    best, earlier = int(np.argmin(sign * course)), len(course) - 1 - len(values) // 5
    span = float(np.ptp(course)) or 1
    scale = _room(course[best], values, sign) or span
    late = values[len(values) // 3 :]
    along = np.linspace(-1, 1, len(late))
    residuals = late - np.polyval(np.polyfit(along, late, 2), along)
    gain = sign * float(course[earlier] - course[-1])
    return CurveShape(
        key=curve.validation.key,
        is_score=is_score(curve.metric, curve.direction),
        keeps_best=curve.keeps_best,
        best=float(course[best]),
        best_step=round(middles[best]),
        best_at=float((middles[best] - middles[0]) / np.ptp(middles)),
        last=float(course[-1]),
        last_step=round(steps[-1]),
        setback=sign * float(course[-1] - course[best]) / scale,
        earlier=float(course[earlier]),
        earlier_step=round(middles[earlier]),
        late_gain=gain / scale,
        late_share=gain / span,
        # A parabola follows a few points closely, noise and all.
        jitter=float(np.std(residuals, ddof=3)) * len(late) / (len(late) - 3) / scale,
    )


def _room(best: float, values: np.ndarray, sign: int) -> float:
    """The distance from a perfect value, or 0 where the curve does not show which that is."""
    if sign > 0:
        return float(best) if values.min() >= 0 else 0
    return next((float(top - best) for top in (0, 1, 100) if values.max() <= top), 0)
