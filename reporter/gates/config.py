"""Reads and checks the [[gate]] tables of reporter.toml."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from reporter.config import Config
from reporter.errors import InputError, suggest
from reporter.gates.evaluate import judge_gate, verdict_of
from reporter.record import Record
from reporter.record.bands import BAND_METRICS
from reporter.record.gates import GateTerms, Kind
from reporter.record.levels import LEVEL_METRICS
from reporter.record.measure import MetricInfo


class Gate(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A [[gate]] table as the user writes it."""

    name: Annotated[str, msgspec.Meta(pattern=r"^[^=\s]([^=]*[^=\s])?$")] | None = None
    metric: str | None = None
    min: float | None = None
    max: float | None = None
    judge: Literal["interval", "value"] = "interval"
    label: str | int | bool | None = msgspec.field(default=None, name="class")
    target: str | int | None = None
    targets: bool = False
    slices: bool | str | Annotated[list[str], msgspec.Meta(min_length=1)] = False
    bands: bool = False
    level: str | None = None
    protected: str | Annotated[list[str], msgspec.Meta(min_length=1)] | None = None
    min_rows: Annotated[int, msgspec.Meta(ge=0)] = 0
    difference: Literal["absolute", "relative"] | None = None
    change: Literal["absolute", "relative"] | None = None
    no_critical_finding: bool = False


class Gates(msgspec.Struct, frozen=True):
    terms: list[GateTerms]

    @property
    def metrics(self) -> list[str]:
        """The metrics that the gates bound."""
        return list(dict.fromkeys(gate.metric for gate in self.terms if gate.metric))

    @property
    def columns(self) -> list[str]:
        """The columns that the gates slice by."""
        return list(dict.fromkeys(column for gate in self.terms if gate.kind == "slices" for column in gate.columns))

    def judge(self, record: Record) -> None:
        """Fill in the record's gates and verdict. Its findings must be there already."""
        record.gates = [judge_gate(gate, record) for gate in self.terms]
        record.verdict = verdict_of(record.gates)


def read_gates(config: Config, custom: Mapping[str, MetricInfo] | None = None) -> Gates:
    """`custom` describes metrics that were declared in another process, such as those in a stored record."""
    if isinstance(config.sections.get("gate"), dict):
        raise InputError(f"{config.path} has [gate]. Write [[gate]], with double brackets, above each gate.")
    gates = config.section("gate", list[Gate], [])
    if not gates:
        return Gates([])
    from reporter.metrics.catalogue.registry import declared

    catalogue = {**(custom or {}), **declared()}
    # A metric of the user's own may have the key of a fairness metric.
    catalogue |= {key: info for key, info in (custom or {}).items() if catalogue[key].layer == "fairness"}
    for number, gate in enumerate(gates, 1):
        if mistake := _shape_mistake(gate) or _metric_mistake(gate, catalogue):
            raise InputError(f"{config.path}, gate {number}: {mistake}")
    kinds = [_kind(gate, catalogue) for gate in gates]
    names = _names(gates, kinds)
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InputError(f"{config.path} has {uses} gates named '{name}'. Give each its own name.")
    return Gates([_terms(*each) for each in zip(gates, names, kinds, strict=True)])


def _shape_mistake(gate: Gate) -> str | None:
    bounds = [bound for bound in (gate.min, gate.max) if bound is not None]
    if gate.no_critical_finding:
        alone = gate == Gate(name=gate.name, no_critical_finding=True)
        return None if alone else "no_critical_finding takes no other key but name. Give it a [[gate]] of its own."
    if gate.metric is None:
        return "it has no metric. Add one, or no_critical_finding = true."
    if not bounds or not all(map(math.isfinite, bounds)):
        return "it needs min, max or both, as finite numbers."
    if bounds != sorted(bounds):
        return f"min ({gate.min:g}) is above max ({gate.max:g}), so nothing could pass. Swap them."
    if (gate.label is not None) + (gate.slices is not False) + (gate.difference is not None) > 1:
        return "class, slices and difference cannot be combined. Write a gate for each."
    if gate.change and (gate.label is not None or gate.slices is not False or gate.difference or gate.min_rows):
        return "change cannot be combined with class, slices or difference. Write a gate for each."
    if gate.targets or gate.target is not None:
        return _target_mistake(gate)
    if gate.bands or gate.level is not None:
        return _part_mistake(gate)
    return None


def _target_mistake(gate: Gate) -> str | None:
    own: dict[str, Any] = {"targets": True, "min_rows": gate.min_rows} if gate.targets else {"target": gate.target}
    if gate != Gate(name=gate.name, metric=gate.metric, min=gate.min, max=gate.max, judge=gate.judge, **own):
        return "target and targets take only metric, min, max and judge, and targets also min_rows. Remove the rest."
    return None


