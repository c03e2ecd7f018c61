"""What a report is called, and the line under its title."""

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.provenance import Origin


def title(formatter: MetricFormatter) -> str:
    record = formatter.record
    if record.document.title:
        return shortened(record.document.title, 120)
    if record.kind == "comparison" and record.comparison:
        names = list(map(formatter.vocabulary.model_called, record.models))
        if record.sweep and (best := sum(each.name in record.models for each in record.sweep.trials)) < len(
            record.sweep.trials
        ):
            return formatter("tracked.sweep.heading", best=best, trials=len(record.sweep.trials))
        return formatter(
            "document.compared-two" if len(names) == 2 else "document.compared", names=names, count=len(names)
        )
    if (origin := record.provenance.origins[0]) == Origin(name="model"):  # a table in memory, which has no name
        return formatter("document.untitled")
    return formatter.vocabulary.model_called(origin.name) if origin.model else shortened(origin.name, 120)


def byline(formatter: MetricFormatter) -> list[str]:
    record = formatter.record
    origin, document = record.provenance.origins[0], record.document
    parts = []
    if record.kind == "report" and (model := origin.model) and model.name and model.version:
        version = formatter("method.version", name=shortened(model.name, LABEL), version=model.version)
        parts += [version] if version != title(formatter) else []
    elif record.kind == "report" and document.title:
        parts.append(shortened(origin.name, LABEL))
    rows = "document.rows-left-out" if record.data.rows_left_out else "document.rows"
    parts += [
        formatter(rows, rows=record.data.rows, left_out=record.data.rows_left_out),
        formatter.language.date(record.created),
    ]
    if document.owner:
        parts.append(f"{formatter('method.governance.owner')}: {shortened(document.owner, LABEL)}")
    return parts
