"""Logging back: what is written, and that faults and rivals never leave a partial or mixed report."""

import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name
from runs import mae, names_in, regression

import reporter
import reporter.render
from reporter.options import Options
from reporter.tracking.client import connect
from reporter.tracking.run_metrics import key_part
from reporter.tracking.uploading import upload

ALL = {"report.json", "report.html", "report.pdf"}


@pytest.fixture
def plain_documents(monkeypatch):
    """Stand-ins for the documents, where a test is about their upload. Set `writer` to change their bytes."""

    def documents(record, formats, **_):
        for kind in formats:
            if kind == "pdf" and not documents.has_pango:
                raise reporter.ServiceError("PDF needs Pango.")
            yield f"report.{kind}", f"{record.id} {kind} by {documents.writer}".encode()

    documents.writer, documents.has_pango = "one", True
    monkeypatch.setattr(reporter.render, "documents", documents)
    return documents


def latest(store, run):
    return store.files(run, store.tags(run)["reporter_report"])


def test_a_report_is_logged_and_a_repeat_writes_nothing(cli, server, proxy):
    run = server.run(regression(), params={"depth": "3"}, tags={"mine": "x"})
    server.client.log_metric(run, "own", 1.5)
    before = server.client.get_run(run)
    assert cli("report", run, "--tracking-uri", proxy.uri, "--out", "out").status == 0

    after, files = server.client.get_run(run), latest(server, run)
    record = json.loads(files["report.json"])
    assert files == {name: Path("out", name).read_bytes() for name in ALL}
    assert files["report.pdf"].startswith(b"%PDF")
    assert server.tags(run)["reporter_report"] == f"reports/{record['id']}"
    assert b"reporter_report" in [each for each in proxy.requests if each.writes][-1].body
    assert after.data.metrics["reporter/mae"] == pytest.approx(mae(regression()))
    assert record["provenance"]["origins"][0]["logged_metrics"] == {"own": 1.5}
    assert (after.info, after.data.params) == (before.info, before.data.params)
    assert before.data.tags.items() <= after.data.tags.items()

    proxy.requests.clear()
    assert cli("report", run, "--tracking-uri", proxy.uri).status == 0
    assert not any(each.writes for each in proxy.requests)


def test_a_logged_report_is_never_overwritten(store, plain_documents):
    run = store.run(regression())
    first = store.report(run, format=None)
    logged = latest(store, run)
    store.report(run, unit="other")
    plain_documents.writer = "another machine"
    assert store.report(run, format=None, out="out").uri == first.uri
    assert latest(store, run) == logged == {path.name: path.read_bytes() for path in Path("out").iterdir()}


def test_a_new_report_leaves_nothing_of_the_old_in_tags_or_metrics(store):
    run = store.run(regression())
    Path("gates.toml").write_text('huber_delta = 1\n[[gate]]\nmetric = "mae"\nmax = 9')
    store.report(run, config="gates.toml")
    store.client.set_tag(run, "reporter_signoff", "approved")
    assert store.tags(run)["reporter_verdict"] == "pass"
    store.report(run)
    assert not store.tags(run).keys() & {"reporter_verdict", "reporter_signoff"}
    assert math.isnan(store.client.get_run(run).data.metrics["reporter/huber"])
    assert len(store.client.get_metric_history(run, "reporter/mae")) == 1


def test_without_pango_the_rest_is_logged_and_a_later_run_adds_a_full_report(cli, store, plain_documents):
    run, plain_documents.has_pango = store.run(regression()), False
    done = cli("report", run, *store.flags, "--out", "out")
    assert (done.status, "Pango" in done.err, "Pango" in store.tags(run)["reporter_error"]) == (3, True, True)
    assert set(latest(store, run)) == set(names_in("out")) == ALL - {"report.pdf"}
    before, folder = store.snapshot(run), store.tags(run)["reporter_report"]
    cli("report", run, *store.flags)
    assert store.snapshot(run) == before

    plain_documents.has_pango = True
    assert cli("report", run, *store.flags).status == 0
    assert (set(latest(store, run)), set(store.files(run, folder))) == (ALL, ALL - {"report.pdf"})
    assert "reporter_error" not in store.tags(run)


def stop_at(step, fault):
    """A rule under which that write meets the fault, and nothing gets through afterwards."""
    writes = []

    def rule(request):
        if len(writes) > step:
            return 410
        writes.extend([request] * request.writes)
        return fault(request) if len(writes) > step else None

    return rule


def check_recovery(server, proxy, run):
    assert "reporter_report" not in server.tags(run)
    proxy.rule = lambda request: None
    report = server.report(run, tracking_uri=proxy.uri, format=None)
    assert latest(server, run) == dict(report.files())
    assert set(latest(server, run)) == ALL
    assert set(server.tags(run)) == {"reporter_predictions", "reporter_examined", "reporter_report"}
    assert len(server.client.get_metric_history(run, "reporter/mae")) == 1
    return report