def _part_mistake(gate: Gate) -> str | None:
    """Of a gate on every band, or on a level."""
    key, known = ("bands", BAND_METRICS) if gate.bands else ("level", LEVEL_METRICS)
    own: dict[str, Any] = {"bands": True, "min_rows": gate.min_rows} if gate.bands else {"level": gate.level}
    if gate != Gate(name=gate.name, metric=gate.metric, min=gate.min, max=gate.max, judge=gate.judge, **own):
        return f"{key} cannot be combined with another choice of rows, or with difference. Write a gate for each."
    return None if gate.metric in known else f"{key} takes one of these metrics: {', '.join(known)}."


def _metric_mistake(gate: Gate, catalogue: Mapping[str, MetricInfo]) -> str | None:
    if gate.metric is None:
        return None
    if gate.metric not in catalogue:
        return f"there is no metric '{gate.metric}'.{suggest(gate.metric, catalogue)}"
    info = catalogue[gate.metric]
    if gate.change and info.layer in ("fairness", "stability", "counts"):
        return f"the change in {gate.metric} since the reference is not measured. Remove change, to bound the metric."
    return _groups_mistake(gate, info) or _scale_mistake(gate, info) or _direction_mistake(gate, info)


def _groups_mistake(gate: Gate, info: MetricInfo) -> str | None:
    if info.layer == "fairness":
        bounds = Gate(name=gate.name, metric=gate.metric, min=gate.min, max=gate.max, judge=gate.judge)
        if msgspec.structs.replace(gate, protected=None, min_rows=0) != bounds:
            return f'{gate.metric} takes no class, slices, target or difference. Use protected = "COLUMN".'
    elif gate.protected is not None:
        return f"protected is for fairness metrics. To bound {gate.metric} in every group, write slices."
    elif gate.min_rows and gate.slices is False and not (gate.bands or gate.targets):
        return "min_rows applies to slices. Add slices = true, or remove it."
    return None


def _scale_mistake(gate: Gate, info: MetricInfo) -> str | None:
    """A percentage written where a fraction belongs would let every model through."""
    least = -math.inf if info.minimum is None else info.minimum
    most = math.inf if info.maximum is None else info.maximum
    if apart := gate.difference or gate.change:
        most = 1.0 if apart == "relative" else most - least
        least = -most
    what = f"a bound on the {apart} difference in {gate.metric}" if apart else gate.metric
    cure = " Write 5% as 0.05." if info.unit == "fraction" or apart == "relative" else " Correct the bound."
    if gate.max is not None and gate.max > most:
        return f"max is {gate.max:g}, but {what} is at most {most:g}.{cure}"
    if gate.min is not None and gate.min < least:
        return f"min is {gate.min:g}, but {what} is at least {least:g}.{cure}"
    return None


def _direction_mistake(gate: Gate, info: MetricInfo) -> str | None:
    """A difference that is bounded only on its good side would let every worse model through."""
    needed = {"lower": ["max"], "higher": ["min"], "zero": ["min", "max"], "none": []}[info.direction]
    if not (gate.difference or gate.change) or all(getattr(gate, bound) is not None for bound in needed):
        return None
    what = "change is these rows minus the reference" if gate.change else "difference is this model minus the champion"
    better = "nearer zero" if info.direction == "zero" else info.direction
    return (
        f"the {what}, and {gate.metric} is better when {better}, "
        f"so a far worse model could pass. Give {' and '.join(needed)}."
    )


def _kind(gate: Gate, catalogue: Mapping[str, MetricInfo]) -> Kind:
    if gate.no_critical_finding:
        return "no-critical-finding"
    if catalogue[gate.metric or ""].layer == "fairness":
        return "fairness"
    if gate.difference:
        return "relative-difference" if gate.difference == "relative" else "difference"
    if gate.bands or gate.level is not None:
        return "bands" if gate.bands else "level"
    if gate.targets:
        return "targets"
    if gate.change:
        return "relative-change" if gate.change == "relative" else "change"
    return "overall" if gate.slices is False else "slices"


def _names(gates: list[Gate], kinds: list[Kind]) -> list[str]:
    """Each gate's own name, or one made from its terms and numbered where it repeats."""
    seen: Counter[str] = Counter()
    names = []
    for gate, kind in zip(gates, kinds, strict=True):
        parts = (gate.metric, gate.label, gate.target, gate.level, kind)
        made = "-".join(str(part) for part in parts if part not in (None, "overall", "fairness")).replace("=", "")
        seen[made] += gate.name is None
        names.append(gate.name or (made if seen[made] == 1 else f"{made}-{seen[made]}"))
    return names


def _terms(gate: Gate, name: str, kind: Kind) -> GateTerms:
    named = gate.protected or gate.slices
    columns = [named] if isinstance(named, str) else named
    return GateTerms(
        name=name,
        kind=kind,
        metric=gate.metric,
        label=None if gate.label is None else str(gate.label),
        target=None if gate.target is None else str(gate.target),
        columns=columns if isinstance(columns, list) else [],
        level=gate.level,
        min_rows=gate.min_rows,
        min=gate.min,
        max=gate.max,
        judge=gate.judge,
    )
