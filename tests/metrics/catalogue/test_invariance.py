"""Properties that hold for the whole catalogue at once."""

import math

import msgspec
import numpy as np
import pytest
from arrays import Arrays, binary, multiclass, regression, values
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reporter.dataset import Prediction
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.estimation import evaluator

EXAMPLES = pytest.mark.parametrize("example", [regression, binary, multiclass])
SEEDS = st.integers(0, 10_000)
FEW = settings(max_examples=6)


def evaluate(actual, prediction, more, **arrays):
    return Arrays(actual, prediction, **more, **arrays).evaluate(features=3, huber_delta=2)


def changed(example, change):
    """The example with `change` applied to each of its columns."""
    actual, p, more = example

    def apply(column):
        return change(column) if isinstance(column, np.ndarray) else column

    quantiles = {level: change(column) for level, column in p.quantiles.items()}
    prediction = Prediction(apply(p.predicted), apply(p.score), apply(p.proba), quantiles)
    return change(actual), prediction, {name: apply(column) for name, column in more.items()}


def same(expected, rel=1e-9, abs=1e-12):
    if isinstance(expected, dict):
        return {key: same(value, rel, abs) for key, value in expected.items()}
    return pytest.approx(expected, rel=rel, abs=abs) if isinstance(expected, float) else expected


@EXAMPLES
@FEW
@given(seed=SEEDS)
def test_row_order(example, seed):
    order = np.random.default_rng(seed).permutation(300)
    shuffled = changed(example(seed), lambda column: column[..., order])
    assert values(evaluate(*shuffled).metrics) == same(values(evaluate(*example(seed)).metrics))


def leaves(tree, path=()):
    if isinstance(tree, dict | list | tuple):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(branch, (*path, key))
    else:
        yield path, tree


@EXAMPLES
@pytest.mark.parametrize("batch", [97, 1000])
def test_batch_size_changes_nothing_in_the_record(example, batch):
    groups = {"g": np.random.default_rng(0).integers(3, size=1500)}
    whole, parts = (
        dict(leaves(msgspec.to_builtins(evaluate(*example(1, 1500), groups=groups, batch=size))))
        for size in (None, batch)
    )
    assert parts == same(whole, rel=1e-5)


@EXAMPLES
@FEW
@given(seed=SEEDS)
def test_whole_weights_are_repeats(example, seed):
    repeats = np.random.default_rng(seed).integers(1, 4, 300)
    repeated = changed(example(seed), lambda column: np.repeat(column, repeats, axis=-1))
    weighted = evaluate(*example(seed), weight=repeats.astype(float))
    assert values(weighted.metrics) == same(values(evaluate(*repeated).metrics))


@FEW
@given(seed=SEEDS, order=st.permutations(range(4)))
def test_relabelled_classes(seed, order):
    actual, prediction, more = multiclass(seed)
    new = np.array(order)
    relabelled = Prediction(new[prediction.predicted], proba=prediction.proba[np.argsort(new)])
    before = evaluate(actual, prediction, more)
    after = evaluate(new[actual], relabelled, {"labels": [more["labels"][old] for old in np.argsort(new)]})
    assert values(after.metrics) == same(values(before.metrics))
    for label, group in before.classes.items():
        assert values(after.classes[label].metrics) == same(values(group.metrics))


@pytest.mark.parametrize("factor", [1e-9, 0.37, 1e12])
def test_change_of_unit(factor):
    before = evaluate(*regression(2)).metrics
    actual, prediction, more = changed(regression(2), lambda column: column * factor)
    after = Arrays(actual, prediction, **more).evaluate(features=3, huber_delta=2 * factor).metrics
    for key, measure in before.items():
        if measure.value is not None and key != "rmsle":
            power = {"value": 1, "squared": 2}.get(CATALOGUE[key].unit, 0)
            scale = factor ** {"poisson_deviance": 1, "tweedie_deviance": 0.5}.get(key, power)
            assert after[key].value == same(measure.value * scale, abs=0), key
            if measure.low is not None:
                assert after[key].low == pytest.approx(measure.low * scale, rel=1e-4, abs=0), key