# The claim, three files, the metrics, the claim's removal and the tags.
WRITES = range(7)


@pytest.mark.parametrize("step", WRITES)
def test_a_rerun_completes_an_upload_that_was_cut_short(server, proxy, plain_documents, step):
    run = server.run(regression())
    proxy.rule = stop_at(step, lambda request: "half")
    with pytest.raises(reporter.ReporterError, match="kept in"):
        server.report(run, tracking_uri=proxy.uri, format=None)
    assert set(names_in(next(Path("reports").iterdir()))) == ALL
    report = check_recovery(server, proxy, run)
    assert report.uri.endswith(f"/reports/{report.record.id}")


@pytest.mark.slow
@pytest.mark.parametrize("step", WRITES)
def test_a_rerun_completes_the_work_of_a_killed_process(server, proxy, step):
    run = server.run(regression())
    proxy.rule = stop_at(step, lambda request: process.kill() or "half")
    process = subprocess.Popen([sys.executable, "-m", "reporter", "report", run, "--tracking-uri", proxy.uri])
    assert process.wait() == -9
    check_recovery(server, proxy, run)


@pytest.mark.parametrize("together_until", ["claim", "first file"])
def test_writers_with_different_bytes_never_share_a_folder(server, proxy, together_until):
    run, record = server.client.get_run(server.run()), reporter.evaluate(regression()).to_dict()
    meeting, at = Barrier(2), "set-tag" if together_until == "claim" else "report.html"
    proxy.rule = lambda request: (request.writes and at in request.path and meeting.wait(60) and None) or None

    def write(day):
        files = {"report.json": json.dumps(record | {"created": day}).encode(), "report.html": day.encode()}
        with connect(Options(tracking_uri=proxy.uri)) as client:
            return upload(client, run, record["id"], files)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(write, ["2030-01-01", "2030-01-02"]))
    for folder, files in results:
        assert server.files(run.info.run_id, folder) == files
        assert json.loads(files["report.json"])["created"].encode() == files["report.html"]


def test_reporters_at_once_leave_one_report(server, plain_documents):
    run = server.run(regression())
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(lambda _: server.report(run, format=None), range(3)))
    assert len({report.uri for report in reports}) == 1
    assert len(server.files(run, "reports")) == 3
    assert len(server.client.get_metric_history(run, "reporter/mae")) == 1
    assert not any("upload" in key for key in server.tags(run))


def test_labels_that_are_no_metric_keys_are_logged(store):
    labels = ["a/b", "a:b", "..", "50% <x>", "mèo", "x" * 200]
    run = store.run(pl.DataFrame({"y_true": labels * 3, "y_pred": labels * 2 + labels[::-1]}))
    store.report(run)
    keys = [key for key in store.client.get_run(run).data.metrics if "/class/" in key and key.endswith("/recall")]
    assert len(keys) == len(labels)
    assert "reporter/class/mèo/recall" in keys


@given(st.text(), st.text())
def test_any_two_names_make_valid_and_different_keys(one, other):
    _validate_metric_name(f"reporter/class/{key_part(one)}/f1")
    assert (key_part(one) == key_part(other)) == (one == other)


def test_a_comparison_is_a_linked_run_made_once(cli, store):
    runs = [store.run(regression(n), name=f"m{n}", params={"kind": kind}) for n, kind in enumerate("aab")]
    store.run(params={"kind": "a"})
    words = ["compare", "--experiment", store.experiment, "--filter", "params.kind = 'a'", "--format", "json"]
    assert (cli(*words, *store.flags).status, cli(*words, *store.flags).status) == (0, 0)
    (own,) = store.client.search_runs([store.experiment], "tags.reporter_comparison LIKE '%'")
    assert (own.info.status, own.data.tags["reporter_compared"]) == ("FINISHED", ",".join(runs[:2]))
    assert own.data.metrics["reporter/model/m1/mae"] == pytest.approx(mae(regression(1)))
    assert [store.tags(run).get("reporter_compared_in") for run in runs] == [own.info.run_id, own.info.run_id, None]
    assert list(reporter.load(own.info.run_id, tracking_uri=store.uri).record.models) == ["m0", "m1"]


def test_a_report_against_the_champion_goes_to_the_challenger_alone(store):
    old, new = store.run(regression(0, noise=3)), store.run(regression(1))
    name = f"model-{new}"
    versions = [store.version(name, run) for run in (old, new)]
    store.client.set_registered_model_alias(name, "champion", "1")
    before = store.snapshot(old)
    report = store.report(versions[1], against=f"models:/{name}@champion")
    assert report.record.differences[f"{name}/2"]["mae"].high < 0
    assert store.client.get_model_version(name, "2").tags["reporter_report"] == store.tags(new)["reporter_report"]
    assert store.snapshot(old) == before
