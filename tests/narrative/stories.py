"""Small tables that between them reach every rule and every sentence."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from reporter.config import Config
from reporter.options import Options
from reporter.pipeline import make_record
from reporter.record.provenance import Origin
from reporter.source import Source


@dataclass
class Story:
    table: dict
    # Codes that must be found, each as "code" or "code:severity".
    finds: str = ""
    options: dict = field(default_factory=dict)
    history: dict | None = None
    champion: dict | None = None
    sections: dict = field(default_factory=dict)
    origin: dict = field(default_factory=dict)
    actuals: dict | None = None
    reference: dict | None = None

    def record(self, config=None):
        options = Options.of(self.options)
        sources = [Source(self.table, Origin(name="new", **self.origin))]
        if self.champion:
            sources.insert(0, Source(self.table | self.champion, Origin(name="old")))
        kind = "comparison" if len(options.predicted or options.score or ()) > 1 else "report"
        history = self.history and Source(self.history, Origin(name="history"))
        actuals = self.actuals and Source(self.actuals, Origin(name="actuals"))
        reference = self.reference and Source(self.table | self.reference, Origin(name="before"))
        config = config or Config(sections=self.sections)
        return make_record(kind, sources, options, config, history=history, actuals=actuals, reference=reference)


N = 600
_random = np.random.default_rng(0)
X, E, F, G = _random.normal(size=(4, N))
U = _random.random(N)
AT = np.arange(N)
MEAN = 100 + 20 * X
Y = MEAN + 5 * E
REGION = np.resize(["north", "south", "east", "west", "centre", "coast", "hills", "isles"], N)
SKEW = _random.exponential(10, N)
CHANCE = 1 / (1 + np.exp(-2 * X))
LABEL = (U < CHANCE).astype(int)
RARE_CHANCE = 1 / (1 + np.exp(3 - X))
RARE = (U < RARE_CHANCE).astype(int)
ANIMAL = np.resize(["cat", "dog", "fox"], N)
COIN = (G > 0).astype(int)


def numbers(actual, predicted, finds="", columns=None, **options):
    table = {"y_true": actual, "y_pred": predicted, **(columns or {})}
    return Story(table, finds, {"task": "regression", "unit": "kg"} | options)


def labels(actual, predicted, finds="", columns=None, **options):
    return Story({"y_true": actual, "y_pred": predicted, **(columns or {})}, finds, options)


def scores(actual, score, finds="", columns=None, **options):
    return Story({"y_true": actual, "score": score, **(columns or {})}, finds, {"score": "score"} | options)


def models(actual, finds, by="predicted", columns=None, options=None, **predictions):
    return Story({"y_true": actual, **predictions, **(columns or {})}, finds, {by: list(predictions)} | (options or {}))


def forecast(error, finds, series=20, level=None):
    """Weekly series with a history; `error` is the forecast's, in units of the noise."""
    steps = N // series
    time, name = np.tile(np.arange(2 * steps), series), np.repeat(np.arange(series), 2 * steps)
    size = np.ones(2 * N) if level is None else np.repeat(level, 2 * steps)
    actual = size * (100 + 30 * np.sin(time * 2 * np.pi / 7) + np.concatenate([E, F]))
    table, late = {"unique_id": name, "ds": time, "y_true": actual}, time >= steps
    tested = {key: values[late] for key, values in table.items()} | {"y_pred": actual[late] + size[late] * error}
    history = {key: values[~late] for key, values in table.items()}
    return Story(tested, finds, {"season": 7, "horizon": "all", "series": "unique_id", "time": "ds"}, history)


def with_(story, **changes):
    return Story(**vars(story) | changes)


def gated(story, *gates):
    return with_(story, sections={"gate": list(gates)})


def against(old, new=MEAN, finds="", **more):
    return with_(numbers(Y, new, finds, **more), champion={"y_pred": old})


def sharpened(factor, shift=0):
    return 1 / (1 + np.exp(-2 * factor * X - shift))


SOUND = numbers(Y, MEAN)
BIASED = numbers(Y, MEAN + 3, "bias:warning")
SPIKED = Y + 400 * (AT == 7)
_THREE = np.exp(2 * (np.column_stack([E, F, G]) + 2 * np.eye(3)[AT % 3]))
_THREE /= _THREE.sum(axis=1, keepdims=True)
_CYCLE = 100 + 30 * np.sin(AT * 2 * np.pi / 7) + E
_WALK = 100 + np.cumsum(E + 0.2)

