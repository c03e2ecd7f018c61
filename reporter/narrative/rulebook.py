"""Writes the findings, the checks, the reasons and the summaries into a record, in every language."""

from collections.abc import Iterator
from functools import cache

import msgspec

from reporter.config import Config, template_folder
from reporter.i18n.language import Translator, languages
from reporter.narrative.engine import RuleResult, apply_rules, worst_first
from reporter.narrative.expressions import for_json, for_texts
from reporter.narrative.facts import gather
from reporter.narrative.rules import LoadedRule, read_rules
from reporter.narrative.summary import summarise
from reporter.narrative.text_context import TextContext
from reporter.record import Record
from reporter.record.findings import Check, Finding, FindingText
from reporter.record.measure import Measure

# The built-in texts never change, so a long-lived process compiles each only once.
_built_in = cache(Translator)


class Rulebook:
    def __init__(self, entries: dict[str, LoadedRule], spoken: dict[str, Translator], lang: str) -> None:
        self.entries, self._languages, self._lang = entries, spoken, lang

    def find(self, record: Record) -> None:
        """Fills `findings`, `checks` and every measure's `reason`."""
        facts = self._facts(record)
        voices = self._voices(record, facts)
        results = apply_rules(self.entries.values(), record, facts)
        record.findings = [self._finding(result, record, voices) for result in worst_first(results)]
        record.checks = [self._check(result, voices) for result in results if result.entry.rule.layer is None]
        self._give_reasons(_measures(record))

    def summarise(self, record: Record) -> None:
        """Fills `summary`, from the findings and the verdict."""
        facts = self._facts(record)
        leading = {code for code, entry in self.entries.items() if entry.rule.leads}
        voices = self._voices(record, facts)
        record.summary = {code: summarise(record, facts["standing"], leading, voice) for code, voice in voices.items()}
        self._give_reasons(gate.measure for gate in record.gates if gate.measure)

    def _facts(self, record: Record) -> dict:
        return gather(record, self.entries["no-real-difference"].rule.thresholds)

    def _voices(self, record: Record, facts: dict) -> dict[str, TextContext]:
        return {code: TextContext(language, record, facts) for code, language in self._languages.items()}

    def _finding(self, result: RuleResult, record: Record, voices: dict[str, TextContext]) -> Finding:
        wording = {code: self._wording(result, voice) for code, voice in voices.items()}
        named = (key for each in (result, *result.followers) for key in each.entry.rule.metrics)
        keys = dict.fromkeys(record.primary if key == "primary" else key for key in named)
        return Finding(
            code=result.entry.code,
            severity=result.severity,
            text=f"{wording[self._lang].text} {wording[self._lang].advice}".strip(),
            evidence=_evidence(result),
            wording=wording,
            layer=result.entry.rule.layer,
            metrics=[key for key in keys if key in record.glossary],
            merged_into=result.leader.entry.code if result.leader else None,
        )

    def _check(self, result: RuleResult, voices: dict[str, TextContext]) -> Check:
        entry = result.entry
        return Check(
            code=entry.code,
            outcome=result.outcome,
            subject={code: self._words(result, "subject", voice) or entry.code for code, voice in voices.items()},
            condition=" ".join((entry.rule.when or "true").split()),
            thresholds=entry.rule.thresholds,
            evidence=_evidence(result),
        )

    def _wording(self, result: RuleResult, voice: TextContext) -> FindingText:
        text = self._words(result, "text", voice) or ""
        told = (self._aside(each, voice) for each in result.followers)
        return FindingText(
            title=self._words(result, "title", voice) or "",
            text=" ".join(filter(None, [text, *told])),
            plain=self._words(result, "plain", voice) or (text if result.entry.rule.words else ""),
            advice=self._words(result, "advice", voice) or "",
        )

    def _aside(self, follower: RuleResult, voice: TextContext) -> str | None:
        """What a merged finding adds to its leader's story: a sentence written for that, or else its whole text."""
        aside = self._words(follower, "aside", voice)
        return self._words(follower, "text", voice) if aside is None else aside

    def _words(self, result: RuleResult, part: str, voice: TextContext) -> str | None:
        """A rule's own words, in the nearest language it has; else those under text/, for its case if it has one."""
        entry, values = result.entry, for_texts(result.values)
        if own := entry.rule.words:
            source = getattr(own.get(voice.language.code) or own.get("en") or next(iter(own.values())), part)
            with entry.blamed():
                return source and voice.fill(source, **values)
        table = f"findings-{entry.path.stem}.{entry.code}"
        values["tell"] = lambda name: voice.text(f"{table}.{name}", **values)
        keys = (f"{table}.{result.case}.{part}", f"{table}.{part}")
        key = next((key for key in keys if voice.language.has(key) or self._languages["en"].has(key)), None)
        return key and voice.text(key, **values)

    def _give_reasons(self, measures: Iterator[Measure]) -> None:
        reason = cache(lambda cause, rows: self._languages[self._lang].text(f"causes.{cause}", rows=rows))
        for measure in measures:
            if measure.cause:
                measure.reason = reason(measure.cause, measure.rows)


def load_rulebook(config: Config, lang: str) -> Rulebook:
    folder = template_folder(config)
    codes = dict.fromkeys([lang, *languages(folder)])
    spoken = {code: Translator(code, folder) if folder else _built_in(code) for code in codes}
    entries = read_rules(config)
    for entry in entries.values():
        with entry.blamed():
            for sentences in entry.rule.words.values():
                for source in filter(None, msgspec.structs.astuple(sentences)):
                    spoken[lang].environment.get_template(source)
    return Rulebook(entries, spoken, lang)


def _evidence(result: RuleResult) -> dict:
    with result.entry.blamed():
        return for_json(result.evidence)


def _measures(record: Record) -> Iterator[Measure]:
    groups = [
        record,
        record.baseline,
        record.diagnostics.training,
        *record.classes.values(),
        *record.horizons.values(),
        *record.models.values(),
        *(group for column in record.slices.values() for group in column.values()),
    ]
    lead = record.comparison.lead if record.comparison else {}
    for group in filter(None, groups):
        yield from group.metrics.values()
    for differences in (*record.differences.values(), lead):
        yield from differences.values()
