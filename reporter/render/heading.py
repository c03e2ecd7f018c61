"""What a report is called, and the line under its title."""

from reporter.record.provenance import Origin
from reporter.render.text import shortened
from reporter.render.words import LABEL, Words


def title(words: Words) -> str:
    record = words.record
    if record.document.title:
        return shortened(record.document.title, 120)
    if record.kind == "comparison" and record.comparison:
        names = [shortened(name, 40) for name in record.models]
        return words("document.compared", names=names, count=len(names))
    if (origin := record.provenance.origins[0]) == Origin(name="model"):  # a table in memory, which has no name
        return words("document.untitled")
    return shortened(origin.name, 120)


def byline(words: Words) -> list[str]:
    record = words.record
    origin, document = record.provenance.origins[0], record.document
    parts = []
    if record.kind == "report" and (model := origin.model) and model.name and model.version:
        parts.append(words("method.version", name=shortened(model.name, LABEL), version=model.version))
    elif record.kind == "report" and document.title:
        parts.append(shortened(origin.name, LABEL))
    parts += [
        words("document.rows", rows=record.data.rows, left_out=record.data.rows_left_out),
        words.language.date(record.created),
    ]
    if document.owner:
        parts.append(f"{words('method.governance.owner')}: {shortened(document.owner, LABEL)}")
    return parts
