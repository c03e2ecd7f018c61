"""What an editor, a type checker and `help` show of the package."""

import ast
import doctest
import inspect
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from reviewing import ANA, needs_ssh, write_policy
from runs import regression

import reporter

ROOT = Path(__file__).parents[1]
CALLS = [name for name in reporter.__all__ if name.islower() and not name.startswith("_")]
POLICY = f"""
format = "json"
gate = [{{ metric = "mae", max = 5 }}]
signoff = {{ allowed_signers = "reviewers", roles = {{ validator = ["{ANA}"] }} }}
"""
SCRIPT = """\
from pathlib import Path
from unittest import mock
import reporter

table = {"y_true": [1.5], "y_pred": [2.5]}
reporter.evaluate(table, slice=["a", "b"], out=Path("out"), positive=1, history=table, format="json").save("out")
reporter.report("run", proba={0: "p0"}, threshold=1, task="binary", unit=None)
reporter.log_report([1.5], [2.5], weight=[2], features=table, labels=[0, 1], lang="vi")
reporter.evaluate(table, treshold=0.5)  # call-arg
reporter.report("run", task="binray")  # arg-type
reporter.compare(table, table, season="weekly")  # arg-type
reporter.log_report([1.5], [2.5], untit="kg")  # call-arg
reporter.log_predictions([1.5], [2.5], lang="vi")  # call-arg
reporter.evaluate(table).metricz  # attr-defined
reporter.evalute  # attr-defined
"""


def test_a_type_checker_sees_the_names_that_exist():
    tree = ast.parse(Path(reporter.__file__).read_text())
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert declared | {"__version__"} == set(reporter.__all__)


def test_importing_the_package_loads_nothing_else():
    script = "import sys, reporter; print(*sorted(name for name in sys.modules if name.startswith('reporter')))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "reporter",
        "reporter.version",
    ]


@pytest.mark.slow
def test_mypy_flags_each_mistake_and_nothing_else(monkeypatch):
    api = pytest.importorskip("mypy.api")
    Path("script.py").write_text(SCRIPT)
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    output = api.run(["script.py", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"])[0]
    found = [(int(line.split(":")[1]), line.split()[-1]) for line in output.splitlines() if ": error:" in line]
    lines = enumerate(SCRIPT.splitlines(), 1)
    assert found == [(number, f"[{line.split()[-1]}]") for number, line in lines if "#" in line], output


@pytest.mark.parametrize("name", CALLS)
def test_a_docstring_covers_each_parameter(name):
    call = getattr(reporter, name)
    described = inspect.getdoc(call).partition("Parameters\n---")[2].partition("\n\n")[0]
    headings = {word.strip("*,") for line in described.splitlines()[1:] if line[0] != " " for word in line.split()}
    assert headings == set(inspect.signature(call).parameters)


@needs_ssh
def test_the_examples_in_the_docstrings(training, keys):
    import mlflow

    from reporter.metrics.catalogue.registry import CATALOGUE

    write_policy(Path(), {ANA: keys[ANA]}, POLICY)
    shutil.copy(keys[ANA], "ana-key")
    training.client.rename_experiment(training.experiment, "prices")
    training.version("prices", training.run(regression()))
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    # The names are in an order in which a report is made, then signed, then verified.
    for name in CALLS:
        names = {"reporter": reporter, "mlflow": mlflow}
        example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(reporter, name)), names, name, None, 0)
        with mock.patch.dict(CATALOGUE):
            failed, tried = runner.run(example)
        assert tried and not failed, name
