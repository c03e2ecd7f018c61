"""Writes the findings, the checks, the reasons and the summaries into a record, in every language."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec

from reporter.config import Config, template_folder
from reporter.errors import InputError
from reporter.i18n.language import Translator, languages, translator
from reporter.narrative.engine import RuleResult, apply_rules, worst_first
from reporter.narrative.expressions import for_json, for_texts
from reporter.narrative.facts import gather
from reporter.narrative.leaderboard import recommend
from reporter.narrative.rules import LoadedRule, read_rules, read_tells
from reporter.narrative.summary import summarise
from reporter.narrative.text_context import TextContext
from reporter.record import Record
from reporter.record.fairness import every_measure
from reporter.record.findings import Check, Finding, FindingText
from reporter.record.measure import Measure

_log = logging.getLogger(__name__)


class Rulebook:
    """The rules, and the languages that tell them. Only a fault in `lang` fails a report."""

    def __init__(self, rules: dict[str, LoadedRule], lang: str, folder: Path | None) -> None:
        self.rules, self._lang, self._tells = rules, lang, read_tells(rules.values())
        self._languages: dict[str, Translator] = {}
        for code in dict.fromkeys([lang, *languages(folder)]):
            with self._dropping_if_faulty(code):
                language = translator(code, folder)
                _compile_own_words(rules.values(), language)
                self._languages[code] = language

    def find(self, record: Record) -> None:
        """Fills `recommended`, `findings`, `checks` and every measure's `reason`."""
        facts = self._facts(record)
        if facts["standing"]:
            record.recommended = facts["recommended"] = recommend(record, facts["standing"])
        results = apply_rules(self.rules.values(), record, facts)
        findings = {result: _finding(result, record) for result in worst_first(results)}
        checks = {result: _check(result) for result in results if result.rule.definition.layer is None}
        for code, context in self._contexts(record, facts).items():
            with self._dropping_if_faulty(code):
                for result, finding in findings.items():
                    finding.wording[code] = _wording(result, context)
                for result, check in checks.items():
                    check.subject[code] = _part(result, "subject", context) or check.code
        record.findings, record.checks = list(findings.values()), list(checks.values())
        for finding in record.findings:
            finding.text = f"{finding.wording[self._lang].text} {finding.wording[self._lang].advice}".strip()
        self._remove_dropped(record)
        self._give_reasons(_measures(record))

    def summarise(self, record: Record) -> None:
        """Fills `summary`, from the findings and the verdict."""
        facts = self._facts(record)
        leading = {code for code, rule in self.rules.items() if rule.definition.leads}
        record.summary = {}
        for code, context in self._contexts(record, facts).items():
            with self._dropping_if_faulty(code):
                record.summary[code] = summarise(record, facts["standing"], leading, context)
        self._remove_dropped(record)
        self._give_reasons(gate.measure for gate in record.gates if gate.measure)

    def _facts(self, record: Record) -> dict:
        return gather(record, self.rules["no-real-difference"].definition.thresholds)

    def _contexts(self, record: Record, facts: dict) -> dict[str, TextContext]:
        return {code: TextContext(language, record, facts, self._tells) for code, language in self._languages.items()}

    @contextmanager
    def _dropping_if_faulty(self, code: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if code == self._lang:
                raise
            _log.warning("The language '%s' is left out of the report. %s", code, error)
            self._languages.pop(code, None)

    def _remove_dropped(self, record: Record) -> None:
        """A record holds a language whole or not at all."""
        for finding in record.findings:
            finding.wording = {code: finding.wording[code] for code in self._languages}
        for check in record.checks:
            check.subject = {code: check.subject[code] for code in self._languages}

    def _give_reasons(self, measures: Iterator[Measure]) -> None:
        reason = cache(lambda cause, rows: self._languages[self._lang].text(f"causes.{cause}", rows=rows))
        for measure in measures:
            if measure.cause:
                measure.reason = reason(measure.cause, measure.rows)


def load_rulebook(config: Config, lang: str) -> Rulebook:
    return Rulebook(read_rules(config), lang, template_folder(config))


def _compile_own_words(rules: Iterable[LoadedRule], language: Translator) -> None:
    """So that a mistake in them shows before any long work, and even if the rule does not fire."""
    for rule in rules:
        if own := rule.definition.words:
            with rule.blamed():
                for source in filter(None, msgspec.structs.astuple(own[_nearest(own, language)])):
                    language.environment.get_template(source)


def _nearest(codes: Collection[str], language: Translator) -> str:
    return next(code for code in (language.code, "en", *codes) if code in codes)


def _finding(result: RuleResult, record: Record) -> Finding:
    """Still without its words."""
    named = (key for each in (result, *result.followers) for key in each.rule.definition.metrics)
    keys = dict.fromkeys(record.primary if key == "primary" else key for key in named)
    return Finding(
        code=result.rule.code,
        severity=result.severity,
        text="",
        evidence=_evidence(result),
        wording={},
        layer=result.rule.definition.layer,
        metrics=[key for key in keys if key in record.glossary],
        shows=list(dict.fromkeys(key for each in (result, *result.followers) for key in each.rule.definition.shows)),
        merged_into=result.leader.rule.code if result.leader else None,
    )


def _check(result: RuleResult) -> Check:
    """Still without its subject."""
    definition = result.rule.definition
    return Check(
        code=result.rule.code,
        outcome=result.outcome,
        subject={},
        condition=" ".join((definition.when or "true").split()),
        thresholds=definition.thresholds,
        evidence=_evidence(result),
    )


def _wording(result: RuleResult, context: TextContext) -> FindingText:
    text = _part(result, "text", context) or ""
    told = (_aside(each, context) for each in result.followers)
    return FindingText(
        title=_part(result, "title", context) or "",
        text=" ".join(filter(None, [text, *told])),
        plain=_part(result, "plain", context) or (text if result.rule.definition.words else ""),
        advice=_part(result, "advice", context) or "",
    )


def _aside(follower: RuleResult, context: TextContext) -> str | None:
    """What a merged finding adds to its leader's story: a sentence written for that, or else its whole text."""
    aside = _part(follower, "aside", context)
    return _part(follower, "text", context) if aside is None else aside


def _part(result: RuleResult, part: str, context: TextContext) -> str | None:
    """A rule's own words, in the nearest language it has; else those under text/, for its case if it has one."""
    rule, values = result.rule, for_texts(result.values)
    if own := rule.definition.words:
        code = _nearest(own, context.language)
        with rule.blamed():
            return (source := getattr(own[code], part)) and context.fill(source, code, **values)
    name = next((name for name in (f"{result.case}.{part}", part) if context.knows(f"{rule.table}.{name}")), None)
    return name and context.tell(rule.table, values, name)


def _evidence(result: RuleResult) -> dict:
    with result.rule.blamed():
        return for_json(result.evidence)


def _measures(record: Record) -> Iterator[Measure]:
    groups = [
        record,
        record.baseline,
        record.diagnostics.training,
        *record.classes.values(),
        *record.targets.values(),
        *record.horizons.values(),
        *record.levels.values(),
        *(record.bands.every if record.bands else ()),
        *record.models.values(),
        *(group for column in record.slices.values() for group in column.values()),
    ]
    lead = record.comparison.lead if record.comparison else {}
    for group in filter(None, groups):
        yield from group.metrics.values()
    for tables in (record.fairness, *(model.fairness for model in record.models.values())):
        yield from every_measure(tables)
    if reference := record.reference:
        yield from (*reference.metrics.values(), *reference.differences.values(), *reference.psi.values())
    for differences in (*record.differences.values(), lead):
        yield from differences.values()
