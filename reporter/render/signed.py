"""A verified decision, set into a copy of the report. The signed documents never hold it."""

from collections.abc import Iterator, Sequence

from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter
from reporter.i18n.text import shortened
from reporter.render.certificate import TONES, reservations
from reporter.render.model import Box, DocumentTree, Facts, Heading, Node, Paragraph, Span, paragraph
from reporter.render.signoff_text import checks_of
from reporter.signoff.approvals import CheckedStatement
from reporter.signoff.expiry import now
from reporter.signoff.verification import Verification

# What the first page has room for.
_LINES = 5
_LINE = 220
_WHOLE = 2500


def with_decision(tree: DocumentTree, formatter: MetricFormatter, state: Verification) -> DocumentTree:
    page = tree.first_page if state.status == "pending" else list(_overtaken(tree.first_page))
    sections = [
        section._replace(children=list(_signatures(formatter, state)), style="")
        if section.key == "signature"
        else section
        for section in tree.sections
    ]
    box = Box(list(_decision(formatter, state)), f"verdict signed {TONES[state.status]}")
    return tree._replace(first_page=[box, *page], sections=sections)


def _overtaken(page: Sequence[Node]) -> Iterator[Node]:
    """Without the advice on a decision that had not been made, and without a second verdict's colour."""
    for node in page:
        if isinstance(node, Paragraph) and node.style.startswith("headline"):
            yield node._replace(style="headline")
        elif not (isinstance(node, Box) and node.style == "next"):
            yield node


def _counted(state: Verification) -> list[CheckedStatement]:
    """The decisions that gave the status: rejections alone, if there are any."""
    entries = [entry for entry in state.entries if entry.standing in ("stands", "expired")]
    return [entry for entry in entries if entry.statement.decision == "reject"] or entries


def _decision(formatter: MetricFormatter, state: Verification) -> Iterator[Node]:
    status, entries = state.status, [] if state.status == "invalid" else _counted(state)
    yield Span(f"{SIGNS[TONES[status]]} {formatter(f'review.status.{status}')}", "strong")
    approvals = [entry.statement for entry in entries if entry.statement.decision == "approve"]
    waiting = [role for role in state.roles if role not in {each.role for each in approvals}]
    yield paragraph(
        *(_signed(formatter, entry) for entry in entries),
        formatter("review.page.waiting", roles=waiting) if status == "pending" and waiting else "",
        formatter(f"review.meaning.{status}") if status in ("invalid", "expired", "rejected") else "",
        reservations(formatter, state, counts=False) if status == "approved" else "",
        formatter("review.page.run-only") if status == "approved" and not state.subject.model else "",
    )
    lines = [(formatter("review.faults"), fault) for fault in state.faults[:1]] + _terms(formatter, entries)
    for label, text in lines[:_LINES]:
        yield paragraph(Span(f"{label}:", "b"), shortened(" ".join(text.split()), _LINE))
    more = formatter("review.page.more", count=len(lines) - _LINES) if len(lines) > _LINES else ""
    checked = formatter("review.page.as-of", day=now().date().isoformat(), time=f"{now():%H:%M}")
    yield paragraph(more, _on_the_champion(formatter), checked, style="note")


def _on_the_champion(formatter: MetricFormatter) -> str:
    """The alias may have moved since, to this very model. And the first release called any champion current."""
    provenance = formatter.record.provenance
    champion = provenance.origins[-1]
    if champion.alias:
        return formatter("review.page.then", name=champion.name, alias=champion.alias)
    is_unchecked = formatter.record.comparison and "rules" not in provenance.versions
    return formatter("review.page.unchecked", name=champion.name) if is_unchecked else ""


def _signed(formatter: MetricFormatter, entry: CheckedStatement) -> str:
    statement = entry.statement
    who = {"identity": shortened(statement.identity, LABEL), "role": shortened(statement.role, LABEL)}
    ended = formatter("review.page.ended", day=str(entry.expires)) if entry.standing == "expired" else ""
    return f"{formatter(f'review.page.{statement.decision}', **who, day=statement.time[:10])} {ended}".strip()


def _terms(formatter: MetricFormatter, entries: list[CheckedStatement]) -> list[tuple[str, str]]:
    """What binds the reader comes first."""
    statements = [entry.statement for entry in entries]
    conditions = [(formatter("review.fact.condition"), text) for each in statements for text in each.conditions]
    waivers = [
        (formatter("review.fact.waiver", gate=shortened(gate, LABEL)), reason)
        for each in statements
        for gate, reason in each.waivers.items()
    ]
    comments = [(formatter("review.fact.comment"), each.comment) for each in statements if each.comment]
    return list(dict.fromkeys([*conditions, *waivers, *comments]))


def _signatures(formatter: MetricFormatter, state: Verification) -> Iterator[Node]:
    yield paragraph(formatter(f"review.meaning.{state.status}"), formatter("review.limits-lead"), style="soft")
    if state.faults:
        yield Facts([(formatter("review.faults"), "\n".join(state.faults))])
    for role in state.roles:
        yield Heading(formatter("review.fact.role", role=shortened(role, LABEL)))
        entries = [
            each for each in state.entries if each.statement.role == role and each.standing in ("stands", "expired")
        ]
        yield from (_facts(formatter, entry) for entry in entries)
        if not entries:
            yield paragraph(formatter("review.no-approval"))


def _facts(formatter: MetricFormatter, entry: CheckedStatement) -> Facts:
    facts = {"decision": _signed(formatter, entry)}
    if entry.statement.decision == "approve":
        checked, unchecked = checks_of(entry.statement, formatter)
        last_day = formatter.language.date(str(entry.expires)) if entry.expires else formatter("review.no-expiry")
        facts |= {"expires": last_day, "reproduced": " ".join(checked), "unchecked": " ".join(unchecked)}
    facts |= {"key": entry.key or "", "statement": entry.link.digest}
    decision, *rest = ((formatter(f"review.fact.{name}"), text) for name, text in facts.items() if text)
    return Facts([decision, *((label, shortened(text, _WHOLE)) for label, text in _terms(formatter, [entry])), *rest])
