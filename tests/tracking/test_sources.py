"""Every form of SOURCE, and finding the predictions among a run's artifacts."""

import io
import json
import pickle
from pathlib import Path

import mlflow
import numpy as np
import polars as pl
import pytest
from runs import mae, names_in, regression

import reporter
from reporter.tracking import discovery

needs_mlflow_3 = pytest.mark.skipif(mlflow.__version__ < "3", reason="logged models came with MLflow 3")
FRAME = regression()


def is_of(report, frame=FRAME):
    return report.metrics["mae"].value == pytest.approx(mae(frame))


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


@pytest.mark.parametrize(
    "form",
    [" {id} ", "runs:/{id}", "runs:/{id}/", "runs:/{id}/reporter/predictions.parquet", "runs:/{id}/reporter",
     "models:/{name}/1", "models:/{name}@champion", "models:/{name}/latest"],
)  # fmt: skip
def test_each_form_finds_the_run(store, form):
    run, name = store.run(FRAME), f"model {store.experiment}"
    store.version(name, run)
    store.client.set_registered_model_alias(name, "champion", "1")
    report = store.report(form.format(id=run, name=name), no_log=True)
    origin = report.record.provenance.origins[0]
    assert is_of(report)
    assert (origin.run_id, origin.name) == (run, f"{name}/1" if "models" in form else "model")


def test_a_link_names_the_server_and_the_artifact(server):
    run = server.run(files={"a b.csv": FRAME, "other.csv": regression(1)})
    link = f"{server.uri}/#/experiments/{server.experiment}/runs/{run}/artifacts/a%20b.csv?x=1"
    assert is_of(reporter.report(link, format="json"))
    assert names_in() == []


def test_credentials_for_one_server_do_not_follow_a_link_to_another(server, proxy, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.uri)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "for-the-first")
    assert is_of(reporter.evaluate(f"{proxy.uri}/#/experiments/1/runs/{server.run(FRAME)}"))
    assert proxy.requests == []


def test_a_link_to_anything_else_is_not_followed(proxy):
    with pytest.raises(reporter.InputError, match="not the page of a run"):
        reporter.report(f"{proxy.uri}/predictions.csv")
    assert proxy.requests == []


def test_a_copy_of_a_version_leads_to_the_original_run(store):
    run = store.run(FRAME)
    copy = store.version(f"copy-{run}", None, store.version(f"first-{run}", None, f"runs:/{run}/model"))
    assert store.report(copy).record.provenance.origins[0].run_id == run


@needs_mlflow_3
def test_a_logged_model_leads_to_its_run(store, training):
    run = store.run(FRAME)
    model = store.client.create_logged_model(store.experiment, "net", source_run_id=run)
    store.client.log_outputs(run, [mlflow.entities.LoggedModelOutput(model.model_id, 0)])
    for source in (model.model_uri, f"runs:/{run}/net", store.version(f"net-{run}", None, model.model_uri)):
        report = store.report(source)
        assert report.record.provenance.origins[0].model.model_id == model.model_id
        assert reporter.load(source, tracking_uri=store.uri).uri == report.uri


@needs_mlflow_3
def test_a_model_with_no_run_gets_one_for_its_reports(store, training):
    model = store.client.create_logged_model(store.experiment, "net")
    version = store.version(f"net-{model.model_id}", None, model.model_uri)
    with pytest.raises(reporter.InputError, match="--predict-on"):
        store.report(version)
    assert store.client.search_runs([store.experiment]) == []
    FRAME.write_csv("predictions.csv")
    store.client.log_model_artifact(model.model_id, "predictions.csv")
    first, again = store.report(version), store.report(version)
    (home,) = store.client.search_runs([store.experiment])
    assert first.uri == again.uri == f"runs:/{home.info.run_id}/reports/{first.record.id}"


@needs_mlflow_3
def test_predictions_are_not_credited_to_one_of_several_models(store):
    run = store.run(files={"predictions.csv": FRAME})
    models = [store.client.create_logged_model(store.experiment, name, source_run_id=run) for name in ("tree", "net")]
    store.client.log_outputs(run, [mlflow.entities.LoggedModelOutput(model.model_id, 0) for model in models])
    with pytest.raises(reporter.InputError, match=r"logged 2 models \(net, tree\)"):
        store.report(models[0].model_uri)
    assert is_of(store.report(models[0].model_uri, artifact="predictions.csv"))


def test_nor_are_they_where_mlflow_2_logged_the_models(store):
    history = json.dumps([{"artifact_path": name, "flavors": {}} for name in ("tree", "net")])
    run = store.run(FRAME, tags={"mlflow.log-model.history": history})
    with pytest.raises(reporter.InputError, match=r"logged 2 models \(net, tree\)"):
        store.report(store.version(f"net-{run}", run))


@pytest.mark.parametrize(
    "files",
    [
        {"deep/er/out.csv": FRAME},
        {"reports/holdout.parquet": FRAME},
        {"p/part-0.parquet": FRAME[:20], "p/part-1.parquet": FRAME[20:], "p/_SUCCESS": b""},
        {"y_true.npy": npy(FRAME["y_true"]), "y_pred.npy": npy(FRAME["y_pred"]), "X_test.npy": npy(np.ones((60, 2)))},
        {"eval_results_table.json": json.dumps({"columns": ["target", "outputs"], "data": FRAME.rows()}).encode()},
    ],
)
def test_predictions_are_found_among_other_files(store, files):
    others = {
        "metrics.json": b'{"mae": 1.5}',
        "cv_results.csv": b"param_alpha,mean_test_score\n1,0.5\n2,0.6\n",
        "broken.parquet": b"not parquet",
        "model/MLmodel": b"",
        "model/input_example.csv": regression(1),
        "predictions.pkl": pickle.dumps([1]),
    }
    run = store.run(files=files | others)
    assert is_of(store.report(run))
    assert is_of(store.report(run, unit="again"))


