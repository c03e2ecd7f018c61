"""One watcher, many runs and injected faults: is any report lost or doubled, and does memory stay flat?

    python benchmarks/soak.py [--runs 300] [--faults 0.02] [--format json,html,pdf]
    python benchmarks/soak.py --idle 5000      # the requests of a sweep that finds nothing new

It starts its own MLflow server and proxy on loopback. Memory is read from /proc, so it needs Linux.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from faulty_proxy import faulty_proxy
from mlflow_server import mlflow_server
from runs import Store, mae, regression

import reporter

# MLflow's client tries again after the first five. The last ends the upload, and leaves half a file behind.
FAULTS = (429, 500, 503, "drop", "lose-reply", "half")
OUTAGE_SECONDS = 10


class Weather:
    """Fails a share of the requests at random, and all of them during an outage."""

    def __init__(self, share):
        self.share, self.random, self.down_until, self.injected = share, random.Random(0), 0.0, Counter()

    def __call__(self, request):
        fault = None
        if time.monotonic() < self.down_until:
            self.injected["outage"] += 1
            return "drop"
        if self.random.random() < self.share:
            fault = self.random.choice(FAULTS if request.method == "PUT" else FAULTS[:-1])
            self.injected[fault] += 1
        return fault


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def soak(store, proxy, arguments, folder):
    good = {store.run(regression(seed, rows=2000)): seed for seed in range(arguments.runs)}
    bad = [store.run(files={"predictions.csv": b"y_true,y_pred\n"}) for _ in range(arguments.runs // 30)]
    bare = [store.run() for _ in range(arguments.runs // 30)]
    proxy.rule = weather = Weather(arguments.faults)
    command = [sys.executable, "-m", "reporter", "watch", store.experiment, "--tracking-uri", proxy.uri]
    started, memory = time.monotonic(), []
    options = ["--interval", "1", "--format", arguments.format]
    with subprocess.Popen([*command, *options], cwd=folder, stderr=subprocess.PIPE, text=True) as watcher:
        try:
            for line in watcher.stderr:
                if line.startswith("Logged"):
                    memory.append(resident_megabytes(watcher))
                    if len(memory) % 100 == 50:
                        weather.down_until = time.monotonic() + OUTAGE_SECONDS
                elif not line.startswith(("Reading", "Evaluating", "Logging")):
                    print(line[:200].rstrip(), file=sys.stderr)
                if len(memory) == len(good) and sum("reporter_error" in store.tags(run) for run in bad) == len(bad):
                    break
        finally:
            watcher.terminate()
            watcher.stderr.read()
    seconds, tenth = time.monotonic() - started, max(1, len(memory) // 10)
    wrong = [run for run, seed in good.items() if not is_right(store, run, seed, arguments.format)]
    wrong += [run for run in bare if store.tags(run)]
    print(f"{len(good)} runs in {seconds:.0f} s; lost, doubled or wrong: {len(wrong)}", *wrong)
    print(f"{len(proxy.requests)} requests; faults: {dict(weather.injected)}")
    print("Resident MB, by tenths:", *(round(median(memory[n : n + tenth])) for n in range(0, len(memory), tenth)))
    return int(bool(wrong) or watcher.returncode != 0)


def is_right(store, run, seed, formats):
    folder, files = store.tags(run).get("reporter_report", "").removeprefix("reports/"), store.files(run, "reports")
    if set(files) != {f"{folder}/report.{kind}" for kind in ["json", *formats.split(",")]}:
        return False
    value = json.loads(files[f"{folder}/report.json"])["metrics"]["mae"]["value"]
    is_whole = files.get(f"{folder}/report.pdf", b"%%EOF").rstrip().endswith(b"%%EOF")
    is_whole &= files.get(f"{folder}/report.html", b"</html>").rstrip().endswith(b"</html>")
    logged = [metric.value for metric in store.client.get_metric_history(run, "reporter/mae")]
    return is_whole and logged == [value] and abs(value - mae(regression(seed, rows=2000))) < 1e-9


def idle(store, proxy, count, folder):
    """Runs without predictions are the hard case, since they carry no tag."""
    first = store.run()
    with closing(sqlite3.connect(Path(folder, "mlflow.db"))) as database, database:
        database.execute("CREATE TEMP TABLE one AS SELECT * FROM runs WHERE run_uuid = ?", [first])
        for number in range(1, count):
            database.execute("UPDATE one SET run_uuid = ?, end_time = end_time + 1", [f"{number:032x}"])
            database.execute("INSERT INTO runs SELECT * FROM one")
    for sweep in ("first", "second"):
        proxy.requests.clear()
        started, counts = time.monotonic(), reporter.watch(store.experiment, once=True, tracking_uri=proxy.uri)
        print(f"{sweep} sweep: {len(proxy.requests)} requests, {time.monotonic() - started:.1f} s, {counts}")
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--faults", type=float, default=0.02, help="the share of requests that fail")
    parser.add_argument("--format", default="json,html,pdf")
    parser.add_argument("--idle", type=int, metavar="RUNS")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, mlflow_server(folder) as uri, faulty_proxy(uri) as proxy:
        store = Store(uri)
        return idle(store, proxy, arguments.idle, folder) if arguments.idle else soak(store, proxy, arguments, folder)


if __name__ == "__main__":
    sys.exit(main())
