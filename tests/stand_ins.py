"""Loopback stand-ins for hosted platforms, for their real clients to talk to.

Each passes tracking calls on to a test's own MLflow server, and adds the platform's known rules. They follow what
the clients send and expect, and were never compared with the services themselves.
"""

import json
import logging
import re
import uuid
from contextlib import contextmanager
from threading import Thread

import requests
from flask import Flask, Response, request
from werkzeug.serving import make_server

METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
MODEL = {"MLmodel": b"flavors: {}\n", "model.bin": b"weights", "data/vocabulary.txt": b"a b c"}


@contextmanager
def running(app, tls=None):
    """Yields the host and port."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, threaded=True, ssl_context=tls)
    Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def s3(patch, bucket):
    """Moto, with one bucket. Yields a client; the AWS SDK is given nowhere else to look."""
    import boto3
    from moto.server import DomainDispatcherApplication, create_backend_app

    with running(DomainDispatcherApplication(create_backend_app)) as host:
        settings = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "made-up")
        settings |= dict.fromkeys(("AWS_ENDPOINT_URL", "MLFLOW_S3_ENDPOINT_URL"), f"http://{host}")
        for name, value in (
            settings | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
        ).items():
            patch.setenv(name, value)
        client = boto3.client("s3", endpoint_url=f"http://{host}")
        client.create_bucket(Bucket=bucket)
        yield client


def _forward(url, inward=lambda text: text):
    query, body = inward(request.query_string.decode()), inward(request.get_data(as_text=True))
    headers = {"Content-Type": "application/json"} if body else {}
    reply = requests.request(request.method, f"{url}?{query}", data=body.encode(), headers=headers, timeout=120)
    return Response(reply.content, reply.status_code, content_type=reply.headers.get("Content-Type"))


def _error(code, message, status=400):
    return {"error_code": code, "message": message}, status


def sagemaker(upstream, arn, storage):
    """Wants signed requests that name the server, and gives URLs for uploads."""
    app = Flask(__name__)
    app.uploads = []

    @app.before_request
    def check():
        is_signed = request.headers.get("Authorization", "").startswith("AWS4-HMAC-SHA256")
        if not is_signed or request.headers.get("x-mlflow-sm-tracking-server-arn") != arn:
            return _error("PERMISSION_DENIED", "Not signed for this server", 403)
        return None

    @app.post("/api/2.0/mlflow/artifacts/presigned-upload-url")
    def upload_url():
        app.uploads.append(request.json["path"])
        key = "{run_id}/artifacts/{path}".format(**request.json)
        return {"presigned_url": storage.generate_presigned_url("put_object", {"Bucket": "sagemaker", "Key": key})}

    app.route("/<path:path>", methods=METHODS)(lambda path: _forward(f"{upstream}/{path}"))
    return app


def databricks(upstream, token, user, storage):
    """Unity Catalog, whose versions all hold `app.model`: in its own storage, or in S3 behind a scoped token."""
    app = Flask(__name__)
    app.model, app.in_s3 = dict(MODEL), False

    @app.before_request
    def check():
        if request.path.startswith("/api/") and request.headers.get("Authorization") != f"Bearer {token}":
            return _error("UNAUTHENTICATED", "Invalid access token", 401)
        asked = request.get_json(silent=True) or request.args
        if re.search("experiments/(create|get-by-name)", request.path):
            if not (asked.get("name") or asked["experiment_name"]).startswith(f"/Users/{user}/"):
                return _error("INVALID_PARAMETER_VALUE", "An experiment's name must be an absolute path")
        elif request.path.endswith("model-versions/set-tag"):
            if re.search(r"[.,\-=/:]", asked["key"]) or not re.fullmatch(r"(?s)\S(.{0,254}\S)?", asked["value"]):
                return _error("INVALID_PARAMETER_VALUE", "The tag breaks the catalog's rules")
        elif request.path.endswith("model-versions/search") and not re.fullmatch("name='[^']+'", asked["filter"]):
            return _error("INVALID_PARAMETER_VALUE", "Only name='…' is supported")
        return None

    @app.get("/api/2.0/preview/scim/v2/Me")
    def me():
        return {"userName": user}

    @app.route("/api/2.0/mlflow/unity-catalog/<path:call>", methods=METHODS)
    def catalog(call):
        if call.endswith("generate-temporary-credentials"):
            keys = {"access_key_id": "made-up", "secret_access_key": "made-up", "session_token": "scoped"}
            return {"credentials": {"aws_temp_credentials": keys} if app.in_s3 else {"storage_mode": "DEFAULT_STORAGE"}}
        if call.endswith("get-download-uri"):
            return {"artifact_uri": "s3://catalog/version"}
        if call.endswith("repository-enabled"):
            return {}
        reply = _forward(f"{upstream}/api/2.0/mlflow/{call}", str.lower if call.endswith("alias") else str)
        answer = reply.json
        answer.get("registered_model", {}).pop("latest_versions", None)
        for version in [answer.get("model_version", {}), *answer.get("model_versions", [])]:
            version["aliases"] = [{"alias": each, "version": version["version"]} for each in version.get("aliases", [])]
        return answer, reply.status_code

    @app.get("/api/2.0/fs/directories/Models/<catalog>/<schema>/<name>/<version>/", defaults={"folder": ""})
    @app.get("/api/2.0/fs/directories/Models/<catalog>/<schema>/<name>/<version>/<path:folder>")
    def directory(folder, **_):
        prefix, here = folder and f"{folder}/", request.path.removeprefix("/api/2.0/fs/directories").rstrip("/")
        names = {path.removeprefix(prefix).partition("/")[:2] for path in app.model if path.startswith(prefix)}
        contents = [
            {"path": f"{here}/{name}", "is_directory": bool(slash), "file_size": len(app.model.get(prefix + name, b""))}
            for name, slash in names
        ]
        return {"contents": contents} if contents else _error("NOT_FOUND", "No such directory", 404)

    @app.post("/api/2.0/fs/create-download-url")
    def download_url():
        return {"url": f"{request.host_url}stored/{request.json['path'].split('/', 6)[6]}"}

    @app.get("/stored/<path:path>")
    def stored(path):
        return app.model[path]

    @app.route("/catalog", methods=METHODS)
    @app.route("/catalog/<path:_>", methods=METHODS)
    def bucket(_=None):
        if "scoped" not in (request.headers.get("X-Amz-Security-Token"), request.args.get("X-Amz-Security-Token")):
            return "<Error><Code>AccessDenied</Code></Error>", 403
        url = storage.meta.endpoint_url + request.full_path
        reply = requests.request(request.method, url, headers=dict(request.headers), timeout=120)
        headers = {name: reply.headers[name] for name in ("ETag", "Content-Range") if name in reply.headers}
        answer = Response(reply.content, reply.status_code, headers | {"x-amz-bucket-region": "us-east-1"})
        answer.content_length = int(reply.headers.get("Content-Length", 0))
        return answer

    app.route("/api/<path:path>", methods=METHODS, endpoint="rest")(lambda path: _forward(f"{upstream}/api/{path}"))
    return app


AZURE_SCOPE = "subscriptions/s/resourceGroups/g/providers/Microsoft.MachineLearningServices/workspaces/w"


def azure_ml(upstream):
    """Runs have UUIDs, or the name of their job. A file is first listed, then sent, and never replaced."""
    app = Flask(__name__)
    # `files` holds each run's by path, None until the content comes. An upload whose path has `cut` in it fails.
    app.files, app.cut, app.downloads, ids = {}, None, [], {}
    artifacts = f"/history/v1.0/{AZURE_SCOPE}/experiments/e/runs/<run>/artifacts"

    def renamed(text, names):
        for old, new in names.items():
            text = text.replace(old, new)
        return text

    def blob_of(run, path):
        # The plugin downloads only from an address that holds the storage's domain. Here that is in the path.
        return {"contentUri": f"{request.host_url}a.blob.core.windows.net/{run}/{path.encode().hex()}?sig=made-up"}

    @app.route(f"/mlflow/v2.0/{AZURE_SCOPE}/<path:call>", methods=METHODS)
    def tracking(call):
        if call.endswith("experiments/create") and not re.fullmatch(r"[\w-]+", request.json["name"]):
            return _error("INVALID_PARAMETER_VALUE", "A name has only letters, digits, - and _")
        if re.fullmatch(r"[0-9a-f]{32}", request.args.get("run_id", "")):
            return _error("RESOURCE_DOES_NOT_EXIST", "No such run", 404)
        reply = _forward(f"{upstream}/{call}", lambda text: renamed(text, {new: old for old, new in ids.items()}))
        if call.endswith("runs/create"):
            info = reply.json["run"]["info"]
            is_job = info["run_name"].startswith("Job_")
            ids[info["run_id"]] = info["run_name"] if is_job else str(uuid.UUID(info["run_id"]))
        place = rf'"azureml://{request.host}/mlflow/v2.0/{AZURE_SCOPE}/experiments/e/runs/\1'
        reply.set_data(
            renamed(re.sub(r'"mlflow-artifacts:/\d+/(\w+/artifacts)', place, reply.get_data(as_text=True)), ids)
        )
        return reply

    @app.get(artifacts)
    def listing(run):
        return {
            "value": [{"path": path, "origin": "ExperimentRun", "container": run} for path in app.files.get(run, {})]
        }

    @app.get(f"{artifacts}/contentinfo")
    def content_information(run):
        path = request.args["path"]
        return blob_of(run, path) if path in app.files.get(run, {}) else ({}, 404)

    @app.post(f"{artifacts}/batch/metadata")
    def create(run):
        files, answer = app.files.setdefault(run, {}), {"artifactContentInformation": {}, "errors": {}}
        for path in (each["path"] for each in json.loads(request.data)["paths"]):
            if path in files:
                answer["errors"][path] = {
                    "error": {"code": "UserError", "message": f"Resource Conflict: {path} exists"}
                }
            else:
                files[path], answer["artifactContentInformation"][path] = None, blob_of(run, path)
        return answer

    @app.route("/a.blob.core.windows.net/<run>/<name>", methods=["GET", "PUT"])
    def blob(run, name):
        path, headers = bytes.fromhex(name).decode(), {"ETag": '"1"', "x-ms-blob-type": "BlockBlob"}
        if request.method == "PUT":
            content = request.get_data()
            if app.cut and app.cut in path:
                return "", 400
            app.files[run][path] = content
            return "", 201, headers
        if (content := app.files[run][path]) is None:
            return "", 404, {"x-ms-error-code": "BlobNotFound"}
        app.downloads.append(path)
        return content, 206, headers | {"Content-Range": f"bytes 0-{len(content) - 1}/{len(content)}"}

    return app
