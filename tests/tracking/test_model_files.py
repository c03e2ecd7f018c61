"""A model's manifest is the same whichever kind of store holds its files."""

import py_compile
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import mlflow
import pytest
from mlflow_server import free_port, serving, sqlite_store
from runs import Store

from reporter.record.manifest import checksums, hash_files
from reporter.tracking.model_files import download_model, read_manifest
from reporter.tracking.uris import resolve

pytestmark = pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
CACHE = f"code/__pycache__/{{}}.{sys.implementation.cache_tag}.pyc"


def check_manifests(store, folder):
    model = folder / "model"
    # MLflow 2's server breaks off the download of a file whose name is not Latin-1.
    seen = "seen" if mlflow.__version__.startswith("2.") else "đã xem"
    names = ["MLmodel", "code/features.py", "code/other.py", f"data/{seen} 100%.bin"]
    for name in names:
        (model / name).parent.mkdir(parents=True, exist_ok=True)
        (model / name).write_text(f"name = {name!r}")
    # Only the first is its source's.
    for name in ("features", "other"):
        py_compile.compile(str(model / "code/features.py"), str(model / CACHE.format(name)))
    wanted = subprocess.check_output(["sha256sum", *sorted([*names, CACHE.format("other")])], cwd=model)

    client, run = store.client, store.run()
    for file in filter(Path.is_file, model.rglob("*")):
        store.write(run, file.relative_to(folder).as_posix(), file.read_bytes())
    store.write(run, "model-notes/read.txt", b"No part of it")
    name, location = client.create_registered_model(uuid.uuid4().hex).name, client.get_run(run).info.artifact_uri

    def target(source):
        return resolve(client, f"models:/{name}/{client.create_model_version(name, source, run).version}")

    for number, source in enumerate((f"runs:/{run}/model", f"{location}/model")):
        assert checksums(read_manifest(client, version := target(source))) == wanted
        assert checksums(hash_files(download_model(client, version, folder / str(number)))) == wanted
    assert read_manifest(client, target(f"{location}/model/MLmodel")) == hash_files(model / "MLmodel")


def test_in_a_folder_and_through_a_server(store, server, tmp_path):
    check_manifests(store, tmp_path / "local")
    check_manifests(server, tmp_path / "served")


@pytest.mark.slow
def test_on_s3(tmp_path, monkeypatch):
    boto3 = pytest.importorskip("boto3")
    pytest.importorskip("moto")
    port = free_port()
    settings = dict.fromkeys(("AWS_ENDPOINT_URL", "MLFLOW_S3_ENDPOINT_URL"), f"http://127.0.0.1:{port}")
    settings |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy")
    for name, value in (settings | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}).items():
        monkeypatch.setenv(name, value)
    store = Store(sqlite_store(tmp_path))
    with serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], port, tmp_path) as uri:
        boto3.client("s3", endpoint_url=uri).create_bucket(Bucket="runs")
        store.experiment = store.client.create_experiment("s3", "s3://runs/1")
        check_manifests(store, tmp_path)
