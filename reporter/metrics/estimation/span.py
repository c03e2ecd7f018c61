"""How much of the calendar a forecast's rows and history have seen."""

from msgspec import Struct

from reporter.dataset import Floats
from reporter.record.data_summary import DataSummary

_YEAR = 365 * 86_400


class Span(Struct, frozen=True):
    # The share of a year that the test period leaves out.
    untested: float = 0
    # With a history: 1 where the two together miss the opposite season, falling to 0 as they come to fill a year.
    unseen: float = 0
    # The steps that the two hold together.
    steps: float | None = None

    @classmethod
    def of(cls, reading: DataSummary, times: Floats | None) -> "Span":
        """`times` are the distinct ones, in order."""
        if (
            reading.task != "forecast"
            or reading.time_kind not in ("date", "datetime")
            or times is None
            or len(times) < 2
        ):
            return cls()
        step = float(times[-1] - times[0]) / (len(times) - 1)
        untested = _left_out(step * len(times))
        if reading.history_start is None:
            return cls(untested)
        known = float(times[-1] - min(reading.history_start, times[0])) + step
        return cls(untested, min(2 * _left_out(known), 1), known / step)


def _left_out(seconds: float) -> float:
    # To the nearest week or so, since 52 weeks or 12 months are a year.
    share = 1 - seconds / _YEAR
    return share if share > 0.02 else 0
