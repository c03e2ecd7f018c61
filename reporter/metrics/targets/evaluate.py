"""From a dataset with several targets to every number in the record."""

from collections.abc import Sequence
from math import comb, inf

from msgspec.structs import asdict, replace

from reporter.dataset import Dataset
from reporter.errors import InputError, suggest
from reporter.metrics.analyses.comparison import correct, identical_models
from reporter.metrics.analyses.skill import SIGNIFICANCE, decide
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core.blocks import MIN_BLOCKS, Blocks
from reporter.metrics.core.intervals import RESAMPLES
from reporter.metrics.core.terms import EvalContext, View
from reporter.metrics.estimation.differences import paired_difference
from reporter.metrics.estimation.first_pass import distinct
from reporter.metrics.estimation.request import InGroup
from reporter.metrics.targets.first_pass import run_first_pass
from reporter.metrics.targets.labels import Labels
from reporter.metrics.targets.outputs import Outputs
from reporter.metrics.targets.scores import is_exact
from reporter.metrics.targets.sums import Measured, Targets
from reporter.options import Options
from reporter.record.evaluation import Baseline, Comparison, Evaluation, Group, ModelResult, Uncertainty
from reporter.record.gates import GateTerms
from reporter.record.measure import Difference, Measure, badness
from reporter.record.skill import Contest, Skill
from reporter.record.targets import ByTarget, Target

# Sums are kept for each group, block and target.
_MOST_CELLS = 50_000
# With fewer rows, a label's difference between two models is too skewed to test.
_ENOUGH_ROWS = 30
# Resamples miss much of what a rare label's ROC-AUC could vary by, so their mean then needs a smaller p-value.
_WITH_RARE_LABELS = 0.005


def evaluate_targets(
    dataset: Dataset, options: Options, terms: type[View], *, comparing: bool, gates: Sequence[GateTerms]
) -> Evaluation:
    """Unless `comparing`, the last model is the subject, and any other its champion."""
    reading, first_pass = dataset.reading, run_first_pass(dataset)
    if empty := [name for name, rows in zip(reading.targets, first_pass.known, strict=True) if not rows]:
        raise InputError(
            f"No usable row has an actual for '{empty[0]}'. Name the others with --actual and --predicted, in pairs."
        )
    # As with classes, many targets get fewer blocks.
    blocks = Blocks.choose(replace(reading, labels=reading.targets), distinct(first_pass.time), None)
    context = EvalContext(reading, terms, blocks, whole_weights=not first_pass.fractional_weights)
    targets: Targets = (Labels if terms.classifies else Outputs)(dataset, context, first_pass)
    _refuse_mixed_units(options, gates)
    models = targets.measure()
    primary = _primary(options, targets, models)
    names = [model.name for model in dataset.models]
    ranking = sorted(range(len(models)), key=lambda at: _badness(models[at].whole.measures[primary], primary))
    subject = ranking[0] if comparing else len(models) - 1
    own, infos = models[subject], {metric.key: metric.info for metric in targets.metrics}
    skills = [_skill(each, primary, targets) for each in models]
    evaluation = Evaluation(
        primary=primary,
        primary_from="option" if options.primary else "default",
        skill=skills[subject],
        metrics={} if comparing else own.whole.measures,
        glossary={key: infos[key] for key in CATALOGUE if key in infos},
        uncertainty=Uncertainty(
            resampled=blocks.resampled,
            blocks=int(own.whole.occupied.sum()),
            resamples=RESAMPLES,
            exact_ranks=is_exact(dataset),
            period_only=blocks.period_only or all(each.whole.wandering for each in models),
        ),
        baseline=Baseline(
            kind=targets.baseline,
            metrics={key: Measure(value=each.measures[key].value) for key, (_, each) in own.alternatives.items()},
        ),
        by_target=ByTarget(metric=targets.by_target),
        slices={} if comparing else _slices(dataset, targets, subject),
    )
    each = [
        Target(rows=rows, gaps=reading.rows - int(known), metrics=result.measures, skill=contest)
        for rows, known, result, contest in zip(own.rows, first_pass.known, own.each, _contests(own), strict=True)
    ]
    if len(models) > 1:
        rival = 0 if subject else next(at for at in ranking if at != subject)
        evaluation.by_target = ByTarget(metric=targets.by_target, model=names[subject], rival=names[rival])
        _compare_targets(each, own, models[rival], targets.by_target)
        evaluation.models = {
            name: ModelResult(metrics=model.whole.measures, skill=replace(skill, contests=[]))
            for name, model, skill in zip(names, models, skills, strict=True)
        }
        evaluation.differences = _differences(names, models, shared_unit=bool(options.unit))
        best, *others = ranking
        lead = {names[at]: paired_difference(models[best].whole, models[at].whole, primary) for at in others}
        # The best was chosen by looking at the data, so any pair could have been the one tested.
        correct(list(lead.values()), comb(len(names), 2))
        evaluation.comparison = Comparison(
            reference=names[0],
            challenger=None if comparing else names[subject],
            ranking=[names[at] for at in ranking],
            lead=lead,
            identical=identical_models(dataset),
        )
    named = zip(reading.targets, each, strict=True)
    evaluation.targets = dict(sorted(named, key=lambda pair: _weakness(pair[1], targets.by_target)))
    return evaluation


def _has_unit(key: str | None) -> bool:
    return key in CATALOGUE and CATALOGUE[key].unit in ("value", "squared")


