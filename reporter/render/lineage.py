"""What a model was made from, and what of that differs from its champion."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from os.path import commonprefix

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.provenance import Origin
from reporter.record.tracked import LoggedDataset
from reporter.render.model import Cell, Node, TableBlock, label_column, paragraph

_MOST_CHANGES = 25
_MOST_COLUMNS = 12
_MOST_LETTERS = 160


def lineage_facts(formatter: MetricFormatter, origin: Origin) -> list[tuple[str, str]]:
    facts = {"datasets": "\n".join(_dataset(formatter, each) for each in origin.datasets)}
    if model := origin.description:
        facts["flavours"] = formatter.listed(model.flavours)
        facts["inputs"] = _columns(formatter, model.inputs, model.input_count)
        facts["outputs"] = _columns(formatter, model.outputs, model.output_count)
    return [(formatter(f"tracked.lineage.{name}"), text) for name, text in facts.items() if text]


def changes(formatter: MetricFormatter) -> Iterator[Node]:
    """A kind of fact is compared only where both runs logged it."""
    record = formatter.record
    if record.kind != "report" or len(record.provenance.origins) != 2:
        return
    new, old = record.provenance.origins
    now, before = _facts(formatter, new), _facts(formatter, old)
    compared = [kind for kind in now if now[kind] and before[kind]]
    rows, same, more = [], [], 0
    for kind in compared:
        differing = [
            name for name in sorted({*now[kind], *before[kind]}) if now[kind].get(name) != before[kind].get(name)
        ]
        same += [] if differing else [formatter(f"tracked.changes.kinds.{kind}")]
        more += len(differing[_MOST_CHANGES:])
        for name in differing[:_MOST_CHANGES]:
            values = _from_difference(before[kind].get(name), now[kind].get(name))
            cells = [
                Cell(formatter("tracked.changes.absent"), style="soft") if each is None else Cell(each)
                for each in values
            ]
            rows.append([Cell(formatter(f"tracked.changes.rows.{kind}", name=shortened(name, LABEL))), *cells])
    if not compared:
        return
    unknown = [formatter(f"tracked.changes.kinds.{kind}") for kind in now if kind not in compared]
    said = {"same": same, "unknown": unknown, "more": more}
    note = formatter.sentences("tracked.changes", said, same=same, unknown=unknown, more=more)
    columns = [
        label_column(formatter("tracked.changes.what")),
        *(
            label_column(formatter(f"tracked.changes.{role}", name=shortened(each.name, 40)), 33)
            for role, each in (("before", old), ("now", new))
        ),
    ]
    yield TableBlock(columns, rows, [note], key="changes") if rows else paragraph(note)


def _from_difference(*values: str | None) -> list[str | None]:
    """Two long values, such as a pipeline's text, must not be cut to the parts that they share."""
    texts = [value or "" for value in values]
    start = len(commonprefix(texts)) - 30 if max(map(len, texts)) > _MOST_LETTERS else 0  # noqa: RUF071
    return [value and shortened(f"…{value[start:]}" if start > 0 else value, _MOST_LETTERS) for value in values]


def _facts(formatter: MetricFormatter, origin: Origin) -> dict[str, Mapping[str, str]]:
    by_use = defaultdict(list)
    for each in origin.datasets:
        by_use[each.context or each.name].append(_contents(formatter, each))
    return {
        "parameters": origin.parameters,
        "data": {use: "; ".join(sorted(contents)) for use, contents in by_use.items()},
        "commit": {"": origin.commit} if origin.commit else {},
        "libraries": origin.description.libraries if origin.description else {},
    }


def _contents(formatter: MetricFormatter, dataset: LoggedDataset) -> str:
    key = "tracked.lineage.digest" if dataset.rows is None else "tracked.lineage.digest-rows"
    return formatter(key, digest=dataset.digest, rows=dataset.rows)


def _dataset(formatter: MetricFormatter, dataset: LoggedDataset) -> str:
    name = shortened(dataset.name, LABEL) + (f" ({shortened(dataset.context, 30)})" if dataset.context else "")
    return f"{name}: {_contents(formatter, dataset)}" + (
        f", {shortened(dataset.source, 160)}" if dataset.source else ""
    )


def _columns(formatter: MetricFormatter, columns: list[str], count: int) -> str:
    shown = [shortened(each, LABEL) for each in columns[:_MOST_COLUMNS]]
    return "; ".join(shown + [formatter("document.more", count=count - len(shown))] * (count > len(shown)))
