"""What a row costs in Spark, and how large the summaries are. Needs the spark and bench extras, and Java 17.

python benchmarks/spark_cost.py [MILLIONS_OF_ROWS ...]
"""

import os
import sys
import tempfile
import time

import psutil
from pyspark.sql import SparkSession

import reporter
from reporter.data.engine import spark_worker

GROUPS = ("element_at(array('north', 'south', 'east', 'west'), int(id % 4) + 1) as region", "int(rand(3) * 70) as age")
TASKS = {
    "regression": ("100 + 20 * randn(1) as y_true", "100 + 20 * randn(1) + 5 * randn(2) as y_pred", *GROUPS),
    "binary": ("int(rand(2) < rand(1)) as y_true", "rand(1) as y_prob", *GROUPS),
}


def processor_seconds() -> float:
    """Of this process, the JVM and Spark's Python workers."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (me, *me.children(recursive=True)))


def measure(location: str) -> str:
    sizes, merged = [], spark_worker.merge_summaries

    def noting(summaries, merge):
        sizes.append(max(len(each.as_buffer()) for each in summaries["summary"]))
        return merged(summaries, merge)

    spark_worker.merge_summaries = noting
    started, used = time.perf_counter(), processor_seconds()
    try:
        reporter.evaluate(f"spark:{location}")
    finally:
        spark_worker.merge_summaries = merged
    memory = psutil.Process().memory_info().rss
    return (
        f"{time.perf_counter() - started:.0f} s, {processor_seconds() - used:.0f} processor s, {len(sizes)} passes, "
        f"largest summary {max(sizes) / 1e6:.1f} MB, Python driver {memory / 1e6:.0f} MB"
    )


def main() -> None:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master("local[2]").config(map=quiet).getOrCreate()
    for task, columns in TASKS.items():
        # The first, small table warms the JVM and gives the fixed cost.
        for millions in (0.01, *map(float, sys.argv[1:] or (25, 50))):
            with tempfile.TemporaryDirectory() as folder:
                spark.range(int(millions * 1e6), numPartitions=4).selectExpr(*columns).write.parquet(f"{folder}/t")
                print(f"{task}, {millions:g}M rows: {measure(f'{folder}/t')}", flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
