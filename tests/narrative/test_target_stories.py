"""What is said of several outputs or labels."""

import numpy as np
import pytest
from narrative.stories import Story
from narrative.test_wording import assert_well_formed

from reporter.config import read_toml
from reporter.i18n.language import TEMPLATES

RANDOM = np.random.default_rng(3)
AMOUNTS, NOISE = RANDOM.normal(size=(2, 3, 800))
CLOSE = AMOUNTS + 0.5 * NOISE
LABELS, CHANCES = AMOUNTS > 0.5, 1 / (1 + np.exp(1.5 - 3 * CLOSE))


def table(actual, predicted, **more):
    return {
        f"{name}_{kind}": each[at]
        for at, name in enumerate("abc")
        for kind, each in (("true", actual), ("pred", predicted))
    } | more


STORIES = {
    "sound outputs": Story(table(AMOUNTS, CLOSE)),
    "sound labels": Story(table(LABELS, CLOSE > 0.5)),
    "sound scores": Story(table(LABELS, CHANCES)),
    "one output far off": Story(table(AMOUNTS, CLOSE, c_pred=30 * CLOSE[2]), "targets-lack-skill useless-target"),
    "one output leaked": Story(table(AMOUNTS, CLOSE, c_pred=AMOUNTS[2]), "target-too-good"),
    "one output flat": Story(table(AMOUNTS, CLOSE, c_true=np.full(800, 2.5)), "constant-target"),
    "all flat": Story(table(AMOUNTS * 0 + [[1.5], [2], [3]], CLOSE), "constant-target"),
    "dated": Story(table(AMOUNTS, CLOSE, date=np.datetime64("2020-01-01") + np.arange(800)), "targets-over-time"),
    "one label never given": Story(table(LABELS, CLOSE > [[0.5], [0.5], [9]]), "useless-target label-never-given"),
    "one rare label": Story(table(LABELS, CLOSE > 0.5, c_true=np.arange(800) < 3), "unproven-target"),
    "gaps in an output": Story(table(AMOUNTS, CLOSE, c_true=np.where(NOISE[0] > 0, np.nan, AMOUNTS[2])), "target-gaps"),
    "gaps in a label": Story(table(LABELS, CHANCES, c_true=np.where(NOISE[0] > 0, np.nan, LABELS[2])), "target-gaps"),
    "one output got worse": Story(
        table(AMOUNTS, CLOSE), "worse-target", champion={"a_pred": (AMOUNTS + 0.3 * NOISE)[0], "b_pred": NOISE[1]}
    ),
}


def test_each_story_has_its_findings_and_no_other_in_whole_sentences():
    found = set()
    for name, story in STORIES.items():
        record = story.record()
        assert {each.code for each in record.findings if each.severity != "info"} == set(story.finds.split()), name
        assert_well_formed(record)
        found |= {each.code for each in record.findings}
    assert found == set(read_toml(TEMPLATES / "rules" / "targets.toml"))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("one output far off", "On “c” the model does worse than always predicting the average."),
        ("dated", "--task forecast"),
    ],
)
def test_page_one_says_what_matters(name, said):
    summary = STORIES[name].record().summary["en"]
    assert said in summary.headline + summary.next_step
    assert "−" not in summary.plain
