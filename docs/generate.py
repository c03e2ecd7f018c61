"""Rewrites the tables of metrics and options from their declarations: python docs/generate.py"""

import re
from pathlib import Path
from typing import Literal, get_args, get_origin

import msgspec

from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.options import Options, flag

DOCS = Path(__file__).parent
BETTER = {"lower": "lower", "higher": "higher", "zero": "nearer 0", "none": "–"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def metrics(task):
    rows = []
    for key, metric in CATALOGUE.items():
        if task in metric.tasks and metric.layer != "custom":
            info = metric.info
            ends = (
                "−∞" if info.minimum is None else f"{info.minimum:g}",
                "∞" if info.maximum is None else f"{info.maximum:g}",
            )
            key = f"`{key}`" + " ◆" * metric.in_slices
            rows.append(
                [
                    key,
                    f"{info.title}. {info.meaning}",
                    info.formula,
                    " to ".join(ends),
                    BETTER[info.direction],
                    ", ".join(info.undefined),
                ]
            )
    return table(["Key", "Meaning", "Formula", "Range", "Better", "Undefined when"], rows)


def options():
    rows = []
    for field in msgspec.structs.fields(Options):
        optional, about = get_args(field.type)
        kind = get_args(optional)[0]
        value = "|".join(get_args(kind)) if get_origin(kind) is Literal else about.extra["placeholder"]
        rows.append([about.extra["group"], f"`{f'{flag(field.name)} {value}'.strip()}`", about.description])
    return table(["Group", "Flag", "Meaning"], rows)


def regenerated():
    """Each page's path and its text with fresh tables."""
    tables = {"numeric": metrics("regression"), "classes": metrics("binary"), "options": options()}
    marked = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    for path in (DOCS / "metrics.md", DOCS / "options.md"):
        yield path, marked.sub(lambda found: found[1] + tables[found[2]] + found[3], path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for path, text in regenerated():
        path.write_text(text, encoding="utf-8")
