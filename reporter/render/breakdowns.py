"""The sections on forecast levels and score bands. Other reports never import their code."""

from collections.abc import Iterator

from reporter.i18n.phrases import MetricFormatter
from reporter.render.model import Section


def breakdown_sections(formatter: MetricFormatter) -> Iterator[Section]:
    record = formatter.record
    if record.levels or any(model.levels for model in record.models.values()):
        from reporter.render.levels import levels_section

        yield Section("levels", formatter("tables.layers.levels"), list(levels_section(formatter)))
    if record.bands:
        from reporter.render.bands import bands_section

        yield Section("bands", formatter("tables.layers.bands"), list(bands_section(formatter, record.bands)))
