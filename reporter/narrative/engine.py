"""Runs the rules over the facts and merges related findings. No words are made here."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

import msgspec

from reporter.narrative.expressions import MISSING, evaluate, first_true, for_expressions
from reporter.narrative.rules import LoadedRule
from reporter.record import Record
from reporter.record.findings import Severity

RANK: dict[Severity, int] = {severity: rank for rank, severity in enumerate(get_args(Severity))}


class RuleResult(msgspec.Struct, eq=False):
    rule: LoadedRule
    outcome: Literal["fired", "passed", "not-applicable", "off"] = "not-applicable"
    evidence: dict[str, Any] = {}
    severity: Severity = "info"
    # Which variant of the words fits.
    case: str | None = None
    # For the words alone: the record does not keep them.
    placeholders: dict[str, Any] = {}
    leader: "RuleResult | None" = None
    followers: list["RuleResult"] = []

    @property
    def values(self) -> dict[str, Any]:
        """What the rule's expressions and words can name, beside the facts."""
        story = {
            "merged": [each.rule.code for each in self.followers],
            "leader": self.leader and self.leader.rule.code,
        }
        return {**story, **self.rule.definition.thresholds, **self.evidence, **self.placeholders}


def apply_rules(rules: Iterable[LoadedRule], record: Record, facts: Mapping[str, Any]) -> list[RuleResult]:
    """A result for every rule that is meant for this task and kind of report."""
    scope = for_expressions(facts)
    results = [_apply(rule, scope) for rule in rules if _meant_for(rule, record)]
    fired = {result.rule.code: result for result in results if result.outcome == "fired"}
    for result in fired.values():
        if (leader := _leader(result, fired)) is not result:
            result.leader = leader
            leader.followers.append(result)
            leader.severity = max(leader.severity, result.severity, key=RANK.__getitem__)
    for result in fired.values():
        with result.rule.blamed():
            for name, source in result.rule.definition.placeholders.items():
                result.placeholders[name] = evaluate(source, scope | result.values)
            result.case = first_true(result.rule.definition.cases, scope | result.values)
    return results


def worst_first(results: Iterable[RuleResult]) -> list[RuleResult]:
    """The findings by severity; among equals, those that lead and then the rules' own order."""
    fired = (result for result in results if result.outcome == "fired")
    return sorted(
        fired, key=lambda each: (-RANK[each.severity], each.leader is not None, not each.rule.definition.leads)
    )


def _meant_for(rule: LoadedRule, record: Record) -> bool:
    definition = rule.definition
    about = {"model": record.kind == "report", "comparison": record.comparison is not None, "data": True}
    about |= {"training": any(each.curves for each in record.provenance.origins), "sweep": record.sweep is not None}
    about["bands"] = record.bands is not None
    about["reference"] = record.reference is not None
    return about[definition.about] and (not definition.tasks or record.task in definition.tasks)


def _apply(rule: LoadedRule, facts: Mapping[str, Any]) -> RuleResult:
    if rule.off:
        return RuleResult(rule, "off")
    definition, evidence = rule.definition, {}
    scope = {**facts, **definition.thresholds}
    with rule.blamed():
        if definition.applies and not evaluate(definition.applies, scope):
            return RuleResult(rule)
        for name, source in definition.evidence.items():
            scope[name] = evidence[name] = evaluate(source, scope)
            if evidence[name] is MISSING:
                return RuleResult(rule, evidence=evidence)
        if definition.when and not evaluate(definition.when, scope):
            return RuleResult(rule, "passed", evidence)
        for name, source in definition.details.items():
            scope[name] = evidence[name] = evaluate(source, scope)
        return RuleResult(rule, "fired", evidence, first_true(definition.severity_when, scope) or definition.severity)


def _leader(result: RuleResult, fired: Mapping[str, RuleResult]) -> RuleResult:
    code = next((code for code in result.rule.definition.merges_into if code in fired), None)
    return result if code is None else _leader(fired[code], fired)