STORIES = {
    "sound": SOUND,
    "exact": numbers(Y, Y, "too-good:warning"),
    "one row": numbers([1000], [10], "small-sample:warning"),
    "five houses": numbers([200, 300, 250, 500, 300], [210, 290, 260, 500, 600], "heavy-tail worse-than-mean"),
    "fifty rows": numbers(Y[:50], MEAN[:50], "small-sample:caution too-many-features", features=40),
    "flat actuals": numbers(np.zeros(N), E, "mape-unstable"),
    "biased": BIASED,
    "aims at the median": numbers(
        MEAN + SKEW, MEAN + np.median(SKEW), "bias:caution loss-metric-mismatch", loss="mae", primary="rmse"
    ),
    "doubled": numbers(Y, 2 * MEAN, "worse-than-mean:critical correlated-but-off"),
    "shifted": numbers(Y, MEAN + 12, "correlated-but-off:warning bias smape-hides-direction"),
    "shifted far": numbers(Y, MEAN + 50, "worse-than-mean correlated-but-off"),
    "timid": numbers(Y, 100 + 8 * X, "correlated-but-off"),
    "shuffled": numbers(Y, MEAN[::-1], "worse-than-mean:critical"),
    "constant": numbers(Y, np.full(N, Y.mean()), "constant-prediction barely-beats-mean"),
    "one spike": numbers(SPIKED, MEAN, "outlier-dominates heavy-tail"),
    "heavy tail": numbers(Y + 80 * np.sign(F) * (AT < 30), MEAN, "heavy-tail"),
    "wide range": numbers(np.exp(1.2 * X) * (1 + E / 10), np.exp(1.2 * X), "heavy-tail:caution"),
    "one giant": numbers(Y + 5000 * (AT == 0) + 15 * F, MEAN + 5000 * (AT == 0), "outlier-flatters-r2"),
    "near zero": numbers(np.where(AT < 5, 0.5, Y), np.where(AT < 5, 5, MEAN), "mape-unstable"),
    "benchmark": numbers(Y, MEAN + 5 * F, "worse-than-benchmark benchmark-near-perfect", {"b": MEAN}, benchmark="b"),
    "many small wins": numbers(
        Y, Y + np.where(AT % 10, 1, 20) * np.sign(E), "average-hides-worst", {"b": Y + 2}, benchmark="b"
    ),
    "some perfect rows": numbers(
        Y, Y + np.where(AT % 5, 3, 1e-6) * np.sign(E), "gmrae-flatters", {"b": Y + 4}, benchmark="b"
    ),
    "narrow bounds": numbers(
        Y, MEAN, "interval-miscovers", {"lo": MEAN - 3, "hi": MEAN + 3}, quantile={"0.1": "lo", "0.9": "hi"}
    ),
    "one quantile": numbers(Y, MEAN, "reading-intervals", {"q": MEAN + 6}, quantile={"0.9": "q"}),
    "gaps": numbers(np.where(AT < 60, np.nan, Y), np.where(AT == 99, np.nan, MEAN), "rows-left-out:warning"),
    "each case twice": numbers(np.tile(Y, 2), np.tile(MEAN, 2), "repeated-rows:caution", {"id": np.tile(AT, 2)}),
    "zero weights": numbers(Y, MEAN, "rows-left-out:caution", {"w": AT % 3}, weight="w"),
    "weak region": numbers(Y, MEAN + 25 * F * (AT % 8 == 0), "weak-slice:warning", {"region": REGION}),
    "drifting": numbers(MEAN + 5 * E * (1 + AT / 150), MEAN, "error-drifts", {"t": AT}, time="t"),
    "overfit": numbers(
        MEAN + 5 * E * np.where(AT % 2, 1, 0.2), MEAN, "overfit", {"s": np.resize(["train", "test"], N)}, split="s"
    ),
    "logged": with_(SOUND, finds="logged-metric-differs:warning", origin={"logged_metrics": {"test_rmse": 3.2}}),
    "training rows": with_(
        SOUND,
        finds="seen-in-training:critical",
        origin={"logged_metrics": {"training_mae": float(abs(Y - MEAN).mean())}},
    ),
    "forecast": forecast(0.8 * G, "reading-scaled reading-benchmark"),
    "poor forecast": forecast(4 * G, "worse-than-naive:critical"),
    "wild forecast": forecast(40 * G, "worse-than-naive worse-than-mean:caution"),
    "poor on one series": forecast(G * np.where(AT < 30, 5, 0.3), "", level=[100] + [1] * 19),
    "one forecast runs high": forecast(0.5 * G + 0.8, "bias:caution", series=1),
    "one forecast far off": forecast(0.5 * G + 12, "correlated-but-off:caution bias", series=1),
    "no history": Story(
        {"y_true": _CYCLE, "y_pred": _CYCLE + 25 * F}, "worse-than-naive:warning", {"task": "forecast"}
    ),
    "horizon unknown": Story(
        {"ds": AT[300:], "y_true": _WALK[300:], "y_pred": _WALK[295:-5]},
        "worse-than-naive:caution",
        history={"ds": AT[:300], "y_true": _WALK[:300]},
    ),
    "loses to the median": numbers(SKEW**2, np.full(N, np.mean(SKEW**2)) + E, "worse-than-constant", primary="mae"),
    "probabilities": scores(LABEL, CHANCE, "reading-probabilities"),
    "plain scores": scores(np.where(LABEL, "ill", "well"), 10 * X, "reading-ranking", positive="ill"),
    "scores of one class": scores(np.ones(N, int), 10 * X, "one-class"),
    "rare event": scores(RARE, RARE_CHANCE, "accuracy-paradox:caution misses-positives"),
    "always no": labels(RARE, 0 * RARE, "accuracy-paradox:critical class-never-predicted misses-positives"),
    "dear shortfalls": numbers(Y, MEAN, "ignores-costs:warning", cost_under=9, cost_over=1),
    "sure and wrong": scores(LABEL, CHANCE * (LABEL.argmax() != AT), "primary-undefined:warning", primary="log_loss"),
    "large ones unpredicted": Story(
        {"id": AT[Y < 130], "y_pred": MEAN[Y < 130]}, "actuals-unpredicted:warning", actuals={"id": AT, "y_true": Y}
    ),
    "lucky threshold": models(
        RARE,
        "lead-from-threshold:warning",
        "score",
        options={"cost_miss": 30, "cost_false_alarm": 1},
        sound=RARE_CHANCE,
        noisy=1 / (1 + np.exp(-X - E)),
    ),
    "dear misses": Story(
        {"y_true": RARE, "y_prob": RARE_CHANCE}, "cheaper-threshold:warning", {"cost_miss": 30, "cost_false_alarm": 1}
    ),
    "too many flags": Story({"y_true": LABEL, "y_prob": CHANCE}, "over-capacity:warning", {"capacity": 0.1}),
    "too many decisions": Story({"y_true": LABEL, "y_pred": CHANCE > 0.5}, "over-capacity", {"capacity": 0.1}),
    "misses": labels(LABEL, (X > 0.8).astype(int), "misses-positives:caution"),
    "alarms": labels(LABEL, (X > -0.6).astype(int), "false-alarms", {"w": U + 0.5}, weight="w"),
    "always yes": labels(LABEL, 0 * LABEL + 1, "near-chance false-alarms"),
    "few positives": labels((AT < 5).astype(int), ((AT < 4) | (AT == 9)).astype(int), "small-sample:warning"),
    "no positives": labels(0 * AT, (AT < 5).astype(int), "one-class", task="binary"),
    "coin": labels(LABEL, COIN * (AT % 50 > 0) | (1 - LABEL) * (AT % 20 == 1), "near-chance"),
    "random scores": scores(LABEL, 10 * G, "near-chance"),
    "faint skill": scores(RARE[:400], 10 * (G + 0.1 * RARE)[:400], "near-chance:warning"),
    "rare and random": scores(RARE, 0.06 + (U * 1e6 % 1) / 100 - RARE / 4000, "accuracy-paradox near-chance"),
    "reversed": scores(RARE, RARE_CHANCE[::-1] * (1 - 0.8 * RARE), "scores-reversed:critical accuracy-paradox"),
    "upside down": scores(LABEL, 1 - CHANCE, "scores-reversed miscalibrated"),
    "over-confident": scores(LABEL, sharpened(4), "miscalibrated"),
    "under-confident": scores(LABEL, sharpened(0.3), "miscalibrated"),
    "too likely": scores(LABEL, sharpened(1, 1.5), "miscalibrated"),
    "zigzag": scores(LABEL, np.clip(CHANCE + 0.2 * np.sign(np.sin(CHANCE * 4 * np.pi)), 0.01, 0.99), "miscalibrated"),
    "unfair": labels(
        LABEL,
        np.select([AT % 8 < 2, AT % 8 < 4], [LABEL | (F > -1), LABEL & (F > 1)], LABEL),
        "weak-slice",
        {"region": REGION},
        slice="region",
    ),
    "hard cases": numbers(MEAN + 5 * E * np.where(AT % 8, 1, 3), MEAN, "weak-slice:caution", {"region": REGION}),
    "three classes": Story(
        {"y_true": ANIMAL} | {f"proba_{name}": _THREE[:, at] for at, name in enumerate(ANIMAL[:3])}, "reading-ranking"
    ),
    "confused": labels(ANIMAL, np.where((ANIMAL == "fox") & (U < 0.7), "dog", ANIMAL), "confused-pair:warning"),
    "no fox": labels(ANIMAL, np.where(ANIMAL == "fox", "wolf", ANIMAL), "class-never-predicted:warning"),
    "random animals": labels(ANIMAL, np.roll(ANIMAL, 1), "near-chance confused-pair"),
    "many classes": labels(
        [f"c{each % 100}" for each in AT], [f"c{each % 100 % 80}" for each in AT], "class-never-predicted:caution"
    ),
    "passes": gated(SOUND, {"metric": "mae", "max": 10}),
    "passes with a concern": gated(BIASED, {"metric": "mae", "max": 10}, {"metric": "r2", "min": 0}),
    "fails": gated(SOUND, {"metric": "mae", "max": 1}, {"metric": "r2", "min": 0}),
    "too close to call": gated(SOUND, {"metric": "mae", "max": float(abs(Y - MEAN).mean()) + 0.01}),
    "gate without a metric": gated(SOUND, {"metric": "mase", "max": 1}),
    "beats the champion": against(MEAN + 5 * F),
    "loses to the champion": against(MEAN, MEAN + 5 * F, "worse-than-champion worse-slice", columns={"half": AT % 2}),
    "ties with the champion": against(MEAN + F, MEAN + G, "no-real-difference"),
    "a hair better than the champion": against(Y + 1.002 * (MEAN - Y), finds="no-real-difference"),
    "is the champion": against(MEAN, finds="identical-predictions"),
    "champion on four rows": with_(numbers(Y[:4], MEAN[:4], "no-real-difference"), champion={"y_pred": MEAN[:4] + 1}),
    "champion without the metric": against(MEAN + F, primary="huber"),
    "bands": scores(np.where(X < -0.8, U < 0.6, LABEL), CHANCE, "bands-off bands-out-of-order", bands=5),
    "one group flagged less": scores(LABEL, CHANCE / (1 + AT % 2), "disparity", {"sex": AT % 2}, protected="sex"),
    "worse than before": with_(
        numbers(Y, MEAN + 9 * F, "worse-than-reference input-shift", {"age": 50 + 10 * G}),
        reference={"y_pred": MEAN, "age": 40 + 10 * G},
    ),
    "windows that overlap": Story(
        {"unique_id": AT % 10, "ds": AT // 10, "y": Y, "yhat": MEAN},
        "partial-overlap",
        champion={"unique_id": AT[200:] % 10, "ds": AT[200:] // 10, "y": Y[200:], "yhat": (MEAN + 5 * F)[200:]},
    ),
    "levels": Story(
        {"store": AT % 2, "item": AT // 2 % 5, "t": AT // 10, "y": Y, "yhat": MEAN},
        "reading-levels",
        {"series": ["store", "item"], "time": "t"},
    ),
    "clear winner": models(Y, "", a=MEAN + 9 * F, b=MEAN, c=MEAN + 6 * G),
    "two equal": models(Y, "no-real-difference", a=MEAN + F, b=MEAN + G, c=MEAN + 9 * G, d=MEAN - F),
    "a hair better": models(Y, "no-real-difference", a=Y + 1.002 * (MEAN - Y), b=MEAN),
    "four rows": models(Y[:4], "no-real-difference", a=MEAN[:4], b=MEAN[:4] + 1),
    "twins": models(Y, "identical-predictions", a=MEAN, b=MEAN),
    "no metric": models(Y, "", options={"primary": "huber"}, a=MEAN, b=MEAN + 1),
    "average or tail": models(
        Y, "lower-average-heavier-tail", steady=Y + 5 * np.sign(E), sharp=Y + np.where(AT % 20, 1, 40) * np.sign(E)
    ),
    "worse in one region": models(
        Y, "worse-slice", columns={"region": REGION}, a=MEAN, b=Y + (MEAN - Y) * np.where(AT % 8, 0.5, 2)
    ),
    "recall or precision": models(LABEL, "trade-off", strict=(X > 0.9).astype(int), even=(X > 0).astype(int)),
    "both useless": models(Y, "best-lacks-skill", a=MEAN[::-1], b=MEAN[::-1] + 20),
    "both guess": models(LABEL, "best-lacks-skill", by="score", a=5 * G, b=5 * F),
    "both lose to naive": models(
        _CYCLE, "best-lacks-skill", options={"task": "forecast", "horizon": 1}, a=_CYCLE + 25 * F, b=_CYCLE + 39 * G
    ),
}


@cache
def told(name):
    """The story's record, which tests must not change."""
    return STORIES[name].record()


def finding(record, code):
    return next((each for each in record.findings if each.code == code), None)