def test_models_and_large_unrelated_files_are_not_downloaded(server, proxy, monkeypatch):
    monkeypatch.setattr(discovery, "SMALL_BYTES", 100)
    run = server.run(files={"predictions.csv": FRAME, "train.csv": FRAME, "m/MLmodel": b"", "m/preds.csv": FRAME})
    server.report(run, tracking_uri=proxy.uri, no_log=True)
    assert [each.path.rpartition("/")[2] for each in proxy.requests if "/artifacts/" in each.path] == [
        "predictions.csv"
    ]
    assert not any(each.writes for each in proxy.requests)


def test_several_candidates_are_listed(store):
    run = store.run(files={"test.csv": FRAME, "valid/preds.csv": regression(1)})
    with pytest.raises(reporter.InputError, match=r"artifact='test.csv'\n  artifact='valid/preds.csv'\n.*--artifact"):
        store.report(run)
    assert is_of(store.report(f"runs:/{run}/valid"), regression(1))
    assert is_of(store.report(run, artifact="test.csv"))


def test_history_and_actuals_come_from_runs(store):
    keyed = FRAME.with_row_index("id")
    truth = store.run(files={"labels.csv": keyed.select("id", "y_true").reverse()})
    run = store.run(files={"predictions.csv": keyed.select("id", "y_pred")})
    assert is_of(store.report(run, actuals=f"runs:/{truth}/labels.csv"))
    with pytest.raises(reporter.InputError, match="--history needs a table"):
        store.report(store.run(FRAME), history=run)


@pytest.mark.parametrize(
    ("files", "path", "words"),
    [
        ({}, "", ["no predictions", "log_predictions"]),
        ({"table.csv": b"a,b\n1,2\n"}, "", ["table.csv", "--actual"]),
        ({"predictions.csv": FRAME}, "prediction.csv", ["Did you mean 'predictions.csv'"]),
        ({"predictions.csv": FRAME}, "../x.csv", ["leaves the run"]),
        ({"predictions.csv": FRAME.select("y_pred")}, "", ["--actual"]),
        ({"predictions.csv": b"y_true,y_pred\n"}, "", ["no rows"]),
        ({"predictions.csv": FRAME.write_csv().encode() + b"1.5,oops\n"}, "", ["oops"]),
        ({"predictions.pkl": pickle.dumps([1])}, "predictions.pkl", ["pickle"]),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, store, files, path, words):
    run = store.run(files=files)
    before = store.snapshot(run)
    done = cli("report", f"runs:/{run}/{path}", *store.flags)
    assert done.status == 2
    assert all(word in done.err for word in words), done.err
    assert (store.snapshot(run), names_in()) == (before, [])


@pytest.mark.parametrize("source", ["f" * 32, "models:/absent/1", "models:/absent@a", "models:/absent", "runs:/"])
def test_what_does_not_exist_is_named(cli, store, source):
    done = cli("report", source, *store.flags)
    assert (done.status, source in done.err) == (2, True), done.err


def folds(store, frames, params=lambda n: {"fold": n}):
    parent = store.run()
    for n, frame in enumerate(frames):
        files = {} if frame is None else {"predictions.csv": frame}
        store.run(files=files, name=f"fold {n}", params=params(n), tags={"mlflow.parentRunId": parent})
    return parent


def test_child_runs_are_gathered_as_folds(store):
    report = store.report(folds(store, [FRAME[:20], FRAME[20:45], FRAME[45:]]), child_runs=True)
    assert is_of(report)
    assert report.record.slices["fold"]["fold 1"].metrics["mae"].value == pytest.approx(mae(FRAME[20:45]))


def test_a_missing_fold_is_not_left_out(store):
    with pytest.raises(reporter.InputError, match=r"'fold 1' .* has no predictions"):
        store.report(folds(store, [FRAME[:20], None, FRAME[20:]]), child_runs=True)


def test_tuning_candidates_are_not_pooled_but_stratified_folds_are(store):
    labels = [pl.DataFrame({"y_true": [0] * 10 + [1] * 10, "y_pred": [0] * n + [1] * (20 - n)}) for n in (8, 11)]
    assert store.report(folds(store, labels), child_runs=True).record.data.rows == 40
    for parent in (folds(store, [regression(0), regression(1)]), folds(store, labels, lambda n: {"alpha": n})):
        with pytest.raises(reporter.InputError, match="not folds"):
            store.report(parent, child_runs=True)


def test_predict_on_scores_a_table_with_probabilities(training):
    from sklearn.datasets import load_iris
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss

    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X.round()
    model = LogisticRegression(max_iter=500).fit(X, y)
    with mlflow.start_run() as run:
        signature = mlflow.models.infer_signature(X, y)
        logged = mlflow.sklearn.log_model(model, "model", signature=signature, pip_requirements=[])
    # Whole numbers, in another order, as a spreadsheet would save them.
    X.astype(int).iloc[:, ::-1].assign(species=y).to_csv("test.csv", index=False)
    with pytest.raises(reporter.InputError, match="no predictions"):
        training.report(run.info.run_id)
    for source in (run.info.run_id, training.version(f"iris-{run.info.run_id}", None, logged.model_uri)):
        report = training.report(source, predict_on="test.csv")
        assert report.metrics["log_loss"].value == pytest.approx(log_loss(y, model.predict_proba(X)))
        assert report.record.data.file in training.files(run.info.run_id)
    Path("short.csv").write_text("species\n1\n")
    with pytest.raises(reporter.InputError, match="lacks columns"):
        training.report(run.info.run_id, predict_on="short.csv")
