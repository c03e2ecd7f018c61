"""Whether a report was made under the verifier's gates, rules and settings."""

import copy
from collections.abc import Iterator
from typing import Any

from reporter.config import Config
from reporter.gates.config import read_gates
from reporter.gates.evaluate import verdict_of
from reporter.options import DECISIVE, flag
from reporter.record import Record
from reporter.record.findings import Finding
from reporter.signoff.policy import terms_by_name
from reporter.version import VERSION

_CURE = "Make the report again under this policy."


def policy_violations(record: Record, config: Config) -> list[str]:
    found = [*_other_gates(record, config), *_other_settings(record, config)]
    return [f"{each} {_CURE}" for each in found]


def authors_choices(record: Record, config: Config) -> dict[str, str]:
    """By flag, the settings that shaped the report and that the policy leaves open."""
    chosen, fixed = record.settings.given(), config.options.given()
    sliced = {*fixed.get("slice", ()), *(column for gate in record.gates for column in gate.columns)}
    if sliced >= set(chosen.get("slice", ())):
        chosen.pop("slice", None)
    return {flag(name): _shown(chosen[name]) for name in DECISIVE if name in chosen and chosen[name] != fixed.get(name)}


def _other_gates(record: Record, config: Config) -> Iterator[str]:
    gates = read_gates(config, record.glossary)
    wanted, applied = terms_by_name(gates.terms), terms_by_name(record.gates)
    if wanted != applied:
        changed = sorted(name for name in wanted | applied if wanted.get(name) != applied.get(name))
        yield f"The gates have changed: the policy and the report differ in {', '.join(map(repr, changed))}."
        return
    again = copy.copy(record)
    if any(gate.kind == "no-critical-finding" for gate in gates.terms):
        again.findings = _findings_again(record, config)
    gates.judge(again)
    recorded = {gate.name: gate for gate in record.gates}
    for gate in again.gates:
        if gate.outcome != (claimed := recorded[gate.name].outcome):
            where = f" ({', '.join(gate.where)})" if gate.where else ""
            yield f"The report gives the gate '{gate.name}' as {claimed}, but the policy gives {gate.outcome}{where}."
        elif gate.kind == "no-critical-finding" and (unseen := set(gate.where) - set(recorded[gate.name].where)):
            yield f"The policy's rules have critical findings that the report lacks: {', '.join(sorted(unseen))}."
    if record.verdict != (verdict := verdict_of(record.gates)):
        yield f"The report's verdict is {record.verdict}, but its gates give {verdict}."


def _findings_again(record: Record, config: Config) -> list[Finding]:
    """The author's settings may have kept a critical finding away. A later release's rules must not add one."""
    from reporter.narrative import load_rulebook

    rulebook, again, kept = load_rulebook(config, "en"), copy.deepcopy(record), set()
    if not is_of_this_release(record):
        checks = {check.code: check for check in record.checks}
        thresholds = config.sections.get("rules", {}).get("thresholds", {})
        for code, rule in rulebook.rules.items():
            check, wanted = checks.get(code), thresholds.get(code, {}).items()
            # Only the user's own rules, and those that the policy sets otherwise than the author did, run again.
            is_other = check and (check.outcome == "off" or not wanted <= check.thresholds.items())
            if not (rule.definition.words or rule.off or is_other):
                rule.off = True
                kept.add(code)
        kept |= checks.keys() - rulebook.rules.keys()
    rulebook.find(again)
    return [*(finding for finding in record.findings if finding.code in kept), *again.findings]


def is_of_this_release(record: Record) -> bool:
    from reporter.narrative.rules import built_in_digest

    made_with = record.provenance.versions
    return (made_with.get("mlflow-reporter"), made_with.get("rules")) == (VERSION, built_in_digest())


def _other_settings(record: Record, config: Config) -> Iterator[str]:
    for name in DECISIVE:
        wanted, used = getattr(config.options, name), getattr(record.settings, name)
        # More slices make no gate easier.
        if wanted is None or wanted == used or (name == "slice" and set(wanted) <= set(used or ())):
            continue
        yield f"The policy sets {name} to {_shown(wanted)}, but the report was made with {_shown(used)}."


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={column}" for key, column in value.items())
    text = ", ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    return text or "none"
