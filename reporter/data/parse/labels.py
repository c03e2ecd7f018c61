"""Class labels: which spellings are one class, which mean "missing", and which class is the positive one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from reporter.data import limits
from reporter.data.engine.table import ROW, Table, distinct_values
from reporter.data.parse.values import MISSING, Place, as_key, format_list, quote_value, unwrap_values
from reporter.errors import InputError

# What may separate the labels of a set.
DELIMITERS = "|;,"
# With a decimal comma, or commas between thousands.
_AMOUNT = re.compile(r"[^\d,]*(?:[\d. ]*\d,\d+|\d{1,3}(?:,\d\d\d?)*,\d{3}(?:\.\d+)?)[^\d,]*")
_TRUTHS = {"true": "1", "false": "0"}
# Negative to positive.
_PAIRS = (("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"))
# As likely to be a class (North America; no fault) as a gap.
_LIKELY_CLASSES = ("na", "none", "nil", "missing")


def label_key(label: str) -> str:
    """The same for 1, 1.0 and True."""
    text = re.sub(r"^(-?\d+)\.0+$", r"\1", label.strip())
    return _TRUTHS.get(text.lower(), text)


def _is_number(key: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", key))


def natural_key(label: str) -> tuple[object, ...]:
    """A key that sorts 2 before 10, and fold2 before fold10."""
    if _is_number(key := label_key(label)):
        return 0, float(key), label
    return 1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold()), label


class CodeReader(Struct, frozen=True):
    """Gives each known value its code, and null to the rest."""

    place: Place
    values: pl.Series
    codes: Sequence[int | None]

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        values = unwrap_values(values, self.place).cast(self.values.dtype)
        if self.values.is_empty():
            return pl.repeat(None, len(values), dtype=pl.Int16, eager=True)
        return values.replace_strict(self.values, pl.Series(self.codes, dtype=pl.Int16), default=None)


class LabelColumn(Struct):
    table: Table
    place: Place
    is_actual: bool
    values: pl.Series
    # One for each value; None for an empty one.
    spellings: list[str | None]

    @classmethod
    def read(cls, table: Table, column: str, *, is_actual: bool) -> "LabelColumn":
        place = Place(table.name, column)
        values = distinct_values(table, column, limits.CLASSES, partial(unwrap_values, place=place))
        cure = "If it holds quantities, use --task regression."
        limits.check_limit(len(values), limits.CLASSES, f"classes in {place}", cure)
        spellings = as_key(values).to_list()
        longest = max(map(len, filter(None, spellings)), default=0)
        limits.check_limit(longest, limits.TEXT, f"characters in a class of {place}", "Choose a column of labels.")
        return cls(table, place, is_actual, values, spellings)

    def copy(self) -> "LabelColumn":
        return replace(self)

    def refusal(self, spelling: str, complaint: str) -> InputError:
        """The error for the first row with this label."""
        place, value = self.place, self.values.gather([self.spellings.index(spelling)])
        kind = self.values.dtype

        def first(chunk: pl.DataFrame) -> list[int]:
            return chunk[ROW].filter(unwrap_values(chunk[place.column], place).cast(kind) == value).head(1).to_list()

        row = self.table.map_reduce([ROW, place.column], first, lambda left, right: left or right)[0]
        return InputError(f"Column {place}, row {row:,}: {quote_value(spelling)} {complaint}")


class Classes(Struct):
    """Every class met, numbered in that order."""

    keys: list[str] = []
    names: list[str] = []
    # Keys to codes, and normalised keys where that is unambiguous.
    _codes: dict[str, int] = {}
    _normalised: dict[str, int | None] = {}

    @classmethod
    def of(cls, labels: Iterable[str]) -> "Classes":
        classes = cls()
        for label in labels:
            classes.add(label)
        return classes

    def add(self, label: str) -> int:
        key = label_key(label)
        if key not in self._codes:
            self._codes[key] = len(self.keys)
            self._normalised[normalise_label(key)] = (
                None if normalise_label(key) in self._normalised else len(self.keys)
            )
            self.keys.append(key)
            self.names.append(label.capitalize() if label.lower() in _TRUTHS else key)
        return self._codes[key]

    def code(self, label: str) -> int | None:
        key = label_key(label)
        return self._codes.get(key, self._normalised.get(normalise_label(key)))

    def reader(self, column: LabelColumn) -> CodeReader:
        return CodeReader(column.place, column.values, [self.code(each) if each else None for each in column.spellings])


def normalise_label(label: str) -> str:
    """Text that is the same for spellings that differ only as typing does."""
    text = re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", label).casefold())
    return re.sub(r"(?<=[^\W\d])\.$", "", text)


def gather_classes(columns: Sequence[LabelColumn], *, trusted: bool) -> Classes:
    """The columns' classes, spelt as in the actuals, which come first. `trusted` accepts any set of labels."""
    used: dict[bool, set[str]] = {True: set(), False: set()}
    for column in columns:
        used[column.is_actual].update(label_key(each) for each in column.spellings if each)
    both, every = used[True] & used[False], used[True] | used[False]
    words = {key for key in every if key.lower() not in MISSING and not _is_number(key) and "inf" not in key.lower()}
    has_words = bool(words) and not any({word.lower() for word in words} <= set(pair) for pair in _PAIRS)

    def is_class(key: str) -> bool:
        if key.lower() in ("inf", "-inf", "infinity", "-infinity"):
            return has_words and key in both
        return key.lower() not in MISSING or (has_words and (key in both or key.lower() in _LIKELY_CLASSES))

    # Spellings that differ in case are one class, unless actuals and predictions both tell them apart.
    spellings = defaultdict(list)
    for key in sorted(filter(is_class, every), key=lambda key: (key not in both, key not in used[True], key)):
        spellings[normalise_label(key)].append(key)
    kept = {
        key
        for keys in spellings.values()
        for key in (keys if len(both & set(keys)) > 1 or _are_letters(keys, used[True]) else keys[:1])
    }
    classes = Classes.of(each for column in columns for each in column.spellings if each and label_key(each) in kept)
    for column in columns:
        column.spellings = [each if each and is_class(label_key(each)) else None for each in column.spellings]
    _refuse_unknown_labels(columns, classes, trusted)
    return classes


