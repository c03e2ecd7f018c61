"""An approval is of the model, against the real champion. Real models in a real store, changed by ordinary calls."""

import shlex
import shutil
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from reviewing import ANA, needs_ssh, write_policy
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import reporter
from reporter.tracking.model_code import own_modules

pytestmark = needs_ssh
POLICY = f"""
[[gate]]
no_critical_finding = true
[signoff]
allowed_signers = "reviewers"
roles = {{ owner = "{ANA}" }}
"""
needs_mlflow_3 = pytest.mark.skipif(not hasattr(mlflow, "create_external_model"), reason="needs MLflow 3")
BETTER = '[[gate]]\nmetric = "roc_auc"\ndifference = "absolute"\nmin = 0\n'
_random = np.random.default_rng(0)
X = pd.DataFrame(_random.normal(size=(1000, 3)), columns=["a", "b", "c"])
Y = pd.Series((X.a + X.b + _random.logistic(size=1000) * 0.7 > 0).astype(int), name="left")
TRAIN, TEST = slice(0, 600), slice(600, None)


def fitted(model, columns=("a", "b", "c")):
    return model.fit(X[TRAIN][list(columns)], Y[TRAIN])


GOOD, WEAK, DUMMY = fitted(LogisticRegression()), fitted(LogisticRegression(), "a"), fitted(DummyClassifier())


def log_model(model, name="model"):
    return mlflow.sklearn.log_model(model, name, pip_requirements=[], serialization_format="cloudpickle")


def log_outputs(model, rows=TEST, **more):
    inputs = X[rows][model.feature_names_in_]
    given = {"proba": model.predict_proba(inputs), "labels": model.classes_, "features": X[rows]} | more
    reporter.log_predictions(Y[rows], given.pop("predicted", model.predict(inputs)), **given)


class Registry:
    """A registered model, and a policy with one reviewer."""

    def __init__(self, store, key, cli):
        self.client, self.key, self.cli = store.client, key, cli
        self.name = self.client.create_registered_model(f"churn-{uuid.uuid4().hex[:6]}").name
        self.adopt(POLICY)

    def adopt(self, policy):
        write_policy(Path(), {ANA: self.key}, f'format = "json"\n{policy}')

    def train(self, model=GOOD, predicts=None, **more):
        with mlflow.start_run():
            log_outputs(predicts or model, **more)
            return self.register(log_model(model))

    def register(self, logged):
        self.logged, self.run = logged, logged.run_id
        return f"models:/{self.name}/{self.client.create_model_version(self.name, logged.model_uri, self.run).version}"

    def folder(self, version):
        """Where the store keeps the version's files."""
        location = self.client.get_model_version_download_uri(*version.split("/")[1:])
        return Path(mlflow.artifacts.download_artifacts(location))

    def sign(self, version, *more):
        who = ("--as", ANA, "--role", "owner", "--key", self.key)
        return self.cli("sign", version, "--decision", "approve", *who, *more)

    def approve(self, version, *more, **options):
        reporter.report(version, **options)
        succeeds(self.sign(version, *more))
        return version

    def promote(self, version):
        return self.cli("promote", version, "--alias", "champion")

    def crown(self, version):
        self.client.set_registered_model_alias(self.name, "champion", version.rpartition("/")[2])

    def holder(self):
        return str(self.client.get_registered_model(self.name).aliases.get("champion"))


def succeeds(done):
    assert done.status == 0, done.err
    return done


def fails(done, *words, status=1):
    assert done.status == status, done.out + done.err
    for each in words:
        assert each in done.err
    return done


@pytest.fixture
def registry(training, keys, cli, monkeypatch):
    monkeypatch.setattr("reporter.render.certificate.certificate", lambda *_: b"")
    return Registry(training, keys[ANA], cli)


