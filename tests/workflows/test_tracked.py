"""What a report makes of a run's curves, datasets, model files and importances."""

import json

import mlflow
import numpy as np
import pytest
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric
from reviewing import ANA, BEN, SIGNOFF, needs_ssh, write_policy
from runs import regression
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression

import reporter
from reporter.narrative.curve_shape import shape_of
from reporter.record import encode
from reporter.record.tracked import History, TrainingCurve
from reporter.tracking.curve_names import Latest, find_curves
from reporter.tracking.curves import MOST_POINTS

STEPS = np.arange(60)
FALLING = 1 + 3 * np.exp(-STEPS / 5)
TURNING = FALLING + 0.01 * STEPS
SIGNATURE = json.dumps({"inputs": json.dumps([{"name": "age", "type": "long"}]), "outputs": None})
MLMODEL = f"flavors:\n  python_function:\n    python_version: 3.10\n  sklearn: {{}}\nsignature: {SIGNATURE}\n".encode()


def log_curves(store, run, first_time=0, **curves):
    metrics = [Metric(k, value, first_time + n, n) for k, values in curves.items() for n, value in enumerate(values)]
    store.client.log_batch(run, metrics=metrics)


def codes(report):
    return {each.code for each in report.findings} & {"trained-too-long", "stopped-too-early"}


def page(report, folder, lang="en"):
    report.save(folder, format="html", lang=lang)
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ("training-l2 valid_1-l2", ("lower", "training-l2", "valid_1-l2")),
        ("validation_0-logloss validation_1-logloss", ("lower", "validation_0-logloss", "validation_1-logloss")),
        ("validation_1-rmse validation_0-rmse", ("lower", "validation_1-rmse", "validation_0-rmse")),
        ("eval-error eval-logloss", ("lower", None, "eval-logloss")),
        ("eval-auc train-auc", ("higher", "train-auc", "eval-auc")),
        ("accuracy val_accuracy loss val_loss learning_rate", ("lower", "loss", "val_loss")),
        ("train_loss_epoch train_loss_step val_loss epoch", ("lower", "train_loss_epoch", "val_loss")),
        ("loss eval_loss eval_runtime", ("lower", "loss", "eval_loss")),
        ("train/dice_loss val/dice_loss", ("lower", "train/dice_loss", "val/dice_loss")),
        ("val_neg_log_loss", ("higher", None, "val_neg_log_loss")),
        ("train_odd val_odd", (None, "train_odd", "val_odd")),
        ("rmse system/cpu_loss interval_loss", None),
    ],
)
def test_the_names_of_curves(logged, expected):
    curves = find_curves({key: Latest(50, value) for value, key in enumerate(logged.split())})
    assert (curves[0][1:] if curves else None) == expected


@pytest.mark.parametrize(
    ("curves", "parameters", "expected"),
    [
        ({"loss": FALLING, "val_loss": TURNING}, {}, {"trained-too-long"}),
        ({"val_loss": TURNING}, {"restore_best_weights": True}, set()),
        ({"val_loss": TURNING}, {"restore_best_weights": False}, {"trained-too-long"}),
        ({"val_loss": 4 - 0.03 * STEPS}, {}, {"stopped-too-early"}),
        ({"val_loss": 4 - 0.2 * STEPS[:10]}, {}, {"stopped-too-early"}),
        ({"val_error": TURNING / 20 + 0.05}, {}, set()),
        ({"val_auc": 0.6 + 0.004 * STEPS}, {}, {"stopped-too-early"}),
        ({"val_loss": [*(4 - 0.03 * STEPS), np.nan]}, {}, set()),
        ({"val_loss": FALLING + np.random.default_rng(0).normal(0, 0.2, 60)}, {}, set()),
        ({"loss": 4 - 0.03 * STEPS}, {}, set()),
    ],
)
def test_how_training_ended(store, tmp_path, curves, parameters, expected):
    log_curves(store, run := store.run(regression(), params=parameters), **curves)
    report = store.report(run, no_log=True)
    assert codes(report) == expected
    assert "during training" in page(report, tmp_path)


def test_a_model_of_the_best_step_was_not_trained_too_long(store):
    frame = regression()
    log_curves(
        store,
        run := store.run(frame),
        val_mae=TURNING / TURNING.min() * (frame["y_true"] - frame["y_pred"]).abs().mean(),
    )
    assert not codes(store.report(run, no_log=True))


def test_a_model_of_the_last_step_was_trained_too_long_despite_early_stopping(store):
    """As XGBoost's Booster predicts with all its trees."""
    frame = regression()
    run = store.run(frame, params={"early_stopping_rounds": 40})
    log_curves(store, run, val_mae=TURNING / TURNING[-1] * (frame["y_true"] - frame["y_pred"]).abs().mean())
    assert codes(store.report(run, no_log=True)) == {"trained-too-long"}


