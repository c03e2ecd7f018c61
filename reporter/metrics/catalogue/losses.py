"""Training losses under the names that libraries give them, and the metrics that follow each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

_LOSS_PARAMETERS = ("loss", "lossfunction", "lossfn", "lossname", "objective", "criterion", "family", "distribution")
_POWER_PARAMETERS = ("tweedievariancepower", "variancepower", "power")


class Loss(Struct, frozen=True):
    # Matches a name in lower case, with only its letters and digits.
    pattern: str
    # The first of these that a report has is its primary metric.
    metrics: tuple[str, ...]
    aims_at: Literal["mean", "median"] | None = None
    # Nearly every classifier is fitted by log loss, often with class weights, so a run that says so states no aim.
    telling: bool = True


_SQUARED = ("rmsse", "rmse")
_TWEEDIE = Loss("tweedie(variancepower)?\\d*", ("tweedie_deviance", *_SQUARED), "mean")
_LOSSES = (
    Loss("(friedman)?(r?mse|l2|ls|(root)?(mean)?squared?(error)?)|regression|gaussian", _SQUARED, "mean"),
    Loss("mae|l1|lad|(mean)?absolute(error)?|laplace", ("mase", "mae"), "median"),
    Loss("poisson(nll)?", ("poisson_deviance", *_SQUARED), "mean"),
    Loss("gamma", ("gamma_deviance", *_SQUARED), "mean"),
    _TWEEDIE,
    Loss("r?msle|(root)?(mean)?squaredlog(arithmic)?(error)?", ("rmsle",)),
    Loss("mape|(mean)?absolutepercentage(error)?", ("mape",)),
    Loss("(pseudo)?huber(error)?", ("huber",)),
    Loss("(multi)?quantile(error)?(alpha\\d+)?|pinball", ("pinball",)),
    Loss("(binary|multi|m|categorical)?(log|logistic|crossentropy|bce)", ("log_loss",), telling=False),
    Loss("brier(score)?", ("brier",), telling=False),
)


def find_loss(name: str) -> Loss | None:
    squeezed = _squeezed(name)
    wrapped = (f"(reg|regression|count|nn|mean)?({loss.pattern})(deviance|loss)?" for loss in _LOSSES)
    return next((loss for loss, pattern in zip(_LOSSES, wrapped, strict=True) if re.fullmatch(pattern, squeezed)), None)


def loss_of_runs(runs: Sequence[Mapping[str, str]]) -> str | None:
    """The name of the loss in the runs' parameters, unless it is unknown or they disagree."""
    names = [name for parameters in runs for name in _most_telling(parameters, _LOSS_PARAMETERS)]
    losses = {find_loss(name) for name in names}
    return names[-1] if len(losses) == 1 and (loss := losses.pop()) and loss.telling else None


def tweedie_power(loss: str | None, runs: Sequence[Mapping[str, str]]) -> float | None:
    """The power of a Tweedie loss, from its name (as CatBoost writes it) or the runs' parameters, where they agree."""
    if loss is None or find_loss(loss) is not _TWEEDIE:
        return None
    texts = [loss, *(text for parameters in runs for text in _most_telling(parameters, _POWER_PARAMETERS))]
    powers = {float(number) for text in texts for number in re.findall(r"\b1\.\d+", text)} - {1.0}
    return powers.pop() if len(powers) == 1 else None


def _most_telling(parameters: Mapping[str, str], wanted: Sequence[str]) -> Iterator[str]:
    """The values under the first such name: gradient boosting has a `criterion` too, which merely splits its trees."""
    named = [(_squeezed(re.split(r"__|[./]", key)[-1]), text) for key, text in parameters.items() if text != "None"]
    first = next((name for name in wanted if any(key == name for key, _ in named)), None)
    return (text for key, text in named if key == first)


def _squeezed(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
