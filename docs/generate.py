"""Rewrites the tables of metrics and options, and reporter/keywords.py: python docs/generate.py"""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

from reporter.data.build.from_arrays import TAKE_VALUES
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.options import OPTIONS, Cost, Horizon, flag

DOCS = Path(__file__).parent
BETTER = {"lower": "lower", "higher": "higher", "zero": "nearer 0", "none": "neither"}
KEYWORDS = '''\
"""The keywords of the Python calls, for editors and type checkers. Written by docs/generate.py from options.py."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Literal, TypedDict


class Keywords(TypedDict, total=False):
{every}

class PredictionKeywords(TypedDict, total=False):
{stored}

class LogReportKeywords(PredictionKeywords, total=False):
{rest}'''


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def metrics(task, usual_range, usual_direction):
    """Keys that share a declaration share a row."""
    keys = defaultdict(list)
    for key, metric in CATALOGUE.items():
        if task in metric.tasks and metric.layer != "custom":
            info = metric.info
            low = "−∞" if info.minimum is None else f"{info.minimum:g}"
            high = "∞" if info.maximum is None else f"{info.maximum:g}"
            scale = [f"{low} to {high}", BETTER[info.direction]]
            unusual = ", ".join(part for part in scale if part not in (usual_range, usual_direction))
            row = (info.title, info.formula, unusual)
            keys[row].append(f"`{key}`" + " ◆" * metric.in_slices)
    rows = [[", ".join(shared), *row] for row, shared in keys.items()]
    return table(["Key", "Name", "Formula", "Range, better"], rows)


def options():
    rows = []
    for name, option in OPTIONS.items():
        usage = f"{flag(name)} {'|'.join(option.choices) or option.placeholder}".strip()
        rows.append([f"`{usage}`", option.description])
    return table(["Flag", "Meaning"], rows)


def accepted(option):
    """The type of what `Options.of` takes for the option, as source code."""
    kind = get_args(option.kind)[0] if get_origin(option.kind) is Annotated else option.kind
    if option.table or option.label:
        return "Any"
    if kind == Horizon:
        return 'int | Literal["all"] | None'
    if kind == Cost:
        return "float | str | None"
    if get_origin(kind) is Literal:
        return f"Literal{json.dumps(option.choices)} | None"
    if get_origin(kind) is dict:
        return "Mapping[Any, str] | str | Iterable[str] | None"
    if option.repeats:
        return "str | Iterable[str] | None"
    return "str | PathLike[str] | None" if kind is str and not option.recorded else f"{kind.__name__} | None"


def keywords():
    def fields(types):
        described = {name: f'    """{option.description}"""\n' for name, option in OPTIONS.items()}
        return "".join(f"    {name}: {kind}\n{described.get(name, '')}" for name, kind in types.items())

    every = {name: accepted(option) for name, option in OPTIONS.items()}
    stored = {name: kind for name, kind in every.items() if OPTIONS[name].stored} | dict.fromkeys(
        sorted(TAKE_VALUES), "Any"
    )
    rest = {name: kind for name, kind in every.items() if name not in stored}
    del stored["predicted"]  # the calls' second parameter
    return KEYWORDS.format(every=fields(every), stored=fields(stored), rest=fields(rest))


def regenerated():
    """Each generated file's path and its fresh text."""
    yield DOCS.parent / "reporter" / "keywords.py", keywords()
    tables = {
        "numeric": metrics("regression", "0 to ∞", "lower"),
        "classes": metrics("binary", "0 to 1", "higher"),
        "options": options(),
    }
    marked = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    for path in (DOCS / "metrics.md", DOCS / "options.md"):
        yield path, marked.sub(lambda found: found[1] + tables[found[2]] + found[3], path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for path, text in regenerated():
        path.write_text(text, encoding="utf-8")
