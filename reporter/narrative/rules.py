"""What a rule file holds, and how the files and [rules] in reporter.toml are read."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from reporter.config import Config, explain_mismatch, read_toml
from reporter.errors import InputError, suggest
from reporter.i18n.language import TEMPLATES
from reporter.metrics.catalogue.registry import declared
from reporter.narrative.expressions import compiled
from reporter.options import Task
from reporter.record.findings import Severity
from reporter.record.measure import Layer

_OTHER_EXHIBITS = (
    "decision", "cost-by-threshold", "decision-curve", "training-curve", "second-training-curve", "trials",
    "weak-slices", "worse-slices", "series-table", "class-table", "threshold-table", "training-table", "periods",
    "target-table", "target-differences",
)  # fmt: skip

# When a text is told: its condition, or else its variants, each with a condition, of which the first true one is told.
Tell = str | dict[str, str]
_read_built_in = cache(read_toml)


class Sentences(msgspec.Struct, forbid_unknown_fields=True):
    """A rule's own words in one language."""

    title: str
    text: str
    plain: str | None = None
    advice: str | None = None
    subject: str | None = None
    aside: str | None = None


class RuleDefinition(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """See docs/findings.md for each key."""

    tasks: list[Task] = []
    about: Literal["model", "comparison", "data", "training", "sweep", "reference", "bands"] = "model"
    applies: str | None = None
    thresholds: dict[str, float] = {}
    evidence: dict[str, str] = {}
    when: str | None = None
    details: dict[str, str] = {}
    severity: Severity
    severity_when: dict[Severity, str] = {}
    cases: dict[str, str] = {}
    placeholders: dict[str, str] = {}
    tells: dict[str, Tell] = {}
    metrics: list[str] = []
    shows: list[str] = []
    layer: Layer | None = None
    merges_into: list[str] = []
    leads: bool = False
    words: dict[str, Sentences] = {}

    def expressions(self) -> list[str]:
        tables = (self.evidence, self.details, self.severity_when, self.cases, self.placeholders)
        return [*filter(None, (self.applies, self.when)), *(source for table in tables for source in table.values())]


class LoadedRule(msgspec.Struct, dict=True):
    """A rule in the rulebook."""

    code: str
    path: Path
    definition: RuleDefinition
    off: bool = False

    @cached_property
    def table(self) -> str:
        """The key under which the language files hold this rule's texts."""
        return f"findings-{self.path.stem}.{self.code}"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turns whatever a rule's expressions or words raise into an error that names its file."""
        try:
            yield
        except Exception as error:
            cause = str(error).rstrip(".")
            end = "" if cause.endswith("?") else "."
            raise InputError(
                f"{self.path}: the rule '{self.code}' is faulty: {cause}{end} Correct the file."
            ) from error


class RuleSettings(msgspec.Struct, forbid_unknown_fields=True):
    folder: str | None = None
    off: list[str] = []
    thresholds: dict[str, dict[str, float]] = {}


def read_rules(config: Config) -> dict[str, LoadedRule]:
    """The built-in rules and then the user's, by code, with the settings applied."""
    settings = config.section("rules", RuleSettings, {})
    rules = {rule.code: rule for rule in _read_folder(TEMPLATES / "rules", _read_built_in)}
    if settings.folder is not None:
        _add_own(rules, config.folder / settings.folder, config)
    where = f"{config.path}, [rules]"
    for code in settings.off:
        rules[_known(code, rules, f"{where}: there is no rule")].off = True
    for code, changes in settings.thresholds.items():
        thresholds = rules[_known(code, rules, f"{where}: there is no rule")].definition.thresholds
        for name, value in changes.items():
            if not math.isfinite(value):
                raise InputError(f"{where}: {code}.{name} cannot be {value}. Give a finite number.")
            thresholds[_known(name, thresholds, f"{where}: the rule '{code}' has no threshold")] = value
    return rules


@cache
def built_in_digest() -> str:
    """Tells apart the rules of two commits that have one version number."""
    texts = (path.read_text(encoding="utf-8") for path in sorted(TEMPLATES.glob("rules/*.toml")))
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:8]


def read_tells(rules: Iterable[LoadedRule]) -> dict[str, Tell]:
    """When each text is told, by the text's key: the rules' own, the shared phrases and the summary's sentences."""
    own = {f"{rule.table}.{name}": tell for rule in rules for name, tell in rule.definition.tells.items()}
    return _shared_tells() | own


@cache
def _shared_tells() -> dict[str, Tell]:
    tables = (each for path in TEMPLATES.glob("rules/tells/*.toml") for each in read_toml(path).items())
    return {f"{table}.{name}": tell for table, tells in tables for name, tell in tells.items()}


def _known(name: str, choices: Iterable[str], complaint: str) -> str:
    if name not in choices:
        raise InputError(f"{complaint} '{name}'.{suggest(name, choices) or ' See docs/findings.md for the names.'}")
    return name


def _read_folder(folder: Path, read: Callable[[Path], dict[str, Any]] = read_toml) -> Iterator[LoadedRule]:
    for path in sorted(folder.glob("[!.]*.toml")):
        for code, table in read(path).items():
            try:
                yield LoadedRule(code, path, msgspec.convert(table, RuleDefinition))
            except msgspec.ValidationError as error:
                cure = "Each rule is a table named by its code; see docs/findings.md."
                raise InputError(f"{path}, [{code}]: {explain_mismatch(error, RuleDefinition)} {cure}") from None


def _add_own(rules: dict[str, LoadedRule], folder: Path, config: Config) -> None:
    """Unlike the built-in rules, which the tests cover, these are checked before any long work."""
    own = list(_read_folder(folder))
    if not own:
        raise InputError(f"{config.path}, [rules]: there are no rules in {folder}. Name a folder of .toml files.")
    for rule in own:
        if rules.setdefault(rule.code, rule) is not rule:
            raise InputError(f"{rule.path}: there is already a rule '{rule.code}'. Give this one another code.")
    for rule in own:
        with rule.blamed():
            if not rule.definition.words:
                raise ValueError(f"it needs a table such as [{rule.code}.words.en], with a title and a text")
            if rule.definition.tells:
                raise ValueError("`tells` is for words in the language files; in `words`, write the condition in Jinja")
            for source in rule.definition.expressions():
                compiled(source)
            for key in rule.definition.metrics:
                _known(key, [*declared(), "primary"], "there is no metric")
            for key in rule.definition.shows:
                if not key.startswith(("sweep-", "author-")):  # these are named after parameters, or numbered
                    _known(key, _exhibits(), "there is no figure, table or section")
            for code in rule.definition.merges_into:
                _known(code, rules, "there is no rule")
            if rule.code in _leaders(rule.code, rules, set()):
                raise ValueError("its merges_into leads back to itself")


def _exhibits() -> list[str]:
    """What `shows` can name. Most figures and sections are known by the keys of their texts."""
    figures, document = (read_toml(TEMPLATES / "text" / "en" / f"{name}.toml") for name in ("figures", "document"))
    return [
        *(key for key, texts in figures.items() if isinstance(texts, dict)),
        *document["sections"],
        *_OTHER_EXHIBITS,
    ]


def _leaders(code: str, rules: dict[str, LoadedRule], found: set[str]) -> set[str]:
    for leader in set(rules[code].definition.merges_into) & rules.keys() - found:
        found.add(leader)
        _leaders(leader, rules, found)
    return found
