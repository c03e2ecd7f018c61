"""How much more two watchers get done than one, on the same runs.

    python benchmarks/watchers.py [--runs 40] [--rows 10000] [--format json,html,pdf] [--postgres]

Each watcher is a whole `reporter watch --once` process, timed from its start to the last one's exit. The MLflow server
runs on loopback and shares the cores. With --postgres it has a PostgreSQL store and asks for a password.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

os.environ |= {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import psutil
from mlflow_server import mlflow_server, postgres, server_with_passwords
from runs import Store, regression


def sweep(uri, watchers, runs, arguments, folder):
    """The seconds that it takes, the cores that the machine kept busy, and how many reports each watcher made."""
    store = Store(uri)
    made = [store.run(regression(seed, arguments.rows)) for seed in range(runs)]
    command = [sys.executable, "-m", "reporter", "watch", store.experiment, "--once", *store.flags]
    command += ["--format", arguments.format]
    psutil.cpu_percent()
    started = time.perf_counter()
    processes = [
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        for _ in range(watchers)
    ]
    summaries = [process.communicate()[0] for process in processes]
    seconds, cores = time.perf_counter() - started, psutil.cpu_percent() / 100 * psutil.cpu_count()
    left = [store.tags(run).keys() - {"reporter_predictions", "reporter_examined"} for run in made]
    if any(process.returncode for process in processes) or any(keys != {"reporter_report"} for keys in left):
        raise SystemExit(f"A watcher failed, or a run is not cleanly reported: {summaries} {left}")
    return seconds, cores, [int(summary.split()[0]) for summary in summaries]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--format", default="json,html,pdf")
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        if arguments.postgres:
            password = "a-made-up-password"
            os.environ |= {"MLFLOW_TRACKING_USERNAME": "admin", "MLFLOW_TRACKING_PASSWORD": password}
            uri = stack.enter_context(server_with_passwords(folder, stack.enter_context(postgres()), password))
        else:
            uri = stack.enter_context(mlflow_server(folder))
        sweep(uri, 1, 1, arguments, folder)  # warms the caches
        taken = []
        for watchers in (1, 2):
            seconds, cores, reports = sweep(uri, watchers, arguments.runs, arguments, folder)
            print(f"{watchers} watching: {seconds:.1f} s, {cores:.2f} cores busy, reports made {reports}", flush=True)
            taken.append(seconds)
    print(f"Two watchers do {taken[0] / taken[1]:.2f} times the work of one.")


if __name__ == "__main__":
    main()