def test_a_model_whose_file_was_replaced_after_sign_off(registry, tmp_path):
    version = registry.approve(registry.train())
    mlflow.sklearn.save_model(DUMMY, tmp_path / "dummy", pip_requirements=[], serialization_format="cloudpickle")
    shutil.copy(tmp_path / "dummy/model.pkl", registry.folder(version))
    assert isinstance(mlflow.sklearn.load_model(version), DummyClassifier)
    fails(registry.promote(version), "model.pkl was changed")


def test_a_file_replaced_between_the_report_and_the_signature(registry):
    version = registry.train()
    reporter.report(version)
    (registry.folder(version) / "model.pkl").write_bytes(b"")
    fails(registry.sign(version), "model.pkl was changed")
    who = ("--as", ANA, "--role", "owner", "--key", registry.key)
    succeeds(registry.cli("sign", version, "--decision", "reject", *who))


def test_a_version_that_has_only_its_runs_report_is_hashed_when_signed(registry):
    version = registry.train()
    reporter.report(registry.run)
    succeeds(registry.sign(version))
    (registry.folder(version) / "extra.py").touch()
    fails(registry.promote(version), "extra.py was added after signing")
    succeeds(registry.cli("verify", registry.run))


def test_a_downloaded_copy_is_verified(registry):
    registry.crown(registry.approve(registry.train()))
    source = f"models:/{registry.name}@champion"
    copy = Path(mlflow.artifacts.download_artifacts(source, dst_path="copy"))
    succeeds(registry.cli("verify", source, "--model-dir", copy, "--out", "good"))
    (copy / "conda.yaml").rename(copy / "sitecustomize.py")
    done = registry.cli("verify", source, "--model-dir", copy, "--out", "bad")
    fails(done, "conda.yaml was removed", "sitecustomize.py was added")
    assert Path("good/model.sha256").exists() and not Path("bad/model.sha256").exists()
    fails(registry.cli("verify", source, "--model-dir", ""), "no folder", status=2)
    fails(registry.cli("verify", registry.run, "--model-dir", copy), "holds no model", status=2)


def test_files_out_of_reach_are_not_passed_over(registry, tmp_path):
    registry.train()
    shutil.copytree(registry.folder(f"models:/{registry.name}/1"), "mounted")
    registry.client.create_model_version(registry.name, str(tmp_path / "mounted"), registry.run)
    version = f"models:/{registry.name}/2"
    reporter.report(version)
    Path("mounted").rename("away")
    fails(registry.sign(version), "cannot be hashed", "--accept-unchecked")
    assert "signed unchecked" in succeeds(registry.sign(version, "--accept-unchecked")).out
    fails(registry.promote(version), "does not exist here")
    succeeds(registry.cli("verify", version, "--model-dir", "away"))
    assert reporter.report(version).record.provenance.origins[0].model_files is None
    fails(registry.sign(version, "--accept-unchecked"), "needs a manifest")


def test_a_source_on_another_server_is_not_asked_for_files(registry, proxy):
    registry.train()
    registry.client.create_model_version(
        registry.name, f"{proxy.uri}/api/2.0/mlflow-artifacts/artifacts/1", registry.run
    )
    assert reporter.report(f"models:/{registry.name}/2").record.provenance.origins[0].model_files is None
    assert proxy.requests == []


def test_a_dummy_registered_with_another_models_predictions(registry):
    version = registry.train(DUMMY, predicts=GOOD)
    reporter.report(version)
    fails(registry.sign(version, "--rescore"), "does not give the report's predictions", "400 of 400 rows")
    assert "NOT checked: The signer did not run the model" in succeeds(registry.sign(version)).out
    registry.adopt(POLICY + "rescore = true")
    fails(registry.promote(version), "did not run the model", "--rescore --key")
    fails(registry.sign(version), "Add --rescore", status=2)
    assert (
        "gave the report’s predictions"
        in succeeds(registry.promote(registry.approve(registry.train(), "--rescore"))).out
    )


