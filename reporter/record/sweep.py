"""Every trial of a sweep, of which the comparison holds the best."""

from contextlib import suppress

from reporter.record.measure import Part


class Trial(Part, kw_only=True):
    name: str
    run_id: str | None = None
    # Those of `Sweep.parameters` that it logged.
    parameters: dict[str, str] = {}
    value: float | None = None
    # Of its difference from the best trial, corrected for every pair. None for the best, and where there is no test.
    p_adjusted: float | None = None


class Sweep(Part, kw_only=True):
    metric: str
    # Best first; those without a value last.
    trials: list[Trial]
    # Those that differ between the trials.
    parameters: list[str] = []
    # The number of pairs that the tests are corrected for.
    pairs: int
    # Runs that did not finish, or have no predictions that can be read.
    left_out: int = 0

    def tied(self, max_p: float) -> list[Trial]:
        """Those that the data cannot tell from the best."""
        others = (each for each in self.trials[1:] if each.value is not None)
        return [each for each in others if each.p_adjusted is None or each.p_adjusted >= max_p]


def brief(value: str) -> str:
    """A parameter's value as a name or a table has room for. It is code, and is the same in every language."""
    with suppress(ValueError):
        return value if len(value) <= 6 or value.isdigit() else f"{float(value):.3g}"
    return value if len(value) <= 24 else f"{value[:23]}…"
