"""Whether a report was made under the verifier's gates, rules and settings."""

import copy
from collections.abc import Iterator
from typing import Any

import msgspec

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
    sliced = {
        *fixed.get("slice", ()),
        *(column for gate in record.gates if gate.kind == "slices" for column in gate.columns),
    }
    if sliced >= set(chosen.get("slice", ())):
        chosen.pop("slice", None)
    names = [name for name in DECISIVE if name in chosen and chosen[name] != fixed.get(name)]
    # `log_predictions` declares every role that no column has, which would bury the real choices.
    unused = [name for name in names if chosen[name] in ("", ("",), {})]
    choices = {flag(name): _shown(chosen[name]) for name in names if name not in unused}
    return choices | ({", ".join(map(flag, unused)): "none"} if unused else {})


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
    """The author's settings may have kept a critical finding away. Another release's rules must not add one."""
    from reporter.narrative import load_rulebook

    again, kept = copy.deepcopy(record), set[str]()
    if not is_of_this_release(record):
        config, kept = _only_what_the_policy_changes(record, config)
    load_rulebook(config, "en").find(again)
    return [*(finding for finding in record.findings if finding.code in kept), *again.findings]


def _only_what_the_policy_changes(record: Record, config: Config) -> tuple[Config, set[str]]:
    """Settings that run the user's own rules and those that the author set otherwise; and the codes of the rest."""
    from reporter.narrative.rules import RuleSettings, read_rules

    def with_rules(settings: RuleSettings) -> Config:
        return msgspec.structs.replace(config, sections=config.sections | {"rules": msgspec.to_builtins(settings)})

    given, checks = config.section("rules", RuleSettings, {}), {check.code: check for check in record.checks}
    rules = read_rules(with_rules(RuleSettings(folder=given.folder)))
    kept, thresholds = checks.keys() - rules.keys(), {}
    for code, rule in rules.items():
        # A threshold that this release has dropped is no mistake here.
        wanted = {name: at for name, at in given.thresholds.get(code, {}).items() if name in rule.definition.thresholds}
        check, thresholds[code] = checks.get(code), wanted
        is_changed = check and (
            check.outcome == "off" or any(check.thresholds.get(n, at) != at for n, at in wanted.items())
        )
        if not (rule.definition.words or is_changed or code in given.off):
            kept.add(code)
    off = [code for code in rules if code in kept or code in given.off]
    return with_rules(RuleSettings(folder=given.folder, off=off, thresholds=thresholds)), kept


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
