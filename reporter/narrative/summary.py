"""Chooses the sentences of the summary. They are in text/LANG/summary.toml, their conditions in rules/tells/."""

from collections.abc import Collection

from reporter.i18n.gate_phrases import requirement_name
from reporter.i18n.phrases import PlainFormatter
from reporter.narrative.gain import gain_notes, kind_of_result
from reporter.narrative.leaderboard import Standing
from reporter.narrative.next_step import (
    first_unmet,
    held_up_by_small_groups,
    rows_to_settle,
    threshold_meets,
    undecided_at,
)
from reporter.narrative.reference import reference_reading
from reporter.narrative.text_context import TextContext
from reporter.record import Record
from reporter.record.fairness import SMALL
from reporter.record.findings import Finding, Summary
from reporter.record.gates import GateResult

# Findings that qualify a recommendation.
_TRADE_OFFS = ("lower-average-heavier-tail", "trade-off", "worse-slice", "worse-target", "lead-from-threshold")
# These restate where the models stand, how the decisions fall, and that there is no skill.
_OF_STANDING = ("worse-than-champion", "no-real-difference", "identical-predictions")
_OF_DECISIONS = ("misses-positives", "false-alarms", "accuracy-paradox")
_OF_THRESHOLD = (*_OF_DECISIONS, "worse-than-constant", "class-never-predicted", "cheaper-threshold", "over-capacity")
_OF_SKILL = (
    "worse-than-naive", "worse-than-benchmark", "worse-than-constant", "worse-than-mean", "barely-beats-mean",
    "near-chance", "scores-reversed", "best-lacks-skill", "targets-lack-skill",
)  # fmt: skip
# Page 1 has room for at least this many findings.
_ON_FIRST_PAGE = 3
_INNER_QUOTES = str.maketrans("“”", "‘’")


def summarise(record: Record, standing: Standing | None, leading: Collection[str], context: TextContext) -> Summary:
    """`leading` names the findings that change how every number is read, and so come first."""
    writer = _Writer(record, leading, context)
    if record.kind == "comparison" and standing:
        return writer.comparison(standing)
    return writer.report(standing)


