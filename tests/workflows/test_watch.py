"""The watcher and the index page."""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import mae, regression

import reporter
from reporter.tracking import claims, experiments, watch_state
from reporter.workflows import watch_pass
from reporter.workflows.watch_pass import WatchCounts

BAD = {"predictions.csv": b"y_true,y_pred\n"}


def once(store, *watched, **options):
    options = {"tracking_uri": store.uri, "format": "json", "isolate": False} | options
    return reporter.watch(*watched or [store.experiment], once=True, **options)


def test_each_kind_of_run_gets_its_due(store, monkeypatch):
    monkeypatch.setattr(experiments, "PAGE", 2)
    bad, bare = store.run(files=BAD), store.run(files={"notes.txt": b""})
    good = [store.run(regression()), store.run(files={"predictions.csv": regression()})]
    running, deleted = store.run(regression(), finish=False), store.run(regression())
    store.client.delete_run(deleted)
    untouched = [store.snapshot(run) for run in (bare, running, deleted)]
    assert once(store) == WatchCounts(reported=2, skipped=1, bad=1)
    assert all("reporter_report" in store.tags(run) for run in good)
    assert "no rows" in store.tags(bad)["reporter_error"]
    assert [store.snapshot(run) for run in (bare, running, deleted)] == untouched
    assert once(store) == WatchCounts()
    assert once(store, rescan=True, unit="other") == WatchCounts(skipped=1, bad=1)
    assert len(store.files(good[0], "reports")) == 1


def test_what_changes_is_examined_again(store):
    reported, bad, bare = store.run(regression()), store.run(files=BAD), store.run()
    once(store)
    for run in (reported, bad, bare):
        reporter.log_predictions(regression(1), run_id=run, tracking_uri=store.uri)
    late = store.run(files={"predictions.csv": regression(1)}, finish=False)
    store.client.set_terminated(late, end_time=1000)
    assert once(store) == WatchCounts(reported=4)
    for run in (reported, bad, bare, late):
        assert store.client.get_run(run).data.metrics["reporter/mae"] == pytest.approx(mae(regression(1)))
        assert "reporter_error" not in store.tags(run)


def test_a_report_made_in_training_is_current_and_a_filter_is_kept(store):
    run = store.run(regression(), finish=False, params={"kind": "a"})
    store.report(run, unit="m")
    store.client.set_terminated(run)
    store.run(regression(), params={"kind": "b"})
    assert once(store, filter="params.kind = 'a'") == WatchCounts()
    assert once(store) == WatchCounts(reported=1)


def test_other_settings_give_a_bad_run_another_chance(store):
    store.run(files={"predictions.csv": regression().rename({"y_true": "a", "y_pred": "b"})})
    assert once(store) == WatchCounts(bad=1)
    assert once(store, actual="a", predicted="b") == WatchCounts(reported=1)


def test_a_sweep_with_nothing_new_takes_a_few_requests(server, proxy):
    for n in range(12):
        server.run(regression() if n == 0 else None, files=BAD if n == 1 else None)
    once(server, tracking_uri=proxy.uri)
    proxy.requests.clear()
    assert once(server, tracking_uri=proxy.uri) == WatchCounts()
    assert len(proxy.requests) <= 4
    assert not any(each.writes for each in proxy.requests)


RUNS = st.sets(st.builds(watch_state.Seen, st.integers(0, 50), st.uuids().map(str), st.sampled_from("ab")), max_size=40)


@given(RUNS, RUNS)
def test_the_state_never_holds_a_run_that_it_was_not_given(passed_over, others):
    text = watch_state.encode(passed_over)
    assert len(text) < 5000
    assert watch_state.unchanged(passed_over, text) == passed_over
    assert watch_state.unchanged(passed_over | others, text) <= passed_over
    assert not watch_state.unchanged(passed_over, "edited by someone")


def test_a_passing_failure_is_tried_again_after_a_growing_wait(server, proxy, quick_retries, monkeypatch):
    unlucky, other = server.run(regression()), server.run(regression())
    proxy.rule = lambda request: 500 if unlucky in request.path and "artifacts" in request.path else None
    waits, now = [], time.time()
    for expected in (WatchCounts(reported=1, failed=1), WatchCounts(failed=1)):
        monkeypatch.setattr(watch_pass, "time", lambda: now)  # noqa: B023
        assert once(server, tracking_uri=proxy.uri) == expected
        assert once(server, tracking_uri=proxy.uri) == WatchCounts()
        waits.append(int(server.tags(unlucky)["reporter_retry"].split()[1]) - now)
        now += waits[-1] + 1
    assert waits == pytest.approx([30, 60], abs=1)
    proxy.rule = lambda request: None
    assert once(server, tracking_uri=proxy.uri) == WatchCounts(reported=1)
    assert server.tags(unlucky).keys() == server.tags(other).keys()


def test_a_service_outlives_an_outage_and_does_not_hammer_a_read_only_run(server, proxy, quick_retries):
    closed, run, stop = server.run(regression()), server.run(regression()), Event()

    def rule(request):
        sweeps = sum(each.path == "/health" for each in proxy.requests)
        if sum(each.path.endswith("runs/search") for each in proxy.requests) == 4:
            stop.set()
        return "drop" if sweeps < 3 else 403 if request.writes and closed.encode() in request.body else None

    proxy.rule = rule
    counts = reporter.watch(server.experiment, interval=0.01, stop=stop, tracking_uri=proxy.uri, format="json")
    assert counts == WatchCounts(reported=1, failed=1)
    assert "reporter_report" in server.tags(run)