CHANCE = GOOD.predict_proba(X[TEST])[:, 1]
ONE_WRONG = np.where(np.arange(400) == 7, 1 - GOOD.predict(X[TEST]), GOOD.predict(X[TEST]))
NO_MATRIX = {"proba": None, "labels": None}


@pytest.mark.parametrize(
    ("logged", "words"),
    [
        (NO_MATRIX | {"score": CHANCE.astype("float32")}, "gave the report’s predictions"),
        (NO_MATRIX | {"score": GOOD.decision_function(X[TEST])}, "gave the report’s predictions"),
        ({"predicted": CHANCE > 0.3}, "gave the report’s scores"),
        ({"threshold": 0.3}, "gave the report’s scores"),
        ({"threshold": 0.5}, "gave the report’s predictions"),
        ({"predicted": ONE_WRONG}, "'predicted' differs in 1 of 400 rows. Row 8"),
        ({"labels": [1, 0], "predicted": CHANCE < 0.5}, "'proba_1' differs"),
        (NO_MATRIX | {"score": CHANCE * 0.999}, "'score' differs"),
    ],
)
def test_rescoring_holds_each_column_to_the_output_of_its_role(registry, logged, words):
    registry.adopt(POLICY.replace("[[gate]]\nno_critical_finding = true", ""))
    reporter.report(version := registry.train(**logged))
    done = registry.sign(version, "--rescore")
    assert (done.status, words in done.out + done.err) == ("differs" in words, True), done.err


def test_rescoring_a_classifier_that_has_no_probabilities(registry):
    model = fitted(RidgeClassifier())
    for score, status in ((model.decision_function(X[TEST]), 0), (CHANCE, 1)):
        with mlflow.start_run():
            reporter.log_predictions(Y[TEST], model.predict(X[TEST]), score=score, features=X[TEST])
            reporter.report(version := registry.register(log_model(model)))
        assert registry.sign(version, "--rescore").status == status


def test_rescoring_a_regression_on_a_stored_matrix(registry):
    matrix, target = X.to_numpy(), 1e6 + X.a + Y
    model = LinearRegression().fit(matrix[TRAIN], target[TRAIN])
    for shift, status in ((0, 0), (0.3 * (target[TEST] - model.predict(matrix[TEST])).to_numpy(), 1)):
        with mlflow.start_run():
            reporter.log_predictions(
                target[TEST], model.predict(matrix[TEST]) + shift, features=matrix[TEST], slice=Y[TEST]
            )
            reporter.report(version := registry.register(log_model(model)))
        assert registry.sign(version, "--rescore").status == status


def test_inputs_that_were_not_stored_are_given_with_predict_on(registry):
    ids = pd.Series(range(400), X[TEST].index, name="case")
    reporter.report(version := registry.train(features=None, id=ids))
    fails(registry.sign(version, "--rescore"), "lack columns that the model needs: a, b, c", "--predict-on", status=2)
    X[TEST][::-1].to_csv("reversed.csv", index=False)
    X[TEST].assign(case=ids)[::-1].to_csv("keyed.csv", index=False)
    fails(registry.sign(version, "--predict-on", "keyed.csv"), "Add --rescore", status=2)
    fails(registry.sign(version, "--rescore", "--predict-on", "reversed.csv"), "does not give")
    succeeds(registry.sign(version, "--rescore", "--predict-on", "keyed.csv"))


def test_an_input_that_was_withheld_as_personal_is_named(registry):
    table = X.assign(email=[f"person{n}@example.org" for n in range(len(X))])
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), LogisticRegression()).fit(table, Y)
    with mlflow.start_run():
        reporter.log_predictions(Y, model.predict(table), features=table)
        reporter.report(version := registry.register(log_model(model)))
    fails(registry.sign(version, "--rescore"), "may identify people or hold free text: email", status=2)
    table.to_csv("all.csv", index=False)
    succeeds(registry.sign(version, "--rescore", "--predict-on", "all.csv"))


