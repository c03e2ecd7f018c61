"""The sagemaker-mlflow plugin, against a stand-in."""

import mlflow
import pytest
from runs import mae, names_in, regression

import reporter

pytestmark = pytest.mark.slow
ARN = "arn:aws:sagemaker:us-east-1:123456789012:mlflow-tracking-server/made-up"


@pytest.fixture
def platform(server, monkeypatch):
    pytest.importorskip("sagemaker_mlflow")
    from stand_ins import running, s3, sagemaker

    server.experiment = server.client.create_experiment(f"s3-{server.experiment}", "s3://sagemaker")
    with s3(monkeypatch, "sagemaker") as storage, running(app := sagemaker(server.uri, ARN, storage)) as host:
        monkeypatch.setenv("SAGEMAKER_MLFLOW_CUSTOM_ENDPOINT", f"http://{host}")
        monkeypatch.setenv("SAGEMAKER_PRESIGNED_URL_UPLOAD_ENABLED", "true")
        yield app


def test_a_run_is_reported_and_signed_on_the_server_that_was_named(platform, server, cli, sign, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{ARN}-too")
    run, before = server.run(), names_in()
    reporter.log_predictions(regression(), run_id=run, tracking_uri=ARN)
    assert reporter.watch(server.experiment, once=True, isolate=False, tracking_uri=ARN).reported == 1
    assert server.client.get_run(run).data.metrics["reporter/mae"] == pytest.approx(mae(regression()))
    assert f"{server.tags(run)['reporter_report']}/report.json" in platform.uploads
    sign(run, "--tracking-uri", ARN)
    assert (cli("verify", run, "--tracking-uri", ARN).status, names_in()) == (0, before)


def test_the_plugin_is_not_left_to_use_another_server(platform, server, monkeypatch):
    monkeypatch.setattr(mlflow.tracking._tracking_service.utils, "_tracking_uri", f"{ARN}-too")
    with pytest.raises(reporter.InputError, match="set_tracking_uri"):
        reporter.report(server.run(), tracking_uri=ARN)
