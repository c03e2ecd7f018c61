"""Jinja expressions over the record, in which a fact that the record lacks spreads like NaN."""

from collections.abc import Iterator, Mapping, MutableMapping
from functools import cache
from typing import Any

import msgspec
from jinja2 import FunctionLoader, StrictUndefined, Undefined, UndefinedError
from jinja2.environment import TemplateExpression
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reporter._jinja_cache import compiled_cache
from reporter.errors import suggest


class Missing:
    """Arithmetic on it is missing too, and every comparison with it is false."""

    def _spread(self, *_: Any) -> "Missing":
        return self

    def _false(self, *_: Any) -> bool:
        return False

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _spread
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __neg__ = __abs__ = __round__ = _spread
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _false

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __len__(self) -> int:
        return 0


MISSING = Missing()


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"/", "//", "%", "**"})

    def make_globals(self, d: MutableMapping[str, Any] | None) -> dict[str, Any]:
        # Jinja copies the globals for each evaluation, and copying its own ChainMap takes most of the time.
        return dict(super().make_globals(d))

    def call_binop(self, context: Any, symbol: str, left: Any, right: Any) -> Any:
        try:
            value = super().call_binop(context, symbol, left, right)
        except ArithmeticError:
            return MISSING
        return MISSING if isinstance(value, complex) else value

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if obj is MISSING or argument is MISSING:
            return MISSING
        if isinstance(obj, msgspec.Struct):
            if argument not in obj.__struct_fields__:
                raise UndefinedError(f"there is no field '{argument}'.{suggest(str(argument), obj.__struct_fields__)}")
            return _present(getattr(obj, argument))
        if isinstance(obj, dict | list) and not hasattr(obj, str(argument)):
            return _present(super().getitem(obj, argument))
        return super().getitem(obj, argument)


def _present(value: Any) -> Any:
    return MISSING if value is None or isinstance(value, Undefined) else value


_SANDBOX = _Sandbox(
    loader=FunctionLoader(str), bytecode_cache=compiled_cache("rule"), undefined=StrictUndefined, optimized=False
)
_SANDBOX.filters["first"] = lambda items: next(iter(items), MISSING)
_SANDBOX.filters["default"] = lambda value, fallback: fallback if value is MISSING else value
_SANDBOX.tests["defined"] = lambda value: value is not MISSING
_SANDBOX.tests["undefined"] = _SANDBOX.tests["none"] = lambda value: value is MISSING


@cache
def compiled(source: str) -> TemplateExpression:
    """As compile_expression makes it, but through the loader, so that the compiled form is kept."""
    return TemplateExpression(_SANDBOX.get_template(f"{{% set result = ({source}) %}}"), undefined_to_none=False)


def evaluate(source: str, scope: Mapping[str, Any]) -> Any:
    """The expression's value, or MISSING. The scope holds MISSING in place of None."""
    value = compiled(source)(scope)
    if isinstance(value, Undefined):
        str(value)  # raises, naming what is undefined
    return list(value) if isinstance(value, Iterator) else _present(value)


def first_true(conditions: Mapping[Any, str], scope: Mapping[str, Any]) -> Any:
    """The name of the first condition that holds, or None."""
    return next((name for name, source in conditions.items() if source == "true" or evaluate(source, scope)), None)


def for_expressions(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _present(value) for name, value in values.items()}


def for_texts(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: None if value is MISSING else value for name, value in values.items()}


def for_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """As report.json will hold them: what is missing or not finite becomes null."""
    return msgspec.json.decode(msgspec.json.encode(values, enc_hook=_null_if_missing))


def _null_if_missing(value: Any) -> None:
    if value is not MISSING:
        raise TypeError(f"evidence must be numbers, text, lists or tables, not {type(value).__name__}")