def test_no_model_runs_unasked_though_the_settings_name_a_table(registry, monkeypatch):
    registry.crown(registry.train(WEAK))
    X[TEST].assign(left=Y).to_csv("test.csv", index=False)
    registry.adopt(f'predict_on = "test.csv"\nactual = "left"\n{POLICY}')
    reporter.report(version := registry.train(), against=f"models:/{registry.name}@champion")
    with monkeypatch.context() as patched:
        patched.setattr("mlflow.pyfunc.load_model", lambda *_: pytest.fail("a model was loaded"))
        fails(registry.sign(version), "give --rescore")
    succeeds(registry.sign(version, "--rescore"))
    succeeds(registry.promote(version))


@pytest.fixture
def autolog():
    mlflow.sklearn.autolog(log_models=False, silent=True)
    yield
    mlflow.sklearn.autolog(disable=True)


def seen_in_training(report):
    return next(check.outcome for check in report.record.checks if check.code == "seen-in-training")


def test_a_model_evaluated_on_its_training_rows(registry, autolog):
    with mlflow.start_run():
        model = fitted(RandomForestClassifier(10, max_depth=6, random_state=0))
        log_outputs(model, TRAIN)
        version = registry.register(log_model(model))
    assert reporter.report(version).record.gates[0].where == ["seen-in-training"]
    fails(registry.sign(version), "Not every gate passed")
    fails(registry.promote(version))

    # Labels alone; then a test of as many rows; then the same rows, predicted out of fold.
    held_out = cross_val_predict(model, X[TRAIN], Y[TRAIN], cv=2, method="predict_proba")
    for outcome, rows, more in (
        ("fired", TRAIN, NO_MATRIX),
        ("passed", slice(400, None), {}),
        ("passed", TRAIN, {"proba": held_out, "predicted": held_out.argmax(axis=1)}),
    ):
        log_outputs(model, rows, run_id=registry.run, **more)
        assert seen_in_training(reporter.report(version)) == outcome


def test_a_logged_dataset_shows_the_training_rows_too(registry):
    table = X.assign(left=Y)
    with mlflow.start_run():
        mlflow.log_input(mlflow.data.from_pandas(table[:500]), "training")
        version = registry.register(log_model(GOOD))
    assert seen_in_training(reporter.report(version, predict_on=table[:500])) == "fired"
    assert seen_in_training(reporter.report(version, predict_on=table[500:])) == "passed"


def test_a_constant_model_that_scores_alike_on_a_stratified_split_was_not_tested_on_its_training_rows(training):
    run = training.run({"y_true": [0, 1, 1, 1] * 25, "probability": [0.75] * 100})
    training.client.log_metric(run, "training_log_loss", -(np.log(0.25) + 3 * np.log(0.75)) / 4)
    assert seen_in_training(training.report(run)) == "passed"


def test_a_model_compared_with_an_old_weak_version(registry):
    weak, champion = registry.train(WEAK), f"models:/{registry.name}@champion"
    registry.crown(registry.train(fitted(LogisticRegression(), "ac")))
    registry.adopt(BETTER + POLICY)
    version = registry.approve(registry.train(), against=weak)
    fails(registry.promote(version), f"champion is {registry.name}/1, but @champion is on", f"--against {champion}")
    registry.approve(version, "--waive", "roc_auc-difference=No need")
    fails(registry.promote(version), "the report has no champion")
    assert registry.holder() == "2"
    registry.approve(version, against=champion)
    for _ in range(2):
        succeeds(registry.promote(version))
    assert registry.holder() == "3"


def test_only_the_aliass_holder_is_called_current(registry):
    old, holder, version = registry.train(WEAK), registry.train(WEAK), registry.train()
    registry.crown(holder)
    registry.client.set_registered_model_alias(registry.name, "previous", "1")
    for against in (old, f"models:/{registry.name}@previous", holder):
        summary = reporter.report(version, against=against).record.summary
        said = ("current" in str(summary["en"]), "hiện hành" in str(summary["vi"]))
        assert said == (against == holder,) * 2
    registry.client.set_registered_model_alias(registry.name, "production", "1")
    assert "current" not in str(reporter.report(version, against=holder).record.summary["en"])


