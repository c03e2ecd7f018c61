"""The azureml-mlflow plugin, against a stand-in."""

import hashlib
import io
import ssl
import time
import uuid
from importlib.metadata import entry_points

import pytest
from pypdf import PdfReader
from runs import Store, mae, names_in, regression

import reporter

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def platform(request, tmp_path_factory):
    if not entry_points(group="mlflow.tracking_store", name="azureml"):
        pytest.skip("needs azureml-mlflow")
    import jwt
    import trustme
    from mlflow import MlflowClient
    from stand_ins import AZURE_SCOPE, azure_ml, running

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(bundle := tmp_path_factory.mktemp("tls") / "authority.pem")
    app = azure_ml(request.getfixturevalue("server_uri"))
    with running(app, tls) as host, pytest.MonkeyPatch.context() as patch:
        app.uri = f"azureml://{host}/mlflow/v1.0/{AZURE_SCOPE}"
        patch.setenv("REQUESTS_CA_BUNDLE", str(bundle))
        # Without it the plugin asks Azure which clouds there are.
        patch.setenv("AZUREML_CURRENT_CLOUD", "AzureCloud")
        # As inside a job, which needs no sign-in. The plugin keeps the token for this address.
        token = jwt.encode({"exp": int(time.time()) + 10**6}, "made-up" * 8)
        with pytest.MonkeyPatch.context() as job:
            for name, value in {
                "TRACKING_URI": app.uri,
                "TRACKING_TOKEN": token,
                "RUN_ID": "a",
                "EXPERIMENT_ID": "0",
            }.items():
                job.setenv(f"MLFLOW_{name}", value)
            MlflowClient(app.uri)
        yield app


@pytest.fixture
def azure(platform):
    platform.cut = None
    return Store(platform.uri)


def test_run_ids_are_taken_as_they_are(azure, cli):
    dashed, named = azure.run(regression()), azure.run(regression(1), name="Job_Plum_Tree")
    assert (str(uuid.UUID(dashed)), named) == (dashed, "Job_Plum_Tree")
    link = f"https://127.0.0.1:1/experiments/id/0/runs/{dashed}?wsid=/subscriptions/s"
    for source, seed in ((dashed, 0), (f"runs:/{named}", 1), (link, 0)):
        assert azure.report(source).metrics["mae"].value == pytest.approx(mae(regression(seed)))
    assert cli("compare", dashed, f"runs:/{named}", *azure.flags, "--format", "json").status == 0
    assert "mlflow.db" not in names_in()


def test_predictions_are_replaced_although_no_file_can_be(azure, platform):
    run = azure.run()
    for seed in (0, 1, 1, 0):
        reporter.log_predictions(regression(seed), run_id=run, tracking_uri=azure.uri)
        assert azure.report(run).metrics["mae"].value == pytest.approx(mae(regression(seed)))
    editions = [path for path in platform.files[run] if path.startswith("reporter/") and "-" not in path]
    assert editions == [f"reporter/predictions{edition}.parquet" for edition in ("", "~2", "~3")]
    platform.cut = "predictions"
    with pytest.raises(reporter.ServiceError):
        reporter.log_predictions(regression(2), run_id=run, tracking_uri=azure.uri)
    assert azure.report(run, no_log=True).metrics["mae"].value == pytest.approx(mae(regression(0)))


@pytest.mark.parametrize("cut", ["predictions-", "report.json"])
def test_an_upload_that_was_cut_short_is_finished(azure, platform, cut):
    run, platform.cut = azure.run(regression()), cut
    with pytest.raises(reporter.ServiceError):
        azure.report(run)
    platform.cut = None
    report = azure.report(run)
    assert reporter.load(run, tracking_uri=azure.uri).record == report.record
    assert all(platform.files[run][path] for path in platform.files[run] if "~2" in path)
    assert sum("~" in path for path in platform.files[run]) == 1


def test_a_table_of_unknown_size_is_the_last_resort(azure, platform):
    table, run, other = regression().write_csv().encode(), azure.run(), azure.run()
    platform.files[run] = {"train.csv": b"a\n1\n", "eval/rows.csv": table, "eval/rows.csv.md5": b"0", "eval2/a": b"0"}
    platform.files[other] = {"test.csv": table}
    assert [azure.report(each).record.data.file for each in (run, other)] == ["eval/rows.csv", "test.csv"]
    assert "train.csv" not in platform.downloads


def test_a_version_is_signed_and_its_own_files_are_checked(azure, platform, cli, sign):
    from stand_ins import MODEL

    run = azure.run(regression())
    platform.files[run] |= {f"model/{path}": content for path, content in MODEL.items()} | {"model_card.md": b"-"}
    version = azure.version(f"azure-{azure.experiment}", run)
    assert reporter.watch(version.rpartition("/")[0], once=True, isolate=False, tracking_uri=azure.uri).reported == 1
    manifest = reporter.load(version, tracking_uri=azure.uri).record.provenance.origins[0].model_files
    assert manifest == {path: hashlib.sha256(content).hexdigest() for path, content in MODEL.items()}
    sign(version, *azure.flags)
    assert cli("verify", version, *azure.flags).status == 0
    platform.files[run]["model/model~2.bin"] = b"more"
    assert "model~2.bin" in cli("verify", version, *azure.flags).err
    sign(version, *azure.flags, "--comment", "Second thoughts", decision="reject")
    latest = platform.files[run][f"{azure.tags(run)['reporter_report']}/signoffs/certificate~2.pdf"]
    assert "Second thoughts" in "".join(page.extract_text() for page in PdfReader(io.BytesIO(latest)).pages)


def test_a_sign_off_that_was_cut_short_can_be_made_again(azure, platform, cli, sign):
    run = azure.run(regression())
    azure.report(run)
    # Listed, but never sent, and Azure ML deletes no file.
    statement = f"{azure.tags(run)['reporter_report']}/signoffs/{'0' * 64}.json"
    platform.files[run] |= {statement + ".sig": b"whole", statement: None}
    sign(run, *azure.flags)
    assert cli("verify", run, *azure.flags).status == 0
    platform.files[run][statement] = b"{"
    assert "was changed" in cli("verify", run, *azure.flags).err


def test_a_model_without_a_run_gets_one(azure, platform):
    run, name = azure.run(), azure.client.create_registered_model(f"lone-{azure.experiment}").name
    azure.client.create_model_version(name, f"{azure.client.get_run(run).info.artifact_uri}/model")
    from reporter.options import Options
    from reporter.tracking.client import connect
    from reporter.tracking.managed_runs import home_for
    from reporter.tracking.uris import resolve

    with connect(Options(tracking_uri=azure.uri)) as client:
        home = home_for(client, resolve(client, f"models:/{name}/1"))
    assert azure.client.get_experiment(home.info.experiment_id).name == "Model-reports"
