"""Times reporter beside its peers, as whole processes, and prints Markdown tables.

    pip install -e ".[bench]"
    python benchmarks/speed.py [html] [logged] [warm] [panel] [validation] [huge] [shapes] [service] [start]

Each peer gets its own virtual environment under --folder, with the tables (about 6 GB for all parts).
"""

import argparse
import os
import subprocess
import sys
import tempfile
import uuid
import venv
from pathlib import Path

import numpy as np
import polars as pl
import tables
from timing import QUIET, once, typical

os.environ.update(QUIET)

REPORTER = Path(sys.executable).with_name("reporter")
TASKS = ("regression", "binary", "multiclass")
PARTS = ("html", "logged", "warm", "panel", "validation", "huge", "shapes", "service", "start")
REPORTING = ("skore", "deepchecks", "evidently")
PEERS = {
    "skore": ["skore", "pyarrow"],
    "deepchecks": ["deepchecks", "scikit-learn<1.6", "setuptools<80", "numpy<2", "pandas<3", "pyarrow<21"],
    "evidently": ["evidently", "pandas<3", "pyarrow"],
    "fairlearn": ["fairlearn", "pandas", "pyarrow"],
    "mlflow": ["mlflow"],
    "utilsforecast": ["utilsforecast", "polars", "pyarrow"],
}


