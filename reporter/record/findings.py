"""The words: what the rules make of the numbers, stored in every language so that documents need no rules."""

from typing import Any, Literal

from reporter.record.measure import Layer, Part

Severity = Literal["info", "caution", "warning", "critical"]


class FindingText(Part, kw_only=True):
    """Plain text, never markup."""

    title: str
    # The numbers and what they mean, for a reviewer.
    text: str
    # The same in one sentence without jargon, for a manager.
    plain: str = ""
    # What to do next.
    advice: str = ""


class Finding(Part, kw_only=True):
    code: str
    severity: Severity
    # Text and advice, in the record's language.
    text: str
    evidence: dict[str, Any]
    # By language.
    wording: dict[str, FindingText]
    # Set on the plain reading of a layer, which documents show above that layer's table.
    layer: Layer | None = None
    # The metrics it is about; a caution is shown beside them.
    metrics: list[str] = []
    # Keys of figures, tables or sections; the review sets the first that it has beside the finding.
    shows: list[str] = []
    # The code of the finding that tells this one's story. Documents show only that one.
    merged_into: str | None = None


class Check(Part, kw_only=True):
    """What became of one rule."""

    code: str
    outcome: Literal["fired", "passed", "not-applicable", "off"]
    # By language: what the rule looks for, as a short phrase.
    subject: dict[str, str]
    condition: str
    thresholds: dict[str, float] = {}
    evidence: dict[str, Any] = {}


class Summary(Part, kw_only=True):
    # The conclusion, without jargon.
    headline: str
    # One paragraph for a reviewer, and one without jargon for a manager. Neither repeats the headline.
    paragraph: str
    plain: str
    next_step: str
    # What a reference period shows beyond the warnings, for the summaries that have no room for `plain`.
    reference: str = ""
    # The codes of the findings that it tells in its own words.
    told: list[str] = []
