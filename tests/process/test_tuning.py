"""Each setting has the effect that it is kept for. Those that last are tried in a process of their own."""

import gc
import os
import platform
import subprocess
import sys

import pytest

from reporter._collector import collecting_later
from reporter.render.pdf import typeset


def printed(script, *words):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS", "MALLOC"))}
    return subprocess.check_output([sys.executable, "-c", script, *words], env=environment, text=True).split()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("main()", ["True", "True", "1"]),
        ("sys.argv += ['--predict-on', 'test.csv']; main()", ["True", "True", "None"]),
        ("main(sys.argv[1:])", ["False", "False", "None"]),
    ],
)
def test_only_a_process_of_its_own_is_tuned_and_a_model_keeps_its_threads(call, expected):
    script = f"""
import gc, os, sys, reporter.cli.inspect
from reporter.cli import main
reporter.cli.inspect.run = lambda arguments: 0
threshold, frozen = gc.get_threshold(), gc.get_freeze_count()
{call}
print(gc.get_threshold() > threshold, gc.get_freeze_count() > frozen, os.environ.get("OPENBLAS_NUM_THREADS"))
"""
    assert printed(script, "inspect", "table.csv") == expected


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_batches_reuse_their_memory():
    script = """
import resource, numpy as np
from reporter._process.tuning import reuse_large_blocks

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(20):
        len([np.ones(100_000) for _ in range(10)])
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

print(faults())
reuse_large_blocks()
print(faults())
"""
    before, after = map(int, printed(script))
    assert after < before / 4


def test_a_pdfs_layout_stays_young_so_that_it_does_not_pile_up_in_a_watcher():
    from weasyprint.formatting_structure.boxes import PageBox

    gc.collect()
    typeset("<p>Line</p>" * 100, {}, "2000-01-01", {})
    gc.collect(0)
    assert not any(type(each) is PageBox for each in gc.get_objects())


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_collection_is_left_as_it_was_even_after_a_failure(switch):
    switch()
    before = gc.isenabled()
    try:
        with pytest.raises(ValueError, match="False"), collecting_later():
            raise ValueError(gc.isenabled())
        assert gc.isenabled() == before
    finally:
        gc.enable()
