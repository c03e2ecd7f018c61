"""What a report is called, and the line under its title."""

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.provenance import Origin


def title(words: MetricFormatter) -> str:
    record = words.record
    if record.document.title:
        return shortened(record.document.title, 120)
    if record.kind == "comparison" and record.comparison:
        names = [shortened(name, 40) for name in record.models]
        return words("document.compared", names=names, count=len(names))
    if (origin := record.provenance.origins[0]) == Origin(name="model"):  # a table in memory, which has no name
        return words("document.untitled")
    return shortened(origin.name, 120)


def byline(words: MetricFormatter) -> list[str]:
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
