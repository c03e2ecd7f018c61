"""Predicted against observed, in bands of the prediction, by grade or by feature."""

from typing import Literal

from reporter.record.measure import Measure, Measures, Part

# Those that a gate on bands can bound.
BAND_METRICS = ("oe_ratio", "me", "mae")


class Band(Part, kw_only=True):
    # The grade, the feature's value, or the band's number from 1.
    label: str
    # Of a band of the prediction: it holds what is over the first and up to the second.
    over: float | None = None
    up_to: float | None = None
    rows: int
    # The mean prediction or score.
    predicted: float
    # The positive class's share, or the mean actual.
    observed: Measure
    metrics: Measures = {}
    # Of classes: `observed` over that of all rows, and the share of all positives in this band and the higher ones.
    lift: Measure | None = None
    captured: float | None = None
    # The gap between predicted and observed, as a share of the larger rate of the rarer outcome, or of the band's MAE.
    size: float = 0
    # Two-sided; then with Holm's correction over all bands, those of the features included.
    p_value: float | None = None
    p_adjusted: float | None = None
    # Which way the prediction errs.
    leans: Literal["high", "low"] | None = None
    # The column, in a feature's band.
    feature: str | None = None


class Reversal(Part, kw_only=True):
    """Two bands, of which the one with the higher prediction has the lower outcome."""

    lower: Band
    higher: Band
    # One-sided, with Bonferroni's correction over all pairs.
    p_adjusted: float


class Bands(Part, kw_only=True):
    # The column of grades; without one, the bands hold equal shares of the rows, as far as ties allow.
    grade: str | None = None
    # By rising prediction.
    bands: list[Band]
    # Whether the grades' names, sorted either way, have that order too.
    by_name: bool = True
    # The rows that have no grade.
    ungraded: Band | None = None
    # How often the outcome falls from one band to the next, and the clearest fall between any two.
    falls: int = 0
    reversal: Reversal | None = None
    # Of amounts: by the columns that the prediction varies most with.
    features: dict[str, list[Band]] = {}

    @property
    def own(self) -> list[Band]:
        """Those that share all the rows among them."""
        return [*self.bands, *filter(None, [self.ungraded])]

    @property
    def every(self) -> list[Band]:
        return [*self.own, *(band for bands in self.features.values() for band in bands)]