def test_a_watched_set_of_training_rows_is_no_validation(store):
    log_curves(store, run := store.run(regression()), **{"validation_0-rmse": 4 - 0.03 * STEPS})
    for name, use in (("dataset", "train"), ("validation_0", "eval")):
        dataset = DatasetInput(Dataset(name, "aaaa", "code", "{}"), [InputTag("mlflow.data.context", use)])
        store.client.log_inputs(run, [dataset])
    report = store.report(run, no_log=True)
    (curve,) = report.record.provenance.origins[0].curves
    assert (curve.training.key, curve.validation, codes(report)) == ("validation_0-rmse", None, set())


@pytest.mark.parametrize(("name", "count", "drawn"), [("val_loss", 60, 1), ("val_loss", 10, 0), ("val_rmse", 60, 0)])
def test_a_loss_logged_without_steps_is_a_curve_but_folds_are_not(store, name, count, drawn):
    run = store.run(regression())
    store.client.log_batch(run, metrics=[Metric(name, value, at, 0) for at, value in enumerate(TURNING[:count])])
    curves = store.report(run, no_log=True).record.provenance.origins[0].curves
    assert [curve.validation.values for curve in curves] == [pytest.approx(TURNING)] * drawn


def test_slow_noise_on_a_short_curve_is_seldom_a_setback():
    noise = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(500, 30)))[:, 20:]
    histories = (History(key="loss", steps=list(range(10)), values=list(1 + 0.1 * each)) for each in noise)
    shapes = [shape_of(TrainingCurve(metric="loss", direction="lower", validation=each)) for each in histories]
    assert np.mean([each.setback >= max(0.05, 5 * each.jitter) for each in shapes]) < 0.03


def test_changes_show_where_long_values_differ_and_no_one_s_address(store, tmp_path):
    lake = "abfss://sales@lake.dfs.core.windows.net/a"
    old, new = (
        store.run(
            regression(n),
            params={"steps": f"{'a' * 200}depth={n}{'z' * 200}", "in": "/Users/jo@example.com/a", "lake": lake},
        )
        for n in (3, 4)
    )
    text = page(store.report(new, against=old, no_log=True), tmp_path)
    assert [each in text for each in ("depth=3", "depth=4", lake, "jo@example")] == [True, True, True, False]


def test_several_trainings_in_one_run_give_no_curve(store):
    log_curves(store, run := store.run(regression()), val_loss=TURNING)
    log_curves(store, run, 100, val_loss=2 * FALLING)
    assert not store.report(run, no_log=True).record.provenance.origins[0].curves


@pytest.mark.parametrize("where", ["store", pytest.param("server", marks=pytest.mark.slow)])
def test_a_long_history_is_thinned(request, where):
    store = request.getfixturevalue(where)
    log_curves(store, run := store.run(regression()), val_loss=np.interp(np.linspace(0, 59, 3000), STEPS, TURNING))
    report = store.report(run, no_log=True)
    history = report.record.provenance.origins[0].curves[0].validation
    assert (len(history.values), codes(report)) == (MOST_POINTS, {"trained-too-long"})
    assert history.steps[-1] == 2999
    assert history.values[-1] == pytest.approx(TURNING[-1], rel=0.01)


def test_lightgbm_s_autologging(training, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 3))
    y = x[:, 1] + random.normal(size=600)
    sets = [lightgbm.Dataset(x[:300], y[:300], feature_name=list("abc")), lightgbm.Dataset(x[300:], y[300:])]
    mlflow.lightgbm.autolog(log_models=False, log_datasets=False)
    try:
        with mlflow.start_run():
            stopping = [lightgbm.early_stopping(60, verbose=False)]
            model = lightgbm.train(
                {"learning_rate": 0.3, "verbose": -1, "metric": "l2"}, sets[0], 200, sets, callbacks=stopping
            )
            report = reporter.log_report(y[300:], model.predict(x[300:]), format="json")
    finally:
        mlflow.lightgbm.autolog(disable=True)
    origin, gains = report.record.provenance.origins[0], model.feature_importance("gain")
    (curve,) = origin.curves
    assert (curve.best_step + 1, len(curve.validation.steps)) == (model.best_iteration, model.best_iteration + 60)
    assert (curve.training.key, codes(report)) == ("training-l2", set())
    assert {each.feature: each.value for each in origin.importances.features} == pytest.approx(
        dict(zip("abc", gains / gains.sum(), strict=True))
    )
    assert "Mô hình dựa vào đâu" in page(report, tmp_path, "vi")


def version(store, name, seed, digest, numpy, depth):
    requirements = f"numpy=={numpy}\nScikit_Learn==1.5\nown @ https://me:hunter2@example.com/own.whl\n".encode()
    files = {"model/MLmodel": MLMODEL, "model/requirements.txt": requirements, "model/model.pkl": b"not a pickle"}
    run = store.run(
        regression(seed), files=files, params={"depth": depth, "seed": 1}, tags={"mlflow.source.git.commit": "abc123"}
    )
    source = json.dumps({"url": "https://me:hunter2@example.com/sales.csv?odd=hunter2"})
    dataset = Dataset("sales", digest, "http", source, profile='{"num_rows": 900}')
    store.client.log_inputs(run, [DatasetInput(dataset, [InputTag("mlflow.data.context", "train")])])
    return store.version(name, run)


