"""Keeps the modules that were logged with a model apart from any others of the same names."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


@contextmanager
def own_modules(folder: Path) -> Iterator[None]:
    """MLflow only puts a model's code on the path, so a module that is already imported would stand in for it.

    A champion would then run its challenger's `features.py`, and a model that is rescored the signer's.
    """
    code = folder / "code"
    names = {module.name for module in pkgutil.iter_modules([str(code)])}
    # Packages without an __init__.py.
    names |= {path.relative_to(code).parts[0] for path in code.glob("*/**/*.py")}
    # What does the loading cannot be swapped while it runs.
    names -= {"mlflow", "reporter", *sys.stdlib_module_names}

    def take_out() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}

    others = take_out()
    try:
        yield
    finally:
        take_out()
        sys.modules.update(others)
        sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(folder)]