def test_the_first_version_needs_no_champion(registry):
    registry.adopt(BETTER + POLICY)
    succeeds(registry.promote(registry.approve(registry.train(), "--waive", "roc_auc-difference=The first")))


def test_an_approval_lapses(registry, monkeypatch):
    registry.adopt(POLICY + "valid_days = 60")
    now = datetime.now(UTC)
    version = registry.approve(registry.train(), "--expires", (now + timedelta(10)).date())
    assert "expires after" in succeeds(registry.cli("verify", version)).err
    monkeypatch.setattr("reporter.signoff.expiry.now", lambda: now + timedelta(11))
    renewal = fails(registry.promote(version), "expired").err.partition("To renew it: reporter ")[2].splitlines()[0]
    succeeds(registry.cli(*shlex.split(renewal)[:-1], registry.key))
    assert reporter.verify(version).expires == (now + timedelta(71)).date()


@needs_mlflow_3
def test_ordinary_clean_up_voids_nothing(registry):
    client, production = registry.client, f"models:/{registry.name}-live/1"
    with mlflow.start_run():
        client.delete_logged_model(log_model(WEAK, "checkpoint").model_id)
        log_outputs(GOOD)
        staging = registry.register(log_model(GOOD))
    first = reporter.report(staging)
    client.copy_model_version(staging, f"{registry.name}-live")
    succeeds(registry.sign(production))
    client.delete_model_version(registry.name, "1")
    succeeds(registry.cli("verify", production))
    client.delete_logged_model(registry.logged.model_id)
    succeeds(registry.promote(production))
    succeeds(registry.sign(production, "--rescore"))
    assert reporter.report(production).metrics == first.metrics


def test_a_renamed_model_keeps_its_report_and_champion_but_is_signed_again(registry):
    registry.crown(registry.train(WEAK))
    registry.approve(registry.train(), against=f"models:/{registry.name}@champion")
    registry.client.rename_registered_model(registry.name, f"new-{registry.name}")
    version = f"models:/new-{registry.name}/2"
    fails(registry.promote(version), "A renamed model must be signed again")
    succeeds(registry.sign(version))
    succeeds(registry.promote(version))


def test_a_version_whose_run_is_elsewhere_is_scored_and_approved(registry, tmp_path):
    mlflow.sklearn.save_model(GOOD, tmp_path / "model", pip_requirements=[], serialization_format="cloudpickle")
    registry.client.create_model_version(registry.name, str(tmp_path / "model"), uuid.uuid4().hex)
    version = registry.approve(f"models:/{registry.name}/1", "--rescore", predict_on=X[TEST].assign(left=Y))
    succeeds(registry.promote(version))


def test_later_predictions_and_reports_on_the_run_void_no_approval_of_its_version(registry, caplog):
    version = registry.train()
    reporter.report(registry.run)
    succeeds(registry.sign(version))
    log_outputs(GOOD, slice(800, None), run_id=registry.run)
    assert reporter.verify(version) and "newer predictions" in caplog.text
    fails(registry.cli("verify", registry.run), "changed after the report was made")
    reporter.report(registry.run)
    reporter.watch(f"models:/{registry.name}", once=True)
    succeeds(registry.promote(version))


def test_a_champion_whose_run_has_later_predictions_and_parameters_is_still_checked(registry):
    registry.crown(champion := registry.train(WEAK))
    reporter.report(champion)
    run = registry.run
    report = reporter.report(version := registry.train(), against=champion)
    assert set(report.record.data.digests) == {"predictions", f"predictions of {registry.name}/1"}
    log_outputs(WEAK, slice(800, None), run_id=run)
    registry.client.log_param(run, "loss", "brier")
    assert "All numbers were computed again" in succeeds(registry.sign(version)).out


