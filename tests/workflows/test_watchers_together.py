"""Watchers that disagree: about the time, the settings, or whose run it is."""

import time

import pytest
from runs import regression

import reporter
from reporter.tracking import claims
from reporter.workflows.session import Job
from reporter.workflows.watch_pass import WatchCounts


def once(store, **options):
    options = {"tracking_uri": store.uri, "format": "json", "isolate": False} | options
    return reporter.watch(store.experiment, once=True, **options)


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen during each of the watcher's evaluations, and counts them."""
    evaluate, calls = Job.evaluate, []

    def during(event):
        def evaluating(job, *given, **named):
            if job.options.unit is None:
                calls.append(event())
                assert len(calls) < 4, "It starts again and again."
            return evaluate(job, *given, **named)

        monkeypatch.setattr(Job, "evaluate", evaluating)
        return calls

    return during


@pytest.mark.parametrize("skew", [-300, 300])
def test_a_watcher_with_another_clock_cannot_keep_a_report_from_being_logged(store, meanwhile, skew):
    run = store.run(regression())
    calls = meanwhile(lambda: store.client.set_tag(run, "reporter_claim", f"other {round(time.time()) + skew}"))
    assert (once(store), len(calls)) == (WatchCounts(reported=1), 1)
    assert "reporter_claim" not in store.tags(run)


def test_a_report_that_outlasts_its_claim_is_still_logged(store, meanwhile, monkeypatch):
    run, ahead = store.run(regression()), [0]
    monkeypatch.setattr(claims, "time", lambda: time.time() + ahead[0])

    def stall():
        ahead[0] += 2 * claims.SECONDS
        store.client.set_tag(run, "reporter_claim", f"other {round(claims.time()) + 2}")

    calls = meanwhile(stall)
    assert (once(store), len(calls)) == (WatchCounts(reported=1), 1)


def test_a_report_logged_while_the_watcher_works_stays_the_latest(store, meanwhile):
    run = store.run(regression())
    calls = meanwhile(lambda: store.report(run, unit="m"))
    assert once(store) == WatchCounts()
    assert calls[0].uri.endswith(store.tags(run)["reporter_report"])
    assert "reporter_claim" not in store.tags(run)


def test_a_report_on_new_predictions_stays_although_its_run_was_queued(store, meanwhile):
    first, queued = store.run(regression()), store.run(regression(), finish=False)
    store.client.set_terminated(queued, end_time=store.client.get_run(first).info.end_time + 1)

    def again():
        reporter.log_predictions(regression(1), run_id=queued, tracking_uri=store.uri)
        return store.report(queued, unit="m")

    calls = meanwhile(again)
    assert once(store) == WatchCounts(reported=1)
    assert calls[0].uri.endswith(store.tags(queued)["reporter_report"])


def test_watchers_with_different_settings_each_try_a_bad_run_once(store):
    store.run(files={"predictions.csv": b"y_true,y_pred\n"})
    assert [once(store, lang=lang).bad for lang in ("en", "vi", "en", "vi")] == [1, 1, 0, 0]
