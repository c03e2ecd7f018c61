"""Fills texts in one language, with the record's facts and a few ways to phrase them at hand."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

from reporter.i18n.language import Translator
from reporter.i18n.phrases import MetricFormatter, PlainFormatter
from reporter.narrative.expressions import first_true, for_expressions
from reporter.narrative.facts import ERROR_RATE, ByMetric
from reporter.narrative.rules import Tell
from reporter.record import Record
from reporter.record.measure import Measure
from reporter.record.skill import Contest

# The fractions people say.
_SPOKEN = sorted(
    {Fraction(1, whole) for whole in (*range(2, 11), 20, 25, 50, 100, 200, 500, 1000)}
    | {Fraction(part, whole) for whole in (3, 4, 5, 10) for part in range(2, whole)}
)
_CLOSE = 0.05
_LISTED = 3


def spoken(share: float) -> Fraction | None:
    """A simple fraction within a twentieth of both the share and its complement, if there is one."""
    nearest = min(_SPOKEN, key=lambda fraction: abs(float(fraction) - share))
    return nearest if abs(float(nearest) - share) <= _CLOSE * min(share, 1 - share) else None


class TextContext:
    def __init__(
        self, language: Translator, record: Record, facts: Mapping[str, Any], tells: Mapping[str, Tell]
    ) -> None:
        self.language, self._record, self._formatter = language, record, MetricFormatter(record, language)
        plain = PlainFormatter(record, language)
        facts = {**facts, **plain.vocabulary.values}
        self._tells, self._scope = tells, for_expressions(facts)
        self._values = {
            **facts,
            "say": self.phrase,
            "tell_of": self.tell_of,
            "of_targets": lambda name: self.text(f"targets.words.{name}"),
            "show": self._show,
            "both": self._both,
            "both_plainly": partial(self._both, formatter=plain),
            "likely": lambda key: plain.measured(key, record.metrics[key])[1],
            "why": lambda measure: language.text(f"causes.{measure.cause}", rows=measure.rows),
            "change": self._change,
            "aspect": self._aspect,
            "share": self._share,
            "some": self._some,
            "shown": ByMetric(record, lambda key: self._show(facts["value"][key], key)),
            "ranged": ByMetric(record, self._ranged),
            "name": ByMetric(record, self._name),
            "term": ByMetric(record, self._term),
        }

    def knows(self, key: str) -> bool:
        """Whether there is such a text, in this language or in English."""
        return key in self._tells or self.language.first_known([key]) is not None

    def text(self, key: str, /, **values: Any) -> str:
        """The text, if it is to be told. Its `tell` gives the other texts of its table."""
        table, _, name = key.rpartition(".")
        return self.tell(table, values, name)

    def tell(self, table: str, values: Mapping[str, Any], name: str, /, **more: Any) -> str:
        """The table's text of that name, or the variant of it that fits; nothing where no condition holds."""
        values = {**values, **more}
        key = self._choose(f"{table}.{name}", values)
        if key is None:
            return ""
        return self.language.text(key, **{**self._values, **values, "tell": partial(self.tell, table, values)})

    def _choose(self, key: str, values: Mapping[str, Any]) -> str | None:
        if (tell := self._tells.get(key)) is None:
            return key
        scope = self._scope | for_expressions(values)
        if isinstance(tell, str):
            return first_true({key: tell}, scope)
        # A language may give one text in place of the variants.
        variant = first_true(tell, scope)
        return self.language.first_known([key, f"{key}.{variant}"] if variant else [key])

    def fill(self, source: str, written_in: str, /, **values: Any) -> str:
        return self.language.fill(source, written_in, **self._values | values)

    def phrase(self, key: str, /, **values: Any) -> str:
        """One of the phrases that several texts share."""
        return self.text(f"findings.{key}", **values)

    def tell_of(self, contest: Contest, name: str) -> str:
        """A sentence or phrase on the model beside a simple alternative."""
        return self.tell("skill", {"c": contest}, name)

    def _show(
        self, value: float | None, key: str | None = None, digits: int = 3, formatter: MetricFormatter | None = None
    ) -> str:
        """A value as the metric's own would be written; with no key, as a bare number."""
        if key is None:
            return self.language.number(value, digits)
        return (formatter or self._formatter).value("accuracy" if key == ERROR_RATE else key, value, digits, unit=True)

    def _both(
        self, one: float, other: float, key: str | None = None, formatter: MetricFormatter | None = None
    ) -> tuple[str, str]:
        """Two values, with the digits it takes to tell them apart."""
        show = partial(self._show, key=key, formatter=formatter)
        pairs = [(show(one, digits=digits), show(other, digits=digits)) for digits in range(3, 8)]
        return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])

    def _name(self, key: str) -> str:
        if key == ERROR_RATE:
            return self.phrase(f"measure.{key}")
        return "R²" if key == "r2" else self._formatter.name(key)

    def _term(self, key: str) -> str:
        return self._name(key) if key in (ERROR_RATE, "r2") else self._formatter.term(key)

    def _aspect(self, key: str) -> str:
        """What the metric stands for, without jargon where the language has such words."""
        if self.language.has(own := f"targets.{self._record.task}.aspect.{key}"):
            return self.text(own)
        return self.phrase(f"aspect.{key}") if self.language.has(f"findings.aspect.{key}") else self._term(key)

    def _ranged(self, key: str) -> str:
        """The value with its interval, where it has one."""
        measure = self._record.metrics.get(key)
        if measure is None:
            return self._show(None)
        middle = self._show(measure.value, key, self._formatter.digits(key, (measure.low, measure.high)))
        return self._with_interval(middle, self._formatter.measured(key, measure)[1])

    def _change(self, difference: Measure, key: str) -> str:
        return self._with_interval(*self._formatter.measured(key, difference, change=True))

    def _with_interval(self, middle: str, interval: str) -> str:
        return self.phrase("ranged", middle=middle, interval=interval) if interval else middle

    def _share(self, share: float) -> str:
        """Such as "1 in 3", "about 1 in 3", "27%", "none" and "all"."""
        if not 0 < share < 1:
            return self.phrase("share.all" if share > 0 else "share.none")
        if (fraction := spoken(share)) is None:
            return self.language.percent(share, 0)
        key = "share.exactly" if abs(fraction - share) < 1e-9 else "share.about"
        return self.phrase(key, part=fraction.numerator, whole=self.language.count(fraction.denominator))

    def _some(self, names: Iterable[str]) -> str:
        """The names in quotes; of many, the first few and how many others."""
        names = list(names)
        listed = names if len(names) <= _LISTED + 1 else names[:_LISTED]
        others = [self.phrase("others", number=len(names) - len(listed))] if listed is not names else []
        return self.language.join([*(self.phrase("quoted", words=name) for name in listed), *others])
