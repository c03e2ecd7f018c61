"""A record's metrics, findings and causes in one language."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any, TypeVar

import msgspec

from reporter.i18n.language import NO_VALUE, Translator
from reporter.i18n.text import shortened
from reporter.i18n.vocabulary import Vocabulary
from reporter.record import Record
from reporter.record.findings import Finding, FindingText, Summary
from reporter.record.measure import Measure, MetricInfo

Translated = TypeVar("Translated")
SIGNS = {"pass": "✓", "fail": "✗", "inconclusive": "?", "critical": "■", "warning": "▲", "caution": "◆", "info": "○"}
# Labels up to this length are shown whole.
LABEL = 80
# A manager reads these more easily as percentages.
_SHARES = ("r2", "vaf", "roc_auc", "average_precision")
_OPTIONAL = ("cost", "selection_rate", "base_rate")
_PEOPLE = ("Brier", "Huber", "Pearson", "Poisson", "Tweedie")


class MetricFormatter:
    def __init__(self, record: Record, language: Translator) -> None:
        self.record, self.language = record, language
        self.unit = record.settings.unit and shortened(record.settings.unit, 40)
        self.vocabulary = Vocabulary(record, language)
        self.positive = record.data.positive and self.vocabulary.called(record.data.positive)
        # The metrics that the glossary must explain.
        self.named: set[str] = set()

    def __call__(self, key: str, /, **values: Any) -> str:
        return self.language.text(key, **self.vocabulary.values | values)

    def sentences(self, table: str, said: Mapping[str, object], /, **values: Any) -> str:
        """The table's texts whose entries in `said` are true, in that order."""
        return " ".join(self(f"{table}.{name}", **values) for name, applies in said.items() if applies)

    def chosen(self, by_language: Mapping[str, Translated]) -> Translated:
        """A record holds the languages there were when it was made."""
        return by_language[next(code for code in (self.language.code, "en", *by_language) if code in by_language)]

    @property
    def summary(self) -> Summary:
        return self.chosen(self.record.summary)

    def findings(self, *severities: str) -> list[tuple[Finding, FindingText]]:
        """Those that tell their own story, worst first."""
        told = (each for each in self.record.findings if each.severity in severities and not each.merged_into)
        return [(finding, self.chosen(finding.wording)) for finding in told]

    def info(self, key: str) -> MetricInfo:
        """A stored record may have a gate on a metric that its glossary lacks, which is then known by its key."""
        return self.record.glossary.get(key) or MetricInfo(
            name=key, title=key, meaning="", formula="", layer="custom", unit="number", direction="none"
        )

    def about(self, key: str, field: str) -> str:
        """A metric's name, title, meaning or formula."""
        text = f"metrics.{key}.{field}"
        # A task may mean something else by it.
        text = own if self.language.has(own := f"metrics.{key}.{self.record.task}.{field}") else text
        # A custom metric may have taken the key of a built-in one that needs an option. Its words are not about it.
        translated = self.language.has(text) and not (key in _OPTIONAL and self.info(key).layer == "custom")
        return self(text) if translated else getattr(self.info(key), field)

    def name(self, key: str) -> str:
        self.named.add(key)
        return self.about(key, "name")

    def term(self, key: str) -> str:
        """The name within a sentence, where an ordinary word has no capital."""
        name = self.name(key)
        is_word = self.info(key).layer != "custom" and name[1:2].islower() and not name.startswith(_PEOPLE)
        return name[0].lower() + name[1:] if is_word and name.split()[0].istitle() else name

    def role(self, option: str) -> str:
        """What a column stands for."""
        return self(text) if self.language.has(text := f"method.roles.{option}") else option

    def unit_of(self, key: str) -> str:
        """For a heading, where the numbers below it stand bare."""
        return self.language.unit(self.info(key), self.unit) or ""

    def name_and_unit(self, key: str) -> str:
        return f"{self.name(key)} ({unit})" if (unit := self.unit_of(key)) else self.name(key)

    def units_note(self, keys: Iterable[str]) -> str:
        """For under a table whose numbers stand bare."""
        by_unit = defaultdict(list)
        for key in filter(self.unit_of, keys):
            by_unit[self.unit_of(key)].append(self.name(key))
        return " ".join(self("tables.units", metrics=names, unit=unit) for unit, names in by_unit.items())

    def value(self, key: str, value: float | None, digits: int = 3, *, unit: bool = False) -> str:
        if self.info(key).unit == "money":
            return self.language.money(value, self.record.settings.currency, digits)
        return self.language.metric(value, self.info(key), self.unit if unit else None, digits)

    def change(self, key: str, value: float | None, digits: int = 3) -> str:
        """A difference of two values, with its sign. One of two percentages is in points."""
        text = ("+" if value and value > 0 else "") + self.value(key, value, digits)
        return self("document.points", number=self.language.without_percent(text)) if "%" in text else text

    def digits(self, key: str, values: Iterable[float | None]) -> int:
        """As many as it takes, within reason, for different values to look different."""
        pairs = list(combinations({value for value in values if value is not None}, 2))
        apart = (n for n in range(3, 8) if all(self.value(key, a, n) != self.value(key, b, n) for a, b in pairs))
        return next(apart, 3)

    def measured(self, key: str, measure: Measure | None, *, change: bool = False) -> tuple[str, str]:
        """The value and its interval, which is empty where there is none."""
        if measure is None or measure.value is None:
            return NO_VALUE, ""
        write = self.change if change else self.value
        digits = self.digits(key, (measure.low, measure.high))
        value = write(key, measure.value, digits)
        if measure.low is None or measure.high is None:
            return value, ""
        return value, self.between(write(key, measure.low, digits), write(key, measure.high, digits))

    def baseline(self, key: str) -> float | None:
        if not (baseline := self.record.baseline) or key not in baseline.metrics:
            return None
        value = baseline.metrics[key].value
        # The mean has no bias, and explains nothing: what the record holds there is rounding error.
        return 0 if baseline.kind == "mean" and key in ("me", "nmb", "r2") and value is not None else value

    def between(self, low: str, high: str) -> str:
        points = self("document.points", number="")
        return self("document.between", low=low.removesuffix(points), high=high)

    def cause(self, measure: Measure) -> str:
        """Why the value, or else its interval, is missing, with no full stop."""
        text = f"causes.{measure.cause}"
        return (self(text, rows=measure.rows) if self.language.has(text) else measure.reason or "").rstrip(".")

    def listed(self, items: Iterable[str], most: int = 12) -> str:
        names = [shortened(item, LABEL) for item in items]
        if len(names) > most:
            names[most - 1 :] = [self("document.more", count=len(names) - most + 1)]
        return self.language.join(names)


class PlainFormatter(MetricFormatter):
    """For the first page, which has no jargon."""

    def info(self, key: str) -> MetricInfo:
        info = super().info(key)
        return msgspec.structs.replace(info, unit="fraction") if key in _SHARES else info

    def name(self, key: str, label: str | None = None) -> str:
        """`label` is the class in question, if that is not the positive one."""
        text = own if self.language.has(own := f"targets.{self.record.task}.names.{key}") else f"numbers.names.{key}"
        self.named.add(key)
        positive = label or self.positive
        if not positive and self.language.has(f"{text}-no-class"):
            return self(f"{text}-no-class")
        return self(text, positive=positive) if self.language.has(text) else self.about(key, "title")


def weakest_first(record: Record, key: str) -> list[str]:
    """The classes. Among equals the larger is first; those without a value are left out."""
    classes = record.classes
    values = {label: group.metrics[key].value for label, group in classes.items() if key in group.metrics}
    known = {label: value for label, value in values.items() if value is not None}
    return sorted(known, key=lambda label: (known[label], -classes[label].rows))