class _Writer:
    def __init__(self, record: Record, leading: Collection[str], context: TextContext) -> None:
        assert record.skill
        self.record, self.skill, self.context = record, record.skill, context
        self.shown = [each for each in record.findings if each.merged_into is None and each.severity != "info"]
        self.concerns = [each for each in self.shown if each.severity != "caution"]
        self.leading = [each for each in self.shown if each.severity == "critical" or each.code in leading]
        self.trade_offs = [each for each in self.shown if each.code in _TRADE_OFFS]
        # What the summary tells in its own words, so that the list of risks need not.
        self.told = [each.code for each in self.shown if self._is_restated(each)]

    def _is_restated(self, finding: Finding) -> bool:
        if finding.code in _OF_SKILL:
            return self.skill.outcome != "beats" or finding.code == "barely-beats-mean"
        if finding.code == "identical-predictions":
            return len(self.record.models) == 2
        counted = finding.code in (*_OF_DECISIONS, "heavy-tail") and finding.severity == "caution"
        return counted or finding.code in _OF_STANDING

    def report(self, standing: Standing | None) -> Summary:
        result = "targets.summary" if self.record.targets else f"summary.{kind_of_result(self.record)}"
        notes, versus = gain_notes(self.record), self._champion(standing)
        results = (*_OF_STANDING, *_OF_DECISIONS, *_OF_SKILL)
        alarm = next((each for each in self.leading if each in self.concerns and each.code not in results), None)
        self.told += [alarm.code] if alarm else []
        next_step, best = self._next_step(versus, notes), self.record.best_threshold
        self.told += ["cheaper-threshold"] if best and f"--threshold {best.typed}" in next_step else []
        headline = [
            self._verdict("headline"),
            self._conclusion(self._of_skill("result"), self._say(f"champion.{versus}.result") if versus else ""),
            self._part(alarm, "plain") if alarm else "",
        ]
        plain = [
            self._readings() or ("" if self.skill.metric == "cost" else self._of_skill("measure")),
            self._margin(standing, versus) if standing and versus in ("better", "worse") else "",
            self._say("comparison.split.plain") if versus == "split" else "",
            self.context.text(f"{result}.plain", **notes),
            self._say("money.plain", **notes),
            reference_reading(self.record, self.context, self.shown[:_ON_FIRST_PAGE]),
            *(self._part(each, "plain") for each in self.record.findings if each.layer in ("levels", "bands")),
            self._say("scope.weighted") if "weight" in self.record.data.columns else "",
        ]
        paragraph = [
            self._scope(),
            self._skill_in_numbers(),
            self.context.text(f"{result}.paragraph", **notes),
            self._say(f"champion.{versus}.paragraph") if versus else "",
            reference_reading(self.record, self.context),
            self._all_clear(),
            self._verdict("paragraph"),
        ]
        return Summary(
            headline=_joined(headline),
            paragraph=_joined(paragraph),
            plain=_joined(plain),
            next_step=next_step,
            reference=reference_reading(self.record, self.context, self.concerns),
            told=self.told,
        )

    def comparison(self, standing: Standing) -> Summary:
        table = f"comparison.{standing.outcome}"
        trade_offs = [each for each in self.trade_offs if standing.outcome != "split" or each.code == "worse-slice"]
        self.told += [each.code for each in self.trade_offs if each not in trade_offs]
        advised = [each for each in self.concerns if each in self.leading and each.code != "identical-predictions"]
        advised += trade_offs if standing.outcome in ("clear", "split") else []
        unsettled = self._say("next.unsettled") if self._readings() else ""
        ending = [self._part(each, "plain") for each in trade_offs]
        result = self._say(f"{table}.result", qualified=bool(trade_offs))
        return Summary(
            headline=self._conclusion(result, self._of_skill("result")),
            paragraph=_joined([self._scope(), self._say(f"{table}.paragraph"), self._skill_in_numbers(), *ending]),
            plain=_joined([self._say(f"{table}.plain"), self._readings()]),
            next_step=self._advice(advised) or unsettled or self._say(f"{table}.next_step"),
            told=self.told,
        )

    def _say(self, key: str, **values: object) -> str:
        return self.context.text(f"summary.{key}", **values)

    def _part(self, finding: Finding, part: str) -> str:
        return getattr(finding.wording[self.context.language.code], part)

    def _advice(self, findings: list[Finding]) -> str:
        return next(filter(None, (self._part(each, "advice") for each in findings)), "")

    def _conclusion(self, *results: str) -> str:
        """The results as sentences. The last one counts the concerns that the summary does not tell."""
        *first, last = filter(None, results)
        number = sum(each.code not in self.told for each in self.concerns)
        ending = self._say("sentence_with_concerns" if number else "sentence", result=last, number=number)
        return _joined([*(self._say("sentence", result=each) for each in first), ending])

    def _of_skill(self, name: str) -> str:
        return self.context.tell_of(self.skill, name)

    def _readings(self, name: str = "reading") -> str:
        """Where the outcome depends on the horizon, what each reading of it would mean."""
        readings = self.skill.readings.values() if self.skill.doubt == "horizon" else ()
        return _joined([self.context.tell_of(each, name) for each in readings])

    def _skill_in_numbers(self) -> str:
        return self._readings("values") or (self._of_skill("values") if self.skill.baseline else "")

    def _scope(self) -> str:
        data = self.record.data
        sentences = [
            self._say(f"scope.{self.record.kind}"),
            self._say("scope.left_out") if data.rows_left_out else "",
            self._say("scope.weighted") if "weight" in data.columns else "",
        ]
        return _joined(sentences)

    def _all_clear(self) -> str:
        """Concerns need no mention here, since each is told in full right after the paragraph."""
        if self.concerns:
            return ""
        titles = [self._part(each, "title") for each in self.shown]
        return self._say("concerns.cautions" if titles else "concerns.none", titles=titles)

    def _champion(self, standing: Standing | None) -> str | None:
        if standing is None or self.record.comparison is None:
            return None
        if standing.outcome == "clear":
            return "better" if standing.best == self.record.comparison.challenger else "worse"
        return standing.outcome

    def _margin(self, standing: Standing, versus: str | None) -> str:
        best, rival = standing.best_value, standing.rival_value
        return self._say("champion.margin", champion_value=rival if versus == "better" else best)

    def _verdict(self, part: str) -> str:
        verdict, gates = self.record.verdict, self.record.gates
        if verdict is None:
            return ""
        named = [gate.name for gate in gates if gate.outcome == verdict]
        return self._say(f"verdict.{verdict}.{part}", named=named, total=len(gates))

    def _next_step(self, versus: str | None, notes: dict[str, object]) -> str:
        if gate := first_unmet(self.record):
            return self._on_gate(gate, notes)
        codes = [each.code for each in self.shown]
        if versus == "worse" and (rematch := self._say("next.rematch", codes=codes, **notes)):
            return rematch
        if versus and versus != "better":
            others = [each for each in self.concerns if each.code not in _OF_STANDING]
            return _joined([self._say(f"champion.{versus}.next_step"), self._advice(others)])
        if conflict := self._say("next.over-capacity", codes=codes):
            return conflict
        # Another threshold settles what the present one gets wrong, unless the model has decayed.
        threshold = "" if "worse-than-reference" in codes else self._say("next.threshold", **notes)
        if threshold and self.record.fairness:
            threshold = _joined([threshold, self._say("next.fairness")])
        concerns = [each for each in self.concerns if not threshold or each.code not in _OF_THRESHOLD]
        # A model that once did better has decayed, whatever else its errors look like.
        concerns.sort(key=lambda each: each.code != "worse-than-reference")
        advice = self._advice(concerns) or (self._say("next.look") if concerns else "")
        if self.record.verdict == "pass" and advice:
            return _joined([self._say("next.pass_with_concerns"), advice])
        if advice or threshold:
            lacks_skill = any(each.code in _OF_SKILL for each in concerns)
            return _joined([self._say("next.hold") if lacks_skill else "", threshold, advice])
        if unsettled := self._say("next.unsettled"):
            return unsettled
        if self.record.verdict == "pass":
            return self._say("next.pass")
        if versus:
            return self._advice(self.trade_offs) or self._say("champion.better.next_step")
        # Where there are scores, the decision section has thresholds, and vague advice to move one is of no use.
        leading = [each for each in self.leading if not self.record.thresholds or each.code not in _OF_DECISIONS]
        return self._advice(leading) or self._say("next.decide")

    def _on_gate(self, gate: GateResult, notes: dict[str, object]) -> str:
        name = requirement_name(gate, PlainFormatter(self.record, self.context.language))
        name = name.translate(_INNER_QUOTES)
        needed, movable = rows_to_settle(gate, self.record.data.rows), threshold_meets(gate, self.record)
        hopeful = undecided_at(gate, self.record)
        notes = notes | {"small": SMALL if held_up_by_small_groups(gate, self.record) else None}
        step = self._say(
            "next.gate", gate=gate, requirement=name, needed=needed, movable=movable, hopeful=hopeful, **notes
        )
        if gate.outcome != "fail" or movable or hopeful is not None:
            return step
        # Advice to move the threshold is void where every threshold was tried.
        useful = [each for each in self.shown if not self.record.best_threshold or each.code not in _OF_DECISIONS]
        bearing = [each for each in useful if gate.metric in each.metrics or each.severity == "critical"]
        return _joined([step, self._advice(bearing or [each for each in useful if each in self.concerns])])


def _joined(sentences: list[str]) -> str:
    return " ".join(filter(None, sentences))