def with_code(registry, sign):
    """A version that predicts with its own module `churn_features`."""
    Path("churn_features.py").write_text(f"def predict(table): return {sign} * table.a.to_numpy()")
    Path("churn_loader.py").write_text(
        "import churn_features\ndef _load_pyfunc(path):\n"
        "    return type('Model', (), {'predict': lambda self, table: churn_features.predict(table)})()"
    )
    files = ["churn_features.py", "churn_loader.py"]
    with mlflow.start_run():
        logged = mlflow.pyfunc.log_model("model", loader_module="churn_loader", code_paths=files, pip_requirements=[])
    return registry.register(logged)


LINE = {"predict_on": X[["a"]].assign(y=X.a + X.b / 10), "actual": "y"}


def test_each_model_runs_its_own_code_and_not_a_module_of_the_same_name(registry, monkeypatch):
    wrong, right = with_code(registry, -1), with_code(registry, 1)
    monkeypatch.setitem(sys.modules, "churn_features", mine := object())
    models = reporter.report(right, against=wrong, **LINE).record.models
    errors = [models[each.removeprefix("models:/")].metrics["mae"].value for each in (right, wrong)]
    assert errors == pytest.approx([(X.b / 10).abs().mean(), (2 * X.a + X.b / 10).abs().mean()])
    assert sys.modules["churn_features"] is mine and "churn_loader" not in sys.modules


def test_loading_a_model_in_place_voids_nothing_but_other_bytecode_does(registry, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)
    version = registry.approve(with_code(registry, 1), "--rescore", **LINE)
    folder = registry.folder(version)
    assert not list(folder.rglob("__pycache__"))
    with own_modules(folder):
        mlflow.pyfunc.load_model(str(folder))
    features, loader = sorted(folder.rglob("*.pyc"))
    succeeds(registry.promote(version))
    features.write_bytes(features.read_bytes()[:16] + loader.read_bytes()[16:])
    fails(registry.promote(version), f"{features.name} was added", "delete it")


def decision_page(registry, version):
    succeeds(registry.cli("render", version, "--format", "html", "--audience", "executive", "--out", "copy"))
    return Path("copy/report.html").read_text()


def test_the_decision_says_that_the_approved_threshold_is_not_the_models(registry):
    version = registry.approve(registry.train(), "--rescore", threshold=0.3)
    assert "must apply the report’s threshold to its scores. That threshold is 0.3." in decision_page(registry, version)


def test_the_decision_does_not_vouch_for_a_champion_that_the_first_release_called_current(registry, monkeypatch):
    old, version = registry.train(WEAK), registry.train()
    with monkeypatch.context() as first_release:
        first_release.setattr("reporter.pipeline._versions", lambda: {"mlflow-reporter": "0.1.0"})
        first_release.setattr("reporter.data.build.open.PREDICTIONS_OF", "")
        reporter.report(version, against=old)
    succeeds(registry.sign(version))
    assert "nothing checked that it was in use" in decision_page(registry, version)


@pytest.mark.parametrize("model", [LinearRegression(), RandomForestClassifier(5, max_depth=3, random_state=0)])
def test_several_targets_are_recomputed_and_rescored(registry, model):
    actual = X[["a", "b"]].add_prefix("next ") + _random.normal(size=(len(X), 2))
    actual = actual if isinstance(model, LinearRegression) else (actual > 0).astype(int)
    model.fit(X[TRAIN], actual[TRAIN])
    versions = []
    for features in (X[TEST], X[TEST] + 0.5):
        with mlflow.start_run():
            given = {"score": model.predict_proba(features)} if hasattr(model, "classes_") else {}
            reporter.log_predictions(actual[TEST], model.predict(features), features=X[TEST], **given)
            versions.append(registry.register(log_model(model)))
    registry.approve(versions[0], "--rescore")
    reporter.report(versions[1])
    fails(registry.sign(versions[1], "--rescore"), "does not give the report's predictions")
