"""Chooses the sentences of the summary. They are in text/LANG/summary.toml, their conditions in rules/tells/."""

from collections.abc import Collection

from reporter.i18n.phrases import weakest_first
from reporter.metrics.tasks import TASKS
from reporter.narrative.leaderboard import Standing, value_of
from reporter.narrative.text_context import TextContext
from reporter.record import Record
from reporter.record.findings import Finding, Summary

# Findings that qualify a recommendation.
_TRADE_OFFS = ("lower-average-heavier-tail", "trade-off", "worse-slice")
# These restate a result, which the summary tells in its own words.
_RESULTS = (
    "misses-positives", "false-alarms", "identical-predictions", "best-lacks-skill", "near-chance", "barely-beats-mean",
    "worse-than-naive", "worse-than-benchmark", "worse-than-constant", "worse-than-mean",
)  # fmt: skip
# More rows can settle a gate that is open for one of these reasons.
_FOR_WANT_OF_ROWS = ("interval-crosses", "no-interval")


def summarise(record: Record, standing: Standing | None, leading: Collection[str], context: TextContext) -> Summary:
    """`leading` names the findings that change how every number is read, and so come first."""
    writer = _Writer(record, leading, context)
    if record.kind == "comparison" and standing:
        return writer.comparison(standing)
    return writer.report(standing)


class _Writer:
    def __init__(self, record: Record, leading: Collection[str], context: TextContext) -> None:
        self.record, self.context = record, context
        self.shown = [each for each in record.findings if each.merged_into is None and each.severity != "info"]
        self.concerns = [each for each in self.shown if each.severity != "caution"]
        self.leading = [each for each in self.shown if each.severity == "critical" or each.code in leading]
        self.trade_offs = [each for each in self.shown if each.code in _TRADE_OFFS]

    def report(self, standing: Standing | None) -> Summary:
        kind, notes, versus = _kind(self.record), _notes(self.record), self._champion(standing)
        against = self._say(f"champion.{versus}.result") if versus else ""
        first = next((each for each in self.leading if each.code not in _RESULTS), None)
        alarm = self._part(first, "plain") if first and first in self.concerns else ""
        # Losing to the champion, or copying it, is itself one of the concerns.
        counted = not alarm and versus not in ("worse", "identical") and self.record.verdict in (None, "pass")
        results = [self._of_skill("result"), "" if alarm else against]
        # The risks list every concern, and the cautions about the whole report or its primary metric.
        unlisted = first and first not in self.concerns and first.metrics and self.record.primary not in first.metrics
        plain = [
            self._sentence(against) if alarm and against else "",
            self._margin(standing, versus) if standing and versus in ("better", "worse") else "",
            self._say("comparison.split.plain") if versus == "split" else "",
            self._skill_in_plain(),
            self._say(f"{kind}.plain", **notes),
            *(self._part(each, "plain") for each in self.trade_offs if each not in self.concerns),
            self._part(first, "plain") if first and unlisted else "",
            self._say("scope.plain"),
        ]
        paragraph = [
            self._scope(),
            self._skill_in_numbers(),
            self._say(f"{kind}.paragraph", **notes),
            self._say(f"champion.{versus}.paragraph") if versus else "",
            self._all_clear(),
            self._verdict("paragraph"),
        ]
        return Summary(
            headline=_joined([self._verdict("headline"), self._conclusion(results, counted), alarm]),
            paragraph=_joined(paragraph),
            plain=_joined(plain),
            next_step=self._next_step(versus),
        )

    def comparison(self, standing: Standing) -> Summary:
        table = f"comparison.{standing.outcome}"
        trade_offs = self.trade_offs
        told = (*_TRADE_OFFS, "identical-predictions") if standing.outcome == "identical" else _TRADE_OFFS
        self.concerns = [each for each in self.concerns if each.code not in told]
        if standing.outcome == "split":
            trade_offs = [each for each in trade_offs if each.code == "worse-slice"]
        ending = [self._part(each, "plain") for each in trade_offs]
        advised = [*(each for each in self.concerns if each in self.leading), *trade_offs]
        unsettled = self._say("next.unsettled") if self._readings() else ""
        results = [self._say(f"{table}.result", qualified=bool(trade_offs)), self._of_skill("result")]
        return Summary(
            headline=self._conclusion(results, counted=True),
            paragraph=_joined([self._scope(), self._say(f"{table}.paragraph"), self._skill_in_numbers(), *ending]),
            plain=_joined([self._say(f"{table}.plain"), self._readings(), *ending, self._say("scope.plain")]),
            next_step=self._advice(advised) or unsettled or self._say(f"{table}.next_step"),
        )

    def _say(self, key: str, **values: object) -> str:
        return self.context.text(f"summary.{key}", **values)

    def _part(self, finding: Finding, part: str) -> str:
        return getattr(finding.wording[self.context.language.code], part)

    def _advice(self, findings: list[Finding]) -> str:
        return next(filter(None, (self._part(each, "advice") for each in findings)), "")

    def _sentence(self, result: str) -> str:
        return self._say("sentence", result=result)

    def _conclusion(self, results: list[str], counted: bool) -> str:
        """The results as sentences. The last one counts the concerns that they do not already tell."""
        *first, last = filter(None, results)
        skill = self.record.skill
        told = _RESULTS if skill and skill.outcome != "beats" else ()
        number = sum(each.code not in told for each in self.concerns) if counted else 0
        ending = self._say("sentence_with_concerns", result=last, number=number) if number else self._sentence(last)
        return _joined([*map(self._sentence, first), ending])

    def _of_skill(self, name: str) -> str:
        assert self.record.skill
        return self.context.tell_of(self.record.skill, name)

    def _skill_in_plain(self) -> str:
        return self._readings() or self._of_skill("judged")

    def _readings(self, name: str = "reading") -> str:
        """Where the outcome depends on the horizon, what each reading of it would mean."""
        skill = self.record.skill
        readings = skill.readings.values() if skill and skill.doubt == "horizon" else ()
        return _joined([self.context.tell_of(each, name) for each in readings])

    def _skill_in_numbers(self) -> str:
        skill = self.record.skill
        return self._readings("values") or (self._of_skill("values") if skill and skill.baseline else "")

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
        ours, theirs = (best, rival) if versus == "better" else (rival, best)
        return self._say("champion.margin", challenger_value=ours, champion_value=theirs)

    def _verdict(self, part: str) -> str:
        verdict, gates = self.record.verdict, self.record.gates
        if verdict is None:
            return ""
        named = [gate.name for gate in gates if gate.outcome == verdict]
        return self._say(f"verdict.{verdict}.{part}", named=named, total=len(gates))

    def _next_step(self, versus: str | None) -> str:
        verdict, advice = self.record.verdict, self._advice(self.concerns)
        if self.concerns and not advice:
            advice = self._say("next.look")
        if verdict == "fail":
            return _joined([self._say("next.fail"), advice])
        if verdict == "inconclusive":
            open_gates = [gate for gate in self.record.gates if gate.outcome == verdict]
            rows_help = all(gate.why in _FOR_WANT_OF_ROWS for gate in open_gates)
            return _joined([self._say("next.more_rows" if rows_help else "next.supply"), advice])
        if verdict == "pass":
            return _joined([self._say("next.pass_with_concerns"), advice]) if advice else self._say("next.pass")
        if versus and versus != "better":
            others = [
                each for each in self.concerns if each.code not in ("worse-than-champion", "identical-predictions")
            ]
            return _joined([self._say(f"champion.{versus}.next_step"), self._advice(others)])
        if versus and not advice:
            return self._advice(self.trade_offs) or self._say("champion.better.next_step")
        unsettled = self._say("next.unsettled")
        return advice or unsettled or self._advice(self.leading) or self._say("next.decide")