def look_like_sets(cells: set[str], delimiter: str) -> bool:
    """In sets, a member that follows another also stands in other places.

    In classes such as 'Yes, often' and 'Toys|Lego', each part keeps its place.
    """
    if all(_AMOUNT.fullmatch(each) for each in cells if delimiter in each):
        return False
    sets = [[part for part in map(str.strip, each.split(delimiter)) if part] for each in cells]
    places = Counter(member for member, _ in {(member, at) for each in sets for at, member in enumerate(each)})
    moves = [places[member] > 1 and each.count(member) == 1 for each in sets for member in each[1:]]
    return 2 * sum(moves) > len(moves)


def refuse_label_sets(columns: Sequence[LabelColumn]) -> None:
    every = {each for column in columns for each in column.spellings if each}
    for mark in (mark for mark in DELIMITERS if look_like_sets(every, mark)):
        column, label = next((each, label) for each in columns for label in each.spellings if label and mark in label)
        raise column.refusal(
            label, "is a set of labels. Say --task multilabel or, if each set is one class, --task multiclass."
        )


def _are_letters(keys: list[str], actuals: set[str]) -> bool:
    """In handwriting, a and A are two classes."""
    return len(keys[0]) == 1 and set(keys) <= actuals and len(actuals) > 10


def _refuse_unknown_labels(columns: Sequence[LabelColumn], classes: Classes, trusted: bool) -> None:
    """Actuals and predictions that are coded differently would give a report of nothing but errors."""

    def keys(column: LabelColumn) -> dict[str, str]:
        return {classes.keys[classes.code(each) or 0]: each for each in column.spellings if each}

    actual = keys(columns[0])
    for column in columns[1:]:
        other = keys(column)
        unknown = [label for key, label in other.items() if key not in actual]
        if not unknown or not actual or conventional_pair([*actual, *other]):
            continue
        fractions = [label for label in unknown if _is_number(label) and "." in label]
        disjoint = len(unknown) == len(other) and len(actual) + len(other) > 2
        if len(fractions) > 2:
            raise column.refusal(fractions[0], "is no class. For quantities, say --task regression.")
        if disjoint or (not trusted and column.table.height >= 20 and _is_recoded(set(actual), set(other))):
            cure = "" if disjoint else " If these are all different classes, say --task multiclass."
            raise column.refusal(
                unknown[0],
                f"is not among the actual labels. This column has {format_list(other.values())}, and "
                f"{columns[0].place} has {format_list(actual.values())}. Use the same labels in both.{cure}",
            )
    words = [key for key in classes.keys if not _is_number(key)]
    holders = [column for column in columns if len(words) == 1 and words[0] in keys(column)]
    if len(holders) == 1 and len(classes.keys) > 2 and not trusted:
        complaint = "is text among numbers. Correct it or, if it is a class of its own, say --task multiclass."
        raise holders[0].refusal(keys(holders[0])[words[0]], complaint)


def _is_recoded(actual: set[str], other: set[str]) -> bool:
    """Two classes under other names, or classes counted from 0 in one column and from 1 in the other."""
    if len(actual) == len(other) == 2:
        return True
    if not all(key.isdigit() for key in actual | other):
        return False
    return any({int(key) + shift for key in actual} == set(map(int, other)) for shift in (1, -1))


def conventional_pair(keys: Iterable[str]) -> tuple[str, str] | None:
    """The negative and the positive label, if these are among a pair whose positive class goes without saying."""
    plain = set(map(normalise_label, keys))
    return next((pair for pair in _PAIRS if plain <= set(pair)), None)
