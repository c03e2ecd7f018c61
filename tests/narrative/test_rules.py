"""[rules] in reporter.toml, the user's own rules and languages, and the manual's account of them."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from narrative.stories import BIASED, SOUND, STORIES, finding

from reporter.config import Config, load_config
from reporter.errors import InputError
from reporter.narrative import load_rulebook

MANUAL = (Path(__file__).parents[2] / "docs" / "findings.md").read_text(encoding="utf-8")
WORDS = '\n[mine.words.en]\ntitle = "Mine"\ntext = "It fired."\n'


@pytest.fixture
def configure(tmp_path):
    def write(settings='[rules]\nfolder = "own"', **files):
        for name, content in {"reporter.toml": settings, **files}.items():
            path = tmp_path / (name if "." in name else f"own/{name}.toml")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
        return load_config(str(tmp_path / "reporter.toml"))

    return write


def check(record, code):
    return next(each for each in record.checks if each.code == code)


def test_a_threshold_can_be_changed_for_one_report(configure):
    record = SOUND.record(configure("[rules.thresholds]\nheavy-tail.min_ratio = 1.1"))
    assert finding(record, "heavy-tail")
    assert check(record, "heavy-tail").thresholds["min_ratio"] == 1.1
    assert not finding(SOUND.record(), "heavy-tail")


def test_a_rule_switched_off_frees_those_that_merge_into_it(configure):
    record = BIASED.record(configure('[rules]\noff = ["bias"]'))
    assert check(record, "bias").outcome == "off"
    assert finding(record, "smape-hides-direction").merged_into is None


def test_the_margins_of_a_comparison_reach_its_summary(configure):
    config = configure('[rules]\noff = ["no-real-difference"]\nthresholds.no-real-difference.min_gain = 0.001')
    assert STORIES["a hair better"].record(config).summary["en"].next_step.startswith("Choose “b”")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('off = ["heavy-tails"]', "no rule 'heavy-tails'. Did you mean 'heavy-tail'"),
        ("thresholds.heavy_tail.min_ratio = 2", "Did you mean 'heavy-tail'"),
        ("thresholds.heavy-tail.ratio_min = 2", "no threshold 'ratio_min'"),
        ("thresholds.heavy-tail.min_ration = 2", "Did you mean 'min_ratio'"),
        ("thresholds.heavy-tail.min_ratio = nan", "finite"),
        ('thresholds.heavy-tail.min_ratio = "2"', "Expected `float`"),
        ("threshold = {}", "Did you mean 'thresholds'"),
        ('folder = "nowhere"', "no rules in"),
    ],
)
def test_mistakes_in_the_settings(configure, settings, message):
    with pytest.raises(InputError, match=rf"reporter\.toml.*{re.escape(message)}"):
        load_rulebook(configure(f"[rules]\n{settings}"), "en")


def test_the_manual_s_own_rule_works(configure):
    settings, rule = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[:2]
    record = STORIES["shuffled"].record(configure(settings, **{"rules/late.toml": rule}))
    found = finding(record, "large-misses")
    assert found.severity == "critical"
    assert found.evidence == {"p90": record.metrics["p90_error"].value}
    assert found.wording["en"].text == "One prediction in ten is off by more than 48.4 kg; we can bear 15 kg."
    assert found.wording["vi"].text.startswith("One prediction in ten is off by more than 48,4 kg")
    assert check(STORIES["sound"].record(configure(settings)), "large-misses").outcome == "passed"


def test_an_own_rule_can_merge_and_lead(configure):
    merging = f'[mine]\nseverity = "critical"\nmerges_into = ["bias"]{WORDS}'
    bias = finding(BIASED.record(configure(mine=merging)), "bias")
    assert bias.severity == "critical" and "It fired." in bias.text
    assert SOUND.record(configure(mine=merging)).summary["en"].headline.endswith("smaller. It fired.")
    assert SOUND.record(configure(mine=merging)).summary["en"].next_step.startswith("Look into")


@pytest.mark.parametrize(
    "evidence", ["value.roc_auc * 2", "metrics.roc_auc.value", "diagnostics.folds.count", "1 / 0", "slices.x.y.rows"]
)
def test_a_rule_does_not_apply_where_its_evidence_is_missing(configure, evidence):
    record = SOUND.record(configure(mine=f'[mine]\nseverity = "info"\nevidence.x = "{evidence}"{WORDS}'))
    assert (check(record, "mine").outcome, check(record, "mine").evidence) == ("not-applicable", {"x": None})


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("[mine", "is not TOML"),
        ('code = "mine"', "Each rule is a table"),
        (f'[mine]\nseverity = "grave"{WORDS}', "grave"),
        (f'[mine]\nseverity = "info"\nwhen_ = "true"{WORDS}', "Did you mean 'when'"),
        ('[mine]\nseverity = "info"', "[mine.words.en]"),
        (f'[mine]\nseverity = "info"\nwhen = "1 >"{WORDS}', "unexpected"),
        (f'[mine]\nseverity = "info"\nwhen = "value.mea > 1"{WORDS}', "no metric 'mea'"),
        (f'[mine]\nseverity = "info"\nwhen = "metrics.mea.value > 1"{WORDS}', "no metric 'mea'"),
        (f'[mine]\nseverity = "info"\nwhen = "errors.slop > 1"{WORDS}', "Did you mean 'slope'"),
        (f'[mine]\nseverity = "info"\nwhen = "limit"{WORDS}', "'limit' is undefined"),
        (f'[mine]\nseverity = "info"\nwhen = "limit.x > 1"{WORDS}', "'limit' is undefined"),
        (f'[mine]\nseverity = "info"\nwhen = "findings.append(1)"{WORDS}', "unsafe"),
        (f'[mine]\nseverity = "info"\nevidence.x = "task.upper"{WORDS}', "evidence must be"),
        (f'[mine]\nseverity = "info"\nmetrics = ["mea"]{WORDS}', "no metric 'mea'"),
        (f'[mine]\nseverity = "info"\nmerges_into = ["bais"]{WORDS}', "Did you mean 'bias'"),
        (f'[mine]\nseverity = "info"\nmerges_into = ["mine"]{WORDS}', "back to itself"),
        (f'[mine]\nseverity = "info"{WORDS}plain = "{{{{ nothing }}}}"', "'nothing' is undefined"),
        (f'[mine]\nseverity = "info"\nwhen = "false"{WORDS}plain = "{{{{"', "unexpected"),
        (f'[bias]\nseverity = "info"{WORDS.replace("mine", "bias")}', "already a rule 'bias'"),
    ],
)
def test_a_faulty_rule_names_its_file(configure, rule, message):
    with pytest.raises(InputError, match=rf"faulty\.toml.*{re.escape(message)}"):
        SOUND.record(configure(faulty=rule))


def test_a_new_language_needs_only_texts(configure):
    texts = {"t/text/de/findings-errors.toml": '[bias]\ntitle = "Verzerrt um {{ shown.me }}"'}
    wording = finding(BIASED.record(configure('[document]\ntemplates = "t"', **texts)), "bias").wording
    assert wording["de"].title == "Verzerrt um 3,21 kg"
    assert wording["de"].advice == wording["en"].advice


FAULTY_LANGUAGES = [
    ("de", "t/text/de/findings-errors.toml", "[bias"),
    ("de", "t/text/de/findings-errors.toml", '[bias]\nadvice = "{{ shwon.me }}"'),
    ("de", "t/text/de/summary.toml", 'sentence_with_concerns = "{{ result"'),
    ("vi", "own/mine.toml", f'[mine]\nseverity = "info"{WORDS}[mine.words.vi]\ntitle = "{{{{"\ntext = ""'),
]


@pytest.mark.parametrize(("lang", "name", "content"), FAULTY_LANGUAGES)
def test_only_the_language_asked_for_can_fail_a_report(configure, caplog, lang, name, content):
    files = {"t/text/de/causes.toml": "", "own/mine.toml": f'[mine]\nseverity = "info"{WORDS}', name: content}
    config = configure('document.templates = "t"\nrules.folder = "own"', **files)
    record = BIASED.record(config)
    kept = {"en", "vi", "de"} - {lang}
    assert set(record.summary) == kept
    assert all(set(each.wording) == kept for each in record.findings)
    assert all(set(each.subject) == kept for each in record.checks)
    (warning,) = (each.getMessage() for each in caplog.records if "left out" in each.getMessage())
    assert str(Path(name)) in warning
    with pytest.raises(InputError, match=Path(name).name):
        replace(BIASED, options=BIASED.options | {"lang": lang}).record(config)


def test_a_folder_that_is_no_language_is_left_out(configure, caplog):
    config = configure('document.templates = "t"', **{"t/text/drafts/summary.toml": ""})
    assert set(SOUND.record(config).summary) == {"en", "vi"}
    assert "text/drafts" in caplog.text


def test_a_user_s_text_replaces_one_variant_or_all_of_them(configure):
    texts = {
        "t/text/en/findings-errors.toml": "reading-size.net = \"{{ 'Up.' if me > 0 else 'Down.' }}\"",
        "t/text/de/findings-errors.toml": 'reading-size.net.leans = "Schief."',
    }
    wording = finding(BIASED.record(configure('document.templates = "t"', **texts)), "reading-size").wording
    assert wording["en"].text.endswith(" Up.") and wording["de"].text.endswith(" Schief.")


def test_placeholders_reach_the_words_and_not_the_record(configure):
    rule = '[mine]\nseverity = "info"\nplaceholders.twice = "2 * rows"' + WORDS.replace("It fired", "{{ twice }}")
    found = finding(SOUND.record(configure(mine=rule)), "mine")
    assert (found.text, found.evidence) == ("1200.", {})


def test_the_manual_lists_every_rule_and_marks_the_critical_ones():
    marks = dict(re.findall(r"^\| `([\w-]+)`( ●)? \|", MANUAL, re.MULTILINE))
    for code, rule in load_rulebook(Config(), "en").rules.items():
        if rule.definition.layer is None:
            assert bool(marks[code]) == ("critical" in {rule.definition.severity, *rule.definition.severity_when}), code