def test_actuals_near_1e10():
    # Multiples of 1/1024 stay exact when moved that far.
    near_zero = changed(regression(3), lambda column: np.round(column * 1024) / 1024 + 1 / 2048 * (column > 20))
    before, after = (evaluate(*changed(near_zero, lambda column, by=by: column + by)).metrics for by in (0, 1e10))
    for key, metric in CATALOGUE.items():
        if metric.layer in ("size", "variance", "benchmark", "intervals") and key != "theil_u1":
            assert after[key].value == same(before[key].value, rel=1e-7), key


@EXAMPLES
@pytest.mark.parametrize("weighted", [False, True])
def test_binned_ranks_are_within_their_stated_bound(example, weighted, monkeypatch):
    rows = 20_000
    data = example(4, rows, 12) if example is binary else example(4, rows)
    arrays = {"batch": 7000, **({"weight": np.random.default_rng(0).random(rows) + 0.5} if weighted else {})}
    exact = evaluate(*data, **arrays)
    monkeypatch.setattr(evaluator, "EXACT_ROWS", 1000)
    monkeypatch.setattr("reporter.metrics.estimation.first_pass.SAMPLE_ROWS", 2000)
    binned = evaluate(*data, **arrays)
    assert exact.uncertainty.exact_ranks
    assert not binned.uncertainty.exact_ranks
    assert any(measure.error_bound for measure in binned.metrics.values())
    for key, measure in exact.metrics.items():
        bound = binned.metrics[key].error_bound or 0
        assert binned.metrics[key].value == same(measure.value, abs=bound), key


def assert_sound(evaluation):
    assert all(math.isfinite(leaf) for _, leaf in leaves(msgspec.to_builtins(evaluation)) if isinstance(leaf, float))
    tables = [evaluation.metrics, *(group.metrics for group in evaluation.classes.values())]
    tables += [group.metrics for groups in evaluation.slices.values() for group in groups.values()]
    tables += [*evaluation.differences.values()]
    for key, measure in (entry for table in tables for entry in table.items()):
        if measure.value is None:
            assert measure.cause in (*evaluation.glossary[key].undefined, "not-finite"), key
        elif measure.low is not None:
            assert measure.low <= measure.value <= measure.high, key
    msgspec.json.decode(msgspec.json.encode(evaluation), type=type(evaluation))


AWKWARD = st.sampled_from([0.0, 1.0, -1.0, 0.1, 3.0, 1e-9, 1e12, -1e60, 1e-60])


@given(
    st.lists(st.tuples(AWKWARD, AWKWARD, AWKWARD, AWKWARD, st.integers(0, 1)), min_size=1, max_size=30), st.booleans()
)
@example([(0.0, 0.0, 0.0, 0.0, 0)] * 8 + [(0, 0, -1e60, 0, 1), (1, 0, 1, 0, 1), (-1e60, 0, -1e60, 0, 0)], True)
@settings(max_examples=120)
def test_any_numbers_give_a_sound_record(rows, timed):
    actual, champion, predicted, benchmark, group = (np.array(column) for column in zip(*rows, strict=True))
    more = {"benchmark": benchmark, **({"time": np.arange(len(rows), dtype=float)} if timed else {})}
    data = Arrays(actual, Prediction(champion), Prediction(predicted), groups={"g": group}, **more)
    assert_sound(data.evaluate(features=2))


SCORES = st.sampled_from([0.0, 1.0, 0.5, 0.2, 0.9])


@given(
    st.lists(st.tuples(st.integers(0, 1), SCORES, SCORES, st.sampled_from([1, 0.3])), min_size=1, max_size=30),
    st.sampled_from(["1", None]),
    st.booleans(),
)
@settings(max_examples=120)
def test_any_scores_give_a_sound_record(rows, positive, timed):
    actual, *scores, weight = (np.array(column) for column in zip(*rows, strict=True))
    predictions = [Prediction((score >= 0.5).astype(int), score) for score in scores]
    more = {"weight": weight.astype(float), **({"time": np.arange(len(rows), dtype=float)} if timed else {})}
    groups = {"g": np.arange(len(rows)) % 2}
    assert_sound(Arrays(actual, *predictions, labels="01", positive=positive, groups=groups, **more).evaluate())