class Benchmark:
    def __init__(self, arguments, scratch):
        self.arguments, self.folder, self.out = arguments, arguments.folder, Path(scratch)
        self.uri = f"sqlite:///{self.out}/mlflow.db"
        self.folder.mkdir(parents=True, exist_ok=True)

    def time(self, command):
        return typical(command, self.arguments.repeats, self.arguments.limit)

    def ours(self, *words, format="html", command="report"):
        return self.time([REPORTER, command, *words, "--format", format, "--out", self.out])

    def peer(self, name, *words, script=None):
        python = self.folder / "peers" / name / "bin" / "python"
        if not python.exists():
            venv.create(python.parents[1], with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[name]], check=True)
        return self.time([python, Path(__file__).parent / "peers" / f"with_{script or name}.py", *words])

    def html(self):
        header("File to HTML", "reporter", "with PDF", *self.arguments.peers, "Ratios")
        for rows in self.arguments.rows:
            for task in self.arguments.tasks:
                path = tables.predictions(self.folder, task, rows)
                ours = self.ours(path), self.ours(path, format="html,pdf")
                peers = [self.peer(name, task, path, self.out) for name in self.arguments.peers]
                row(f"{task}, {rows:,}", *ours, *peers, ", ".join(ratio(min(peers), each) for each in ours))

    def finished_runs(self, path, count=1):
        """A new experiment's name, and the ids of its runs, which each hold this table."""
        from mlflow import MlflowClient

        client, name = MlflowClient(self.uri), uuid.uuid4().hex
        experiment = client.create_experiment(name, str(self.out / name))
        runs = [client.create_run(experiment).info.run_id for _ in range(count)]
        for run in runs:
            client.log_artifact(run, path, "predictions")
            client.set_terminated(run)
        return name, runs

    def logged(self, rows=1_000_000):
        header("Logged to a run on SQLite", "reporter, with PDF", "mlflow.models.evaluate", "Ratio")
        for task in self.arguments.tasks:
            path = tables.predictions(self.folder, task, rows)

            def on_a_new_run(path=path):
                return [REPORTER, "report", *self.finished_runs(path)[1], "--tracking-uri", self.uri, "--out", self.out]

            ours, theirs = self.time(on_a_new_run), self.peer("mlflow", task, path, self.uri)
            row(f"{task}, {rows:,}", ours, theirs, ratio(theirs, ours))

    def warm(self):
        header("In a warm process, 10,000 rows", "`log_report`", "without the PDF", "mlflow.models.evaluate")
        for task in self.arguments.tasks:
            words = task, tables.predictions(self.folder, task, 10_000), self.uri
            output = subprocess.check_output([sys.executable, Path(__file__).with_name("warm.py"), *words], text=True)
            row(task, *(f"{float(seconds):.2f} s" for seconds in output.split()))

    def panel(self):
        header("Forecasts to the record", "reporter", "utilsforecast", "Ratio")
        path, history = tables.panel(self.folder)
        ours = self.ours(path, "--history", history, "--season", 7, "--horizon", "all", format="json")
        theirs = self.peer("utilsforecast", path, history, self.out)
        row("30,490 series, 28 steps, 500 of history", ours, theirs, ratio(theirs, ours))

    def validation(self):
        header("Binary, to HTML", "reporter", "Peer", "Ratio")
        path = tables.predictions(self.folder, "binary", 100_000)
        ours, theirs = self.ours(path, "--protected", "region"), self.peer("fairlearn", path, self.out, "region", 100)
        row("Fairness, 100,000 rows, beside Fairlearn's 100 resamples", ours, theirs, ratio(theirs, ours))
        now, then = (tables.with_features(self.folder, seed) for seed in (0, 1))
        ours = self.ours(now, "--reference", then)
        theirs = self.peer("evidently", "binary", now, then, self.out, script="evidently_drift")
        row("A reference period, 1M rows of 50 features, beside Evidently", ours, theirs, ratio(theirs, ours))

    def huge(self):
        header("Parquet to HTML", "10,000,000 rows", "30,000,000 rows", "100,000,000 rows")
        for task in ("regression", "binary"):
            row(task, *(self.ours(tables.predictions(self.folder, task, n * 10**6)) for n in (10, 30, 100)))

    def shapes(self):
        header("Other work, to HTML", "reporter")
        rng, million = np.random.default_rng(1), tables.frame("regression", 1_000_000)
        million.write_csv(path := self.out / "table.csv")
        row("CSV, 1M rows", self.ours(path))
        million.to_pandas().to_json(path := self.out / "table.json", orient="split", index=False)
        row("`log_table` JSON, 1M rows", self.ours(path))
        million.write_parquet(path := self.out / "table.parquet")
        in_memory = "import pandas, reporter; reporter.evaluate(pandas.read_parquet(%r)).save(%r, format='html')"
        row("pandas frame, 1M rows", self.time([sys.executable, "-c", in_memory % (str(path), str(self.out))]))

        models = {f"m{each}": million["y_pred"] + rng.normal(0, each + 1, million.height) for each in range(20)}
        million.drop("y_pred").with_columns(**models).write_parquet(path)
        row("20 models, 1M rows", self.ours(path, *(f"--predicted={name}" for name in models), command="compare"))
        tables.frame("multiclass", 50_000, classes=1000).write_parquet(path)
        row("1,000 classes with probabilities, 50,000 rows", self.ours(path))
        columns = {f"x{each}": pl.Series(rng.integers(5, size=100_000)) for each in range(200)}
        million.head(100_000).with_columns(**columns).write_parquet(path)
        row("200 columns searched, 100,000 rows", self.ours(path))
        row("200 declared slice columns, 100,000 rows", self.ours(path, *(f"--slice={name}" for name in columns)))
        self.ours(tables.predictions(self.folder, "binary", 10_000))
        row("`render`", self.ours(self.out / "report.json", command="render"))

    def service(self):
        header("On SQLite, 10,000 rows a run", "reporter")
        path, key, policy = (
            tables.predictions(self.folder, "binary", 10_000),
            self.out / "key",
            self.out / "policy.toml",
        )
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        (self.out / "signers").write_text(f"a@example.org {key.with_suffix('.pub').read_text()}")
        policy.write_text('[signoff]\nallowed_signers = "signers"\nroles = { validator = ["a@example.org"] }\n')
        run = [*self.finished_runs(path)[1], "--tracking-uri", self.uri, "--config", policy]
        once([REPORTER, "report", *run, "--out", self.out], self.arguments.limit)
        decision = ["--decision", "approve", "--as", "a@example.org", "--role", "validator", "--key", key, "--yes"]
        row("`sign`", once([REPORTER, "sign", *run, *decision], self.arguments.limit))
        row("`verify`", self.time([REPORTER, "verify", *run]))
        watch = [REPORTER, "watch", self.finished_runs(path, 20)[0], "--once", "--tracking-uri", self.uri]
        row("`watch --once`, 20 runs with PDF", once(watch, self.arguments.limit))

    def start(self):
        header("Start", "reporter")
        row("`reporter --help`", self.time([REPORTER, "--help"]))
        row("`import reporter`", self.time([sys.executable, "-c", "import reporter"]))


def ratio(theirs, ours):
    return f"{'> ' * theirs.stopped}{theirs.seconds / ours.seconds:.1f}×"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000, 10_000_000])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--peers", nargs="+", choices=REPORTING, default=REPORTING)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a process is stopped")
    parser.add_argument("--folder", type=Path, default=Path("build/benchmark"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, scratch)
        for part in arguments.parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