def test_two_watchers_leave_one_report_each(server):
    runs = [server.run(regression(seed)) for seed in range(3)]
    with ThreadPoolExecutor(2) as pool:
        assert [counts.failed + counts.bad for counts in pool.map(once, [server] * 2)] == [0, 0]
    for run in runs:
        assert [f"reports/{path}" for path in server.files(run, "reports")] == [
            f"{server.tags(run)['reporter_report']}/report.json"
        ]
        assert len(server.client.get_metric_history(run, "reporter/mae")) == 1


@pytest.mark.parametrize("seconds", [-1, 1, 10**6])
def test_another_watchers_claim_holds_until_it_lapses(store, seconds):
    lapses = round(time.time()) + seconds
    held, free = store.run(regression(), tags={"reporter_claim": f"other {lapses}"}), store.run(regression())
    assert once(store) == WatchCounts(reported=2)
    assert time.time() >= lapses or seconds > 1
    assert store.tags(held).keys() == store.tags(free).keys() >= {"reporter_report"}
    assert "reporter_claim" not in store.tags(held)


def test_a_claim_is_renewed_and_what_its_holder_made_is_not_made_again(store, monkeypatch):
    monkeypatch.setattr(claims, "SECONDS", 2)
    run = store.run(regression())
    claim = claims.Claim(f"runs:/{run}", "other", {})
    with ThreadPoolExecutor(1) as pool:
        with claim.held(store.client):
            first, waiting = store.tags(run)["reporter_claim"], pool.submit(once, store)
            time.sleep(2.6)
            assert (store.tags(run)["reporter_claim"] > first, waiting.done()) == (True, False)
            store.report(run)
        assert waiting.result() == WatchCounts()
    with pytest.raises(claims.TakenError), claim.held(store.client):
        pass


def test_a_failure_leaves_no_error_beside_another_watchers_report(store, monkeypatch):
    run = store.run(regression())

    def outdone(*_):
        store.report(run)
        raise reporter.ServiceError("too late")

    monkeypatch.setattr(watch_pass, "publish_report", outdone)
    assert once(store) == WatchCounts(failed=1)
    assert store.tags(run).keys() == {"reporter_report", "reporter_examined", "reporter_predictions"}


def test_each_new_version_is_reported_against_the_champion(store, training):
    name = f"model-{store.experiment}"
    for predictions in (regression(0), regression(1), regression(2), None, regression(3, rows=70)):
        store.version(name, store.run(predictions))
    store.client.set_registered_model_alias(name, "champion", "2")
    assert once(store, f"models:/{name}") == WatchCounts(reported=1, skipped=1, bad=1)
    comparison = reporter.load(f"models:/{name}/3", tracking_uri=store.uri).record.comparison
    assert (comparison.reference, comparison.challenger) == (f"{name}/2", f"{name}/3")
    assert "reporter_error" in store.client.get_model_version(name, "5").tags
    assert once(store, f"models:/{name}") == WatchCounts(skipped=1)
    store.client.copy_model_version(f"models:/{name}/3", f"{name}-live")
    assert once(store, f"models:/{name}-live") == WatchCounts(reported=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--filter", "nonsense"], "filter"), (["--no-log"], "--no-log"), (["--lang", "xx"], "xx"), (["nope"], "'nope'"),
     (["models:/nope"], "'nope'"), (["--history", "absent.csv"], "absent.csv")],
)  # fmt: skip
def test_a_mistake_in_the_settings_stops_the_watcher_and_marks_no_run(cli, store, words, message):
    run = store.run(files=BAD)
    done = cli("watch", store.experiment, *words, "--once", *store.flags)
    assert (done.status, message in done.err, store.tags(run)) == (2, True, {}), done.err


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGTERM")
def test_sigterm_finishes_the_report_in_hand(server, proxy):
    first, second = server.run(regression()), server.run(regression())
    proxy.rule = lambda request: process.terminate() if request.method == "PUT" else None
    command = [sys.executable, "-m", "reporter", "watch", server.experiment, "--tracking-uri", proxy.uri]
    process = subprocess.Popen([*command, "--format", "json"], stdout=subprocess.PIPE, text=True)
    try:
        assert process.communicate(timeout=120)[0].startswith("1 reported")
    finally:
        process.kill()
    assert (process.returncode, "reporter_report" in server.tags(first)) == (0, True)
    assert "reporter_report" not in server.tags(second)


@pytest.mark.parametrize(
    ("lang", "words"), [("en", ["Approved", "✗ Fail", "not a verification"]), ("vi", ["Đã phê duyệt"])]
)
def test_the_index_shows_each_reported_run(cli, store, lang, words):
    Path("reporter.toml").write_text('primary = "mae"\n[[gate]]\nmetric = "mae"\nmax = 2')
    runs = [store.run(regression(n, noise=1 + 2 * n), name=f"<b>{{{{ {n} }}}}") for n in range(3)]
    store.run(name="unreported")
    once(store)
    store.client.set_tag(runs[0], "reporter_signoff", "approved")
    store.write(runs[1], f"{store.tags(runs[1])['reporter_report']}/report.json", b"{")
    done = cli("index", store.experiment, *store.flags, "--lang", lang)
    page = Path(done.out.strip()).read_text(encoding="utf-8")
    assert all(word in page for word in words)
    assert f"{mae(regression()):.3f}".replace(".", "," if lang == "vi" else ".") in page
    assert ("&lt;b&gt;{{ 1 }}" in page, "<b>{{" in page, "unreported" in page) == (True, False, False)
    small_error, large_error = map(float, re.findall(r'<circle cx="[\d.]+" cy="([\d.]+)"', page))
    assert large_error < small_error
