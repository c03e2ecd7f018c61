"""Times whole processes, and measures the memory of everything they start."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from statistics import median
from typing import NamedTuple

import psutil

QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1", "DISABLE_LATEST_VERSION_CHECK": "true"}
QUIET |= {"DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY": "true"}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    # Stopped at the time limit, so both figures are lower bounds.
    stopped: bool = False

    def __str__(self):
        return (
            f"{'> ' * self.stopped}{self.seconds:.{2 if self.seconds < 10 else 0}f} s"
            + f", {self.megabytes:,.0f} MB" * bool(self.megabytes)
        )


def once(command, limit):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | QUIET
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = psutil.Popen(
            [str(word) for word in command], env=environment, stdout=output, stderr=subprocess.STDOUT
        )
        peaks, done = [0], threading.Event()

        def watch():
            while not done.wait(0.05):
                with contextlib.suppress(psutil.Error):
                    peaks.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
                    if time.perf_counter() - started > limit or psutil.virtual_memory().percent > 90:
                        process.kill()

        threading.Thread(target=watch).start()
        _, status, _ = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        done.set()
        if os.WIFEXITED(status) and os.WEXITSTATUS(status):
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read().decode()[-2000:]}")
    return Cost(seconds, max(peaks) / 1e6, os.WIFSIGNALED(status))


def typical(command, repeats, limit):
    """The median after a run that warms the caches. A run of over 15 s stands alone.

    `command` may be a function, which prepares each run outside the timing and gives its command.
    """
    make = command if callable(command) else lambda: command
    first = once(make(), limit)
    costs = [first] if first.seconds > 15 else [once(make(), limit) for _ in range(repeats)]
    return Cost(median(cost.seconds for cost in costs), median(cost.megabytes for cost in costs), first.stopped)
