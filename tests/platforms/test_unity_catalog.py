"""MLflow's own Unity Catalog store and the Databricks SDK, against a stand-in."""

import hashlib
from pathlib import Path

import pytest
from runs import names_in, regression

import reporter
from reporter.workflows.watch_pass import WatchCounts

pytestmark = pytest.mark.slow
USER, FLAGS = "ana@example.org", ["--tracking-uri", "databricks"]


@pytest.fixture(scope="module")
def platform(request, tmp_path_factory):
    pytest.importorskip("moto")
    from stand_ins import MODEL, databricks, running, s3

    upstream = request.getfixturevalue("server_uri")
    with pytest.MonkeyPatch.context() as patch, s3(patch, "catalog") as storage:
        for path, content in MODEL.items():
            storage.put_object(Bucket="catalog", Key=f"version/{path}", Body=content)
        with running(app := databricks(upstream, "made-up", USER, storage)) as host:
            absent = tmp_path_factory.mktemp("databricks") / "absent"
            settings = {"HOST": f"http://{host}", "TOKEN": "made-up", "AUTH_TYPE": "pat", "CONFIG_FILE": str(absent)}
            for name, value in settings.items():
                patch.setenv(f"DATABRICKS_{name}", value)
            for name in ("MLFLOW_S3_ENDPOINT_URL", "AWS_ENDPOINT_URL"):
                patch.setenv(name, f"http://{host}")
            patch.setenv("MLFLOW_REGISTRY_URI", "databricks-uc")
            yield app


@pytest.fixture
def behind(platform, server_uri, tmp_path):
    """The server behind the stand-in, where tests set things up. Runs keep their files in a folder."""
    from mlflow import MlflowClient
    from runs import Store

    store = Store(server_uri)
    store.client = MlflowClient(server_uri, server_uri)
    store.name = f"main.models.m{store.experiment}"
    store.experiment = store.client.create_experiment(f"/Users/{USER}/{store.name}", str(tmp_path / "artifacts"))
    return store


def once(*watched, **options):
    return reporter.watch(*watched, once=True, isolate=False, tracking_uri="databricks", format="json", **options)


def test_versions_are_watched_and_the_latest_is_found(behind):
    long_error = {"predictions.csv": f"{'a' * 60},{'b' * 60},{'c' * 60}\n1,2,3\n".encode()}
    for run in (behind.run(regression(0)), behind.run(files=long_error), behind.run(regression(1))):
        behind.version(behind.name, run)
    behind.client.set_registered_model_alias(behind.name, "champion", "1")
    assert once(f"models:/{behind.name}", champion="Champion") == WatchCounts(reported=1, bad=1)
    assert once(f"models:/{behind.name}") == WatchCounts()
    assert len(behind.client.get_model_version(behind.name, "2").tags["reporter_error"]) > 250
    link = f"https://127.0.0.1:1/explore/data/models/{behind.name.replace('.', '/')}/version/3?o=1"
    for source in (f"models:/{behind.name}/latest", link):
        comparison = reporter.load(source, tracking_uri="databricks").record.comparison
        assert (comparison.reference, comparison.challenger) == (f"{behind.name}/1", f"{behind.name}/3")
    assert once(behind.experiment) == WatchCounts(reported=1, bad=1)
    assert "mlflow.db" not in names_in()


@pytest.mark.parametrize("in_s3", [False, True])
def test_model_files_are_read_with_their_token(behind, platform, monkeypatch, in_s3):
    monkeypatch.setattr(platform, "in_s3", in_s3)
    version = behind.version(behind.name, behind.run(regression()))
    manifest = behind.report(version, tracking_uri="databricks").record.provenance.origins[0].model_files
    assert manifest == {path: hashlib.sha256(content).hexdigest() for path, content in platform.model.items()}


def test_a_version_is_signed_and_promoted_unless_it_changed(behind, platform, cli, sign, monkeypatch):
    version = behind.version(behind.name, behind.run(regression()))
    behind.report(version, tracking_uri="databricks")
    sign(version, *FLAGS)
    assert cli("promote", version, "--alias", "Champion", *FLAGS).status == 0
    assert behind.client.get_model_version_by_alias(behind.name, "champion").tags["reporter_signoff"] == "approved"
    monkeypatch.setitem(platform.model, "model.bin", b"other weights")
    assert "model.bin was changed" in cli("verify", version, *FLAGS).err


def test_a_model_without_a_run_is_scored_and_reported_in_the_users_own_folder(behind, platform, monkeypatch, tmp_path):
    import mlflow
    from sklearn.linear_model import LinearRegression

    table = regression().rename({"y_pred": "x"}).to_pandas()
    model = LinearRegression().fit(table[["x"]], table["y_true"])
    mlflow.sklearn.save_model(model, "model", pip_requirements=[], serialization_format="cloudpickle")
    monkeypatch.setattr(platform, "model", {file.name: file.read_bytes() for file in Path("model").iterdir()})
    home = behind.client.create_experiment(f"/Users/{USER}/Model reports", str(tmp_path / "home"))
    version = behind.version(behind.name, None, "s3://catalog/version")
    report = behind.report(version, tracking_uri="databricks", predict_on=table)
    assert report.metrics["mae"].value == pytest.approx((model.predict(table[["x"]]) - table["y_true"]).abs().mean())
    assert [run.info.run_id in report.uri for run in behind.client.search_runs([home])] == [True]
