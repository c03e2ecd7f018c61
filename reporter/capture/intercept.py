"""Passes a function's calls through a handler, under every name that the function has.

Replacing an attribute would miss names imported earlier, and `mlflow.autolog()` discards other patches of what it
patches. So the function object stays, and only its code is exchanged.
"""

import inspect
from collections.abc import Callable
from functools import cache, partial
from types import CodeType, FunctionType
from typing import Any

# Takes the original function, and the call's positional and keyword arguments.
Handler = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]
_PLACEHOLDER = "the handler"
_originals: dict[FunctionType, CodeType] = {}


def intercept(decorated: Any, handler: Handler) -> None:
    """Beneath any decorators. A function that is already intercepted is left as it is."""
    function = inspect.unwrap(getattr(decorated, "__func__", decorated))
    if not isinstance(function, FunctionType) or function in _originals:
        return
    code = function.__code__
    original: Any = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
    original.__kwdefaults__, original.__qualname__ = function.__kwdefaults__, function.__qualname__
    original.__signature__ = vars(function)["__signature__"] = inspect.signature(function)
    forwarding = _forwarding_code(len(code.co_freevars))
    constants = tuple(partial(handler, original) if each == _PLACEHOLDER else each for each in forwarding.co_consts)
    _originals[function] = code
    function.__code__ = forwarding.replace(
        co_consts=constants, co_name=code.co_name, co_filename=code.co_filename, co_firstlineno=code.co_firstlineno
    )


def restore_all() -> None:
    while _originals:
        function, code = _originals.popitem()
        function.__code__ = code
        del vars(function)["__signature__"]


@cache
def _forwarding_code(cells: int) -> CodeType:
    """Python accepts new code for a function only if it closes over as many variables as the old."""
    names = "".join(f"cell{n}, " for n in range(cells))
    body = f"({_PLACEHOLDER!r}).__call__(args, kwargs) if args is not None else ({names})"
    return eval(f"lambda {names}: lambda *args, **kwargs: {body}")(*range(cells)).__code__