def _refuse_mixed_units(options: Options, gates: Sequence[GateTerms]) -> None:
    of_averages = (gate.metric for gate in gates if gate.target is None and gate.kind != "targets")
    for key in filter(_has_unit, () if options.unit else ((options.primary or "").lower(), *of_averages)):
        raise InputError(
            f"An average of the targets' {key} means nothing unless they share a unit. If they do, give --unit. "
            'Otherwise use r2, or write a gate for each with target = "NAME".'
        )


def _primary(options: Options, targets: Targets, models: Sequence[Measured]) -> str:
    if options.primary is None:
        return targets.primary
    keys = [
        key
        for key in models[0].whole.estimates
        if all(each.whole.measures[key].cause != "no-scores" for each in models)
    ]
    if (key := options.primary.lower()) not in keys:
        raise InputError(
            f"--primary '{options.primary}' is not a metric that can judge these targets."
            f"{suggest(key, keys)} Choose from: {', '.join(keys)}."
        )
    return key


def _badness(measure: Measure, key: str) -> float:
    return inf if measure.value is None else badness(measure.value, CATALOGUE[key].direction)


def _weakness(target: Target, key: str) -> tuple[float, int]:
    """Among equals the larger is first, and one that these rows cannot judge is last."""
    return inf if target.skill.value is None else -_badness(target.metrics[key], key), -target.rows


def _skill(model: Measured, primary: str, targets: Targets) -> Skill:
    """By the primary metric where a simple alternative has it and it can be tested, else by the default."""
    testable = primary in model.alternatives and model.whole.estimates[primary].influence is not None
    key = primary if testable else targets.primary
    (kind, theirs), value = model.alternatives[key], model.whole.measures[key].value
    if value is None or (kind == "fixed-labels" and not any(model.rows)):
        return Skill(outcome="unknown", baseline=None, metric=key, doubt="undefined")
    difference = paired_difference(model.whole, theirs, key)
    contest = Contest(
        outcome="unknown",
        baseline=kind,
        rows=model.whole.summary.rows,
        value=value,
        baseline_value=theirs.measures[key].value,
        p_value=difference.p_value,
    )
    significant = True if difference.cause == "no-variation" else None
    if difference.p_value is not None:
        has_rare = kind == "guessing" and any(0 < rows < MIN_BLOCKS for rows in model.rows)
        significant = difference.p_value < (_WITH_RARE_LABELS if has_rare else SIGNIFICANCE)
    decide(contest, CATALOGUE[key].info, significant)
    return Skill(
        **asdict(contest),
        metric=key,
        doubt="too-few-rows" if contest.outcome == "unknown" else None,
        contests=[contest],
    )


def _contests(model: Measured) -> list[Contest]:
    """With Holm's correction, so that seldom is even one useless target among many said to have skill."""
    trials = list(model.trials())
    tests = [Difference(value=each.contest.gain, p_value=each.contest.p_value) for each in trials]
    correct(tests, sum(each.p_value is not None for each in tests))
    for trial, test in zip(trials, tests, strict=True):
        contest, gain = trial.contest, trial.contest.gain or 0
        contest.p_value = test.p_adjusted
        if test.p_adjusted is not None and test.p_adjusted < SIGNIFICANCE and abs(gain) >= 0.001:
            contest.outcome = "beats" if gain > 0 else "loses"
        elif trial.slight:
            contest.outcome = "ties"
    return [each.contest for each in trials]


def _differences(
    names: Sequence[str], models: Sequence[Measured], *, shared_unit: bool
) -> dict[str, dict[str, Difference]]:
    found: dict[str, dict[str, Difference]] = {name: {} for name in names[1:]}
    for key in models[0].whole.estimates:
        if shared_unit or not _has_unit(key):
            differences = [paired_difference(each.whole, models[0].whole, key) for each in models[1:]]
            correct(differences, len(differences))
            for name, difference in zip(names[1:], differences, strict=True):
                found[name][key] = difference
    return found


def _compare_targets(targets: Sequence[Target], model: Measured, rival: Measured, key: str) -> None:
    rows, differences = model.whole.summary.rows, []
    for target, ours, theirs in zip(targets, model.each, rival.each, strict=True):
        difference = paired_difference(ours, theirs, key)
        if ours.context.classifies and min(target.rows, rows - target.gaps - target.rows) < _ENOUGH_ROWS:
            difference = Difference(value=difference.value, cause="too-few-rows")
        target.rival, target.difference = theirs.measures[key], difference
        differences.append(difference)
    correct(differences, sum(each.p_value is not None for each in differences))


def _slices(dataset: Dataset, targets: Targets, model: int) -> dict[str, dict[str, Group]]:
    groups = [(each.column, code, label) for each in dataset.groupings for code, label in enumerate(each.labels)]
    if not groups:
        return {}
    if len(groups) * len(dataset.reading.targets) > _MOST_CELLS:
        raise InputError(
            f"The groups times the targets are more than {_MOST_CELLS:,}, which is the limit. Name fewer slices."
        )
    found = targets.in_groups(model, [InGroup({column: code}) for column, code, _ in groups])
    slices: dict[str, dict[str, Group]] = {}
    for at, (rows, metrics) in sorted(found.items()):
        slices.setdefault(groups[at][0], {})[groups[at][2]] = Group(rows=rows, metrics=metrics)
    return slices
