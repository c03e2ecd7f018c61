"""Prints the seconds that log_report takes in a warm process, with and without the PDF, and mlflow.models.evaluate."""

import sys
import time
from statistics import median

import mlflow
from peers import with_mlflow

import reporter

task, path, tracking_uri = sys.argv[1:]
frame = with_mlflow.prepare(path, tracking_uri)


def report(format):
    assert reporter.log_report(frame, format=format)


def seconds(call):
    with mlflow.start_run():
        started = time.perf_counter()
        call()
        return time.perf_counter() - started


for call in (lambda: report("html,pdf"), lambda: report("html"), lambda: with_mlflow.evaluate(task, frame)):
    print(median([seconds(call) for _ in range(6)][1:]))