def _kind(record: Record) -> str:
    """The table of sentences on the result: that of the best measure the rows allow for the task."""

    def has(key: str) -> bool:
        return value_of(record.metrics, key) is not None

    if not TASKS[record.task].classifies:
        if not has("mae"):
            return "nothing"
        return "errors" if record.metrics["mae"].value else "exact"
    if has("accuracy"):
        return "detection" if record.data.positive is not None and has("recall") else "classes"
    return "ranking" if has("roc_auc") else "nothing"


def _notes(record: Record) -> dict[str, object]:
    """What the sentences on the result need beside the record."""
    mae, median = (value_of(record.metrics, key) for key in ("mae", "medae"))
    recalls = {label: value_of(group.metrics, "recall") for label, group in record.classes.items()}
    weakest = next(iter(weakest_first(record, "recall")), None)
    return {
        # The mean error is no typical one where most errors are far smaller.
        "typical": mae is not None and median is not None and mae <= 1.5 * median,
        "weakest": weakest,
        "weakest_recall": None if weakest is None else recalls[weakest],
        "as_weak": 0 if weakest is None else list(recalls.values()).count(recalls[weakest]) - 1,
        # The metric that the sentence on skill has given.
        "told": record.skill.metric if record.skill and record.skill.baseline else None,
        "found": [finding.code for finding in record.findings],
    }


def _joined(sentences: list[str]) -> str:
    return " ".join(filter(None, sentences))
