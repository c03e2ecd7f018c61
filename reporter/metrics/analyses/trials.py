"""Ranks more models than one comparison holds, and tests each against the best."""

from collections.abc import Callable, Sequence
from math import comb, inf

from reporter.metrics.analyses.comparison import correct
from reporter.record.evaluation import Comparison, Evaluation
from reporter.record.measure import Difference, badness
from reporter.record.sweep import Sweep, Trial

# Compares the named models; by the given metric, if there is one.
Compare = Callable[[Sequence[str], str | None], Evaluation]


def rank_trials(names: Sequence[str], compare: Compare, at_once: int, others: int = 0) -> Sweep:
    """`others` are further models that the best will be compared with."""
    values: dict[str, float | None] = {}
    leads: dict[str, Difference] = {}
    metric, best, waiting = None, names[0], list(names[1:])
    # Each batch meets the best so far. Those that met one who was later overtaken go round once more.
    while waiting:
        batch, waiting = waiting[: at_once - 1], waiting[at_once - 1 :]
        evaluation = compare([best, *batch], metric)
        assert evaluation.comparison
        metric, leader = evaluation.primary, evaluation.comparison.ranking[0]
        if leader != best and leader not in values:
            best, waiting, leads = leader, [*waiting, *leads], {}
        values |= {name: model.metrics[metric].value for name, model in evaluation.models.items()}
        leads |= evaluation.comparison.lead
    pairs, direction = comb(len(names) + others, 2), evaluation.glossary[evaluation.primary].direction
    correct(list(leads.values()), pairs)

    def place(name: str) -> tuple[bool, float]:
        return name != best, inf if (value := values[name]) is None else badness(value, direction)

    trials = [
        Trial(name=name, value=values[name], p_adjusted=leads[name].p_adjusted if name in leads else None)
        for name in sorted(names, key=place)
    ]
    return Sweep(metric=evaluation.primary, trials=trials, pairs=pairs)


def allow_for_trials(comparison: Comparison, sweep: Sweep) -> None:
    """The compared models were picked from all the trials, so any pair of those could have been the one tested."""
    same_best = comparison.ranking[0] == sweep.trials[0].name
    known = {trial.name: trial.p_adjusted for trial in sweep.trials if same_best}
    for name, lead in comparison.lead.items():
        if lead.p_value is not None:
            lead.p_adjusted = known.get(name) or min(1, sweep.pairs * lead.p_value)