def test_lineage_and_what_changed_since_the_champion(store, tmp_path):
    name = f"model-{store.experiment}"
    old, new = version(store, name, 0, "aaaa", "1.26", 3), version(store, name, 1, "bbbb", "2.1", 5)
    report = store.report(new, against=old, no_log=True)
    origin = report.record.provenance.origins[0]
    assert (origin.description.flavours, origin.description.inputs) == (["sklearn"], ["age: long"])
    assert origin.description.libraries == {"numpy": "2.1", "python": "3.10", "scikit-learn": "1.5"}
    assert (origin.datasets[0].source, b"hunter2" in encode(report.record)) == ("https://example.com/sales.csv", False)
    section = page(report, tmp_path).partition('<section id="changes"')[2].partition("</section>")[0]
    assert section.count('scope="row"') == 3
    for text in ("depth</th><td>3</td><td>5<", "numpy</th><td>1.26</td><td>2.1<", "digest aaaa", "in the commit."):
        assert text in section


def test_files_of_another_form_cost_no_report(store):
    run = store.run(regression(), files={"model/MLmodel": b"- [", "feature_importance.json": b'{"a": [1]}'})
    origin = store.report(store.version(f"model-{run}", run), no_log=True).record.provenance.origins[0]
    assert (origin.description, origin.importances) == (None, None)


def test_a_plain_run_gains_nothing(store, tmp_path):
    report = store.report(store.run(regression()), no_log=True)
    assert not {each.code for each in report.record.checks} & {"trained-too-long", "stopped-too-early", "best-of-many"}
    assert not any(f'id="{key}"' in page(report, tmp_path) for key in ("training", "reliance", "changes", "sweep"))


def test_a_model_at_hand_gives_its_permutation_importance(training, tmp_path):
    table = regression(rows=300).with_columns(noise=np.random.default_rng(5).normal(size=300)).to_pandas()
    x, y = table[["y_pred", "noise"]].rename(columns={"y_pred": "size"}), table["y_true"]
    model = LinearRegression().fit(x, y)
    with mlflow.start_run() as run:
        mlflow.sklearn.log_model(model, "model", pip_requirements=[], serialization_format="cloudpickle")
        report = reporter.log_report(y, model=model, features=x, format="json")
        assert (
            not reporter.log_report(y, model=model, features=x, format="json", importance_budget=0)
            .record.provenance.origins[0]
            .importances
        )
    origin = report.record.provenance.origins[0]
    assert [(each.feature, each.low > 0) for each in origin.importances.features] == [("size", True), ("noise", False)]
    assert origin.description.flavours == ["sklearn"]
    assert "3,300 predictions" in page(report, tmp_path)
    scored = training.report(run.info.run_id, predict_on=x.assign(target=y), no_log=True)
    assert scored.record.provenance.origins[0].importances == origin.importances


def test_shuffled_rows_are_not_autologged(training):
    x = np.random.default_rng(0).normal(size=(200, 3))
    mlflow.sklearn.autolog(log_models=False)
    try:
        with mlflow.start_run() as run:
            report = reporter.log_report(
                x[:, 0], model=LinearRegression().fit(x[::2], x[::2, 1]), features=x, format="json"
            )
    finally:
        mlflow.sklearn.autolog(disable=True)
    assert report.record.provenance.origins[0].importances.count == 3
    assert len(training.client.get_run(run.info.run_id).inputs.dataset_inputs) <= 2


@needs_ssh
def test_what_is_tracked_later_does_not_void_a_signature(store, tmp_path, keys, monkeypatch):
    monkeypatch.setattr("reporter.render.certificate.certificate", lambda *_: b"")
    source = version(store, name := f"model-{store.experiment}", 0, "aaaa", "2.1", 3)
    log_curves(store, run := store.client.get_model_version(name, "1").run_id, val_loss=TURNING)
    policy = write_policy(tmp_path, keys, f'[[gate]]\nmetric = "mae"\nmax = 3\n{SIGNOFF}')
    where = {"tracking_uri": store.uri, "config": policy}
    assert codes(store.report(source, config=policy, format="html")) == {"trained-too-long"}
    log_curves(store, run, 100, val_loss=2 * FALLING, loss=FALLING)
    store.write(run, "feature_importance.json", b'{"age": 1}')
    store.client.log_inputs(run, [DatasetInput(Dataset("more", "cccc", "code", "{}"))])
    reporter.sign(source, decision="approve", identity=ANA, role="validator", key=keys[ANA], show=len, **where)
    reporter.sign(source, decision="approve", identity=BEN, role="owner", key=keys[BEN], show=len, **where)
    assert reporter.verify(source, **where)
