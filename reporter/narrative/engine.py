"""Runs the rules over the facts and merges related findings. No words are made here."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

import msgspec

from reporter.narrative.expressions import MISSING, evaluate, for_expressions
from reporter.narrative.rules import LoadedRule
from reporter.record import Record
from reporter.record.findings import Severity

RANK: dict[Severity, int] = {severity: rank for rank, severity in enumerate(get_args(Severity))}


class RuleResult(msgspec.Struct, eq=False):
    entry: LoadedRule
    outcome: Literal["fired", "passed", "not-applicable", "off"] = "not-applicable"
    evidence: dict[str, Any] = {}
    severity: Severity = "info"
    # Which variant of the words fits.
    case: str | None = None
    leader: "RuleResult | None" = None
    followers: list["RuleResult"] = []

    @property
    def values(self) -> dict[str, Any]:
        """What the rule's expressions and words can name, beside the facts."""
        story = {
            "merged": [each.entry.code for each in self.followers],
            "leader": self.leader and self.leader.entry.code,
        }
        return {**story, **self.entry.rule.thresholds, **self.evidence}


def apply_rules(entries: Iterable[LoadedRule], record: Record, facts: Mapping[str, Any]) -> list[RuleResult]:
    """A result for every rule that is meant for this task and kind of report."""
    scope = for_expressions(facts)
    results = [_apply(entry, scope) for entry in entries if _meant_for(entry, record)]
    fired = {result.entry.code: result for result in results if result.outcome == "fired"}
    for result in fired.values():
        if (leader := _leader(result, fired)) is not result:
            result.leader = leader
            leader.followers.append(result)
            leader.severity = max(leader.severity, result.severity, key=RANK.__getitem__)
    for result in fired.values():
        with result.entry.blamed():
            result.case = _first_true(result.entry.rule.cases, scope | result.values)
    return results


def worst_first(results: Iterable[RuleResult]) -> list[RuleResult]:
    """The findings by severity; among equals, those that lead and then the rules' own order."""
    fired = (result for result in results if result.outcome == "fired")
    return sorted(fired, key=lambda each: (-RANK[each.severity], each.leader is not None, not each.entry.rule.leads))


def _meant_for(entry: LoadedRule, record: Record) -> bool:
    rule = entry.rule
    about = {"model": record.kind == "report", "comparison": record.comparison is not None, "data": True}
    return about[rule.about] and (not rule.tasks or record.task in rule.tasks)


def _apply(entry: LoadedRule, facts: Mapping[str, Any]) -> RuleResult:
    if entry.off:
        return RuleResult(entry, "off")
    rule, evidence = entry.rule, {}
    scope = {**facts, **rule.thresholds}
    with entry.blamed():
        if rule.applies and not evaluate(rule.applies, scope):
            return RuleResult(entry)
        for name, source in rule.evidence.items():
            scope[name] = evidence[name] = evaluate(source, scope)
            if evidence[name] is MISSING:
                return RuleResult(entry, evidence=evidence)
        if rule.when and not evaluate(rule.when, scope):
            return RuleResult(entry, "passed", evidence)
        for name, source in rule.details.items():
            scope[name] = evidence[name] = evaluate(source, scope)
        return RuleResult(entry, "fired", evidence, _first_true(rule.severity_when, scope) or rule.severity)


def _first_true(conditions: Mapping[Any, str], scope: Mapping[str, Any]) -> Any:
    return next((name for name, source in conditions.items() if evaluate(source, scope)), None)


def _leader(result: RuleResult, fired: Mapping[str, RuleResult]) -> RuleResult:
    code = next((code for code in result.entry.rule.merges_into if code in fired), None)
    return result if code is None else _leader(fired[code], fired)
