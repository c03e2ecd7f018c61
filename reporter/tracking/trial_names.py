"""What tells the trials of a sweep apart: the parameters that differ."""

from collections import Counter
from collections.abc import Mapping, Sequence

from reporter.record.provenance import Origin
from reporter.record.sweep import brief
from reporter.tracking.mlflow_internals import is_made_up

MOST_PARAMETERS = 12
_MOST_IN_NAME = 4


def differing_parameters(runs: Sequence[Mapping[str, str]]) -> list[str]:
    """Those that most runs have come first, and of these the most varied. One logged under two names counts once."""
    columns: dict[tuple[str | None, ...], str] = {}
    for name in sorted({name for run in runs for name in run}, key=lambda name: (len(name), name)):
        values = tuple(run.get(name) for run in runs)
        if len(set(values)) > 1:
            columns.setdefault(values, name)
    ordered = sorted(columns, key=lambda values: (values.count(None), _is_wordy(values), -len(set(values))))
    return [columns[values] for values in ordered[:MOST_PARAMETERS]]


def trial_names(origins: Sequence[Origin]) -> list[str]:
    """A name that someone gave to a run alone is kept. The others take as few parameters as tell them apart."""
    differing = differing_parameters([origin.parameters for origin in origins])
    counts = Counter(origin.name for origin in origins)

    def named(origin: Origin, most: int) -> str:
        if counts[origin.name] == 1 and not is_made_up(origin.name):
            return origin.name
        own = [name for name in differing if name in origin.parameters][:most]
        return ", ".join(f"{_last_part(name)}={brief(origin.parameters[name])}" for name in own) or origin.name

    choices = [[named(origin, most) for origin in origins] for most in range(2, _MOST_IN_NAME + 1)]
    return max(choices, key=lambda names: len(set(names)))


def _last_part(name: str) -> str:
    """A pipeline puts its step's name first."""
    return name.rpartition("__")[2]


def _is_wordy(values: Sequence[str | None]) -> bool:
    """Such as a path, or a pipeline's text of a step, which repeats the other parameters."""
    return any(len(value or "") > 30 for value in values)
