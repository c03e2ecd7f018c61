"""The reader's own words for a row, a class and a model, and the round number of rows that counts are given in."""

import re
from typing import Any

from reporter.i18n.language import Translator
from reporter.i18n.text import shortened
from reporter.record import Record

# As classes, these say nothing to a reader.
_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "-1", "false", "no")
_LENGTH, _CLASS_LENGTH = 40, 60
_FOR_TEXTS = ("noun", "nouns", "opponent", "is_nameless", "called", "model_called", "group_called")
# How slices are labelled.
_GROUPS = {
    "missing": "(∅)",
    "rare": "(…)",
    "under": r"< (\S+)",
    "from": r"≥ (\S+)",
    "range": r"(−?[\d.]+ ?– ?−?[\d.]+)",
    "value": r"(?s)(.*)",
}


class Vocabulary:
    def __init__(self, record: Record, language: Translator) -> None:
        self._record, self._language = record, language
        usual = (language.text("document.case.one"), language.text("document.case.many"))
        self.noun, self.nouns = (shortened(each, _LENGTH) for each in record.document.case or usual)
        # Only a champion that held the alias is known to be in use.
        is_in_use = any(origin.alias for origin in record.provenance.origins)
        self.opponent = language.text("gates.opponent.current" if is_in_use else "gates.opponent.other")
        self._labels = {_spelling(label): word for label, word in record.document.labels.items()}

    @property
    def values(self) -> dict[str, Any]:
        """What every text can name."""
        return {name: getattr(self, name) for name in _FOR_TEXTS}

    def is_nameless(self, label: str) -> bool:
        """Whether the class is one of two, and has only a code such as 1."""
        data = self._record.data
        coded = data.task == "binary" and (data.positive or "").lower() in _YES and label.lower() in _YES + _NO
        return coded and _spelling(label) not in self._labels

    def called(self, label: str) -> str:
        """A class's name."""
        if self.is_nameless(label):
            return self._language.text(
                "document.positive-class" if label.lower() in _YES else "document.negative-class"
            )
        return shortened(self._labels.get(_spelling(label), label), _CLASS_LENGTH)

    def model_called(self, name: str) -> str:
        """A model's name; a registered one's as people say it."""
        model = next((each.model for each in self._record.provenance.origins if each.name == name), None)
        if model and name == f"{model.name}/{model.version}":
            return self._language.text("method.version", name=shortened(model.name or "", 60), version=model.version)
        return shortened(name, 60)

    def group_called(self, column: str, label: str) -> str:
        """A clause such as "age is 50 or more"."""
        kind, value = next(((kind, found[1]) for kind, form in _GROUPS.items() if (found := re.fullmatch(form, label))))
        column, value = shortened(column, _LENGTH), shortened(value, _LENGTH)
        return self._language.text(f"document.group.{kind}", column=column, value=value)


def round_total(record: Record) -> int:
    """Of how many rows to speak: enough to count the positive ones in, but not many more than were tested."""
    facts, total = record.diagnostics.classes, 100
    while facts and facts.prevalence and facts.prevalence * total < 30 and 5 * total <= record.data.rows:
        total *= 10
    return total


def _spelling(label: str) -> str:
    return label.casefold().removesuffix(".0")
