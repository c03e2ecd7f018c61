"""reporter run SCRIPT ARGS..."""

import argparse
import builtins
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--store-features", action="store_true", help="store the model's inputs too, to find weak groups"
    )
    parser.add_argument("command", metavar="SCRIPT ARGS", nargs=argparse.PARSER, help="a Python file and its arguments")


def run(arguments: argparse.Namespace) -> int:
    """As `python SCRIPT ARGS...` would. Its exceptions and its call of `sys.exit` end the process as they always do."""
    from reporter.workflows.autolog import autolog

    script = Path(arguments.command[0]).absolute()
    if not script.is_file():
        print(
            f"reporter: there is no script {script}. Give a Python file, as in: reporter run train.py", file=sys.stderr
        )
        return 2
    main = ModuleType("__main__")
    loader = SourceFileLoader("__main__", str(script))
    vars(main).update(__file__=str(script), __loader__=loader, __builtins__=builtins, __cached__=None)
    sys.argv, sys.modules["__main__"] = arguments.command, main
    sys.path[: 0 if sys.flags.safe_path else 1] = [str(script.resolve().parent)]
    autolog(store_features=arguments.store_features)
    try:
        exec(compile(script.read_bytes(), str(script), "exec", dont_inherit=True), vars(main))
    except Exception as error:
        own = error.__traceback__ and error.__traceback__.tb_next
        sys.last_value = error
        sys.excepthook(type(error), error.with_traceback(own), own)
        return 1
    return 0
