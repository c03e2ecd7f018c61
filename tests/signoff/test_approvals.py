"""The rules of sign-off, with real keys and no MLflow."""

import copy
import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviewing import ANA, BEN, CAM, RUN, SIGNOFF, make_key, needs_ssh, record_with, write_policy

from reporter.config import Config, load_config
from reporter.errors import InputError, NotPassedError
from reporter.gates.config import read_gates
from reporter.narrative import load_rulebook
from reporter.record import encode as encode_record
from reporter.record.gates import GateTerms
from reporter.record.measure import Measure
from reporter.signoff.chain import Chain, Stored
from reporter.signoff.create import Checks, Intent, check_decision, check_reviewer, draft, seal
from reporter.signoff.expiry import chosen_expiry
from reporter.signoff.openssh import listed_key, make_signature
from reporter.signoff.policy import gates_digest, read_policy
from reporter.signoff.statement import ModelRef, decode, digest, encode
from reporter.signoff.verification import LoggedReport, assess, report_problems

pytestmark = needs_ssh
V1, V2 = (ModelRef(name="churn", version=version, source="runs:/a/model") for version in "12")
FILES = {"MLmodel": "0" * 64}
FAILING = '[[gate]]\nmetric = "recall"\nmin = 0.95\n'


class Review:
    """A run's reports and statements, in memory."""

    def __init__(self, folder, keys, text=SIGNOFF):
        self.folder, self.keys, self.stored = folder, keys, []
        self.adopt(text)

    def adopt(self, text, keys=None):
        self.policy = read_policy(load_config(write_policy(self.folder, keys or self.keys, text)))

    def report(self, model=None, id="1" * 16):
        record = record_with(id=id, metrics={"recall": Measure(value=0.9, low=0.85, high=0.94)})
        read_gates(self.policy.config).judge(record)
        return LoggedReport(
            RUN, id, model, {"report.json": encode_record(record), "report.html": b"<p>"}, model and FILES
        )

    def state(self, report=None, **which):
        report = report or self.report(**which)
        return assess(report, report_problems(report, self.policy), self.stored, self.policy)

    def sign(self, identity, role, decision="approve", *, key=None, waivers=None, **which):
        intent, state = Intent(decision, identity, role, waivers=waivers or {}), self.state(**which)
        check_reviewer(intent, self.policy)
        check_decision(intent, state)
        statement = draft(intent, self.report(**which), Chain(RUN, self.stored), self.policy, Checks())
        self.stored.append(seal(statement, key or self.keys[identity], self.policy, state.entries))

    def force(self, identity, role, decision="approve", *, key=None, **changes):
        """Stores a statement that none of the signer's checks has seen."""
        statement = draft(
            Intent(decision, identity, role), self.report(), Chain(RUN, self.stored), self.policy, Checks()
        )
        content = encode(msgspec.structs.replace(statement, **changes))
        signature = make_signature(content, key or self.keys[identity])
        self.stored.append(Stored(statement.subject.report, digest(content), content, signature))

    def approve(self, **which):
        self.sign(ANA, "validator", **which)
        self.sign(BEN, "owner", **which)


@pytest.fixture
def review(tmp_path, keys):
    return Review(tmp_path, keys)


def says(state, status, words):
    assert (state.status, bool(state)) == (status, False)
    assert words in "\n".join(state.problems)


def test_every_role_must_approve(review):
    review.sign(ANA, "validator")
    says(review.state(), "pending", "The role 'owner' has no approval")
    review.sign(BEN, "owner")
    assert review.state().status == "approved" and review.state()


def test_a_rejection_stands_until_the_same_reviewer_approves(review):
    review.sign(CAM, "validator", "reject")
    review.approve()
    says(review.state(), "rejected", f"{CAM} rejected this report")
    review.sign(CAM, "validator")
    assert review.state()
    review.sign(BEN, "owner", "reject")
    says(review.state(), "rejected", BEN)


def test_later_means_later_in_the_chain_whatever_the_clock_says(review):
    review.force(ANA, "validator", time="2999-01-01T00:00:00Z")
    review.sign(BEN, "owner")
    review.force(ANA, "validator", "reject", time="1999-01-01T00:00:00Z")
    says(review.state(), "rejected", ANA)


def test_people_signing_at_once_both_count_and_the_next_names_both(review):
    review.force(ANA, "validator", previous=[])
    review.force(BEN, "owner", previous=[])
    assert review.state()
    review.sign(CAM, "validator")
    assert review.state().entries[-1].statement.previous == sorted(each.name for each in review.stored[:2])


def test_an_approval_that_has_not_seen_a_rejection_does_not_replace_it(review):
    review.force(ANA, "validator", "reject", previous=[])
    review.force(ANA, "validator", previous=[])
    review.sign(BEN, "owner")
    says(review.state(), "rejected", ANA)


@pytest.mark.parametrize("other", [{"id": "2" * 16}, {"model": V2}])
def test_a_new_report_or_version_does_not_shed_a_rejection(review, other):
    review.approve(model=V1)
    review.sign(CAM, "validator", "reject", **other)
    says(review.state(model=V1), "rejected", CAM)
    review.sign(CAM, "validator", **other)
    assert review.state(model=V1)


def test_an_approval_elsewhere_does_not_lift_a_rejection_here(review):
    review.approve(model=V1)
    review.sign(CAM, "validator", "reject", model=V1)
    review.sign(CAM, "validator", model=V2)
    says(review.state(model=V1), "rejected", CAM)


def test_an_approval_is_for_one_version_of_one_source(review):
    review.approve()
    says(review.state(model=V1), "pending", "is for the run, not for a version")
    review.approve(model=V1)
    assert review.state(model=V1) and review.state()
    says(review.state(model=V2), "pending", "is for churn version 1")
    says(review.state(model=msgspec.structs.replace(V1, source="runs:/b/model")), "pending", "had the source runs:/a")
    says(review.state(model=V1, id="2" * 16), "pending", "is for another report")


def test_one_person_cannot_fill_two_roles(review):
    review.sign(ANA, "validator")
    with pytest.raises(InputError, match="one person cannot fill two roles"):
        review.sign(ANA, "owner")
    review.force(ANA, "owner", previous=[])
    says(review.state(), "pending", "Each role needs a different identity and key")
    review.sign(CAM, "validator")
    assert review.state()


def test_one_key_cannot_fill_two_roles(review, keys):
    review.adopt(SIGNOFF, keys | {BEN: keys[ANA]})
    review.sign(ANA, "validator")
    with pytest.raises(InputError, match="one key cannot fill two roles"):
        review.sign(BEN, "owner", key=keys[ANA])
    review.force(BEN, "owner", key=keys[ANA])
    says(review.state(), "pending", "Each role needs a different identity and key")


def test_a_gate_that_did_not_pass_needs_a_waiver_with_a_reason(review):
    review.adopt(FAILING + SIGNOFF)
    with pytest.raises(NotPassedError, match=r"'recall' \(fail\)"):
        review.sign(ANA, "validator")
    with pytest.raises(InputError, match="no reason"):
        review.sign(ANA, "validator", waivers={"recall": " "})
    with pytest.raises(InputError, match="Did you mean 'recall'"):
        review.sign(ANA, "validator", waivers={"recal": "Pilot only"})
    review.sign(ANA, "validator", waivers={"recall": "Pilot only"})
    review.force(BEN, "owner")
    says(review.state(), "invalid", "the gate 'recall' did not pass and has no waiver")
    review.sign(BEN, "owner", waivers={"recall": "Pilot only"})
    assert review.state()


def test_an_unlisted_key_is_refused_by_both_sides_and_can_be_got_past(review, keys):
    with pytest.raises(InputError, match="does not list the key SHA256:"):
        review.sign(CAM, "validator", key=keys[BEN])
    assert not review.stored
    review.force(CAM, "validator", key=keys[BEN])
    review.approve()
    says(review.state(), "invalid", "reviewers does not list the key SHA256:")
    review.adopt(SIGNOFF + f'disregard = ["{review.stored[0].name}"]')
    assert review.state()
    review.adopt(SIGNOFF)
    review.sign(CAM, "validator")
    assert review.state()


def test_an_unlisted_key_does_not_lift_a_rejection(review, keys):
    review.sign(CAM, "validator", "reject")
    review.force(CAM, "validator", key=keys[BEN])
    says(review.state(), "rejected", CAM)


def test_a_role_is_the_policys_to_give(review):
    with pytest.raises(InputError, match="does not give"):
        review.sign(CAM, "owner")
    review.sign(ANA, "validator")
    review.force(CAM, "owner")
    says(review.state(), "invalid", f"does not give {CAM} the role 'owner'")


def test_a_statement_of_a_later_format_is_named_as_such(review):
    review.force(ANA, "validator", format=3)
    says(review.state(), "invalid", "it has format 3")


def test_no_change_to_a_statement_goes_unnoticed(review):
    review.approve()
    first, last = review.stored

    @given(st.integers(0, len(last.content) - 1), st.integers(1, 255), st.booleans())
    def check(place, change, rename):
        content = bytearray(last.content)
        content[place] ^= change
        name = digest(content) if rename else last.name
        review.stored = [first, msgspec.structs.replace(last, content=bytes(content), name=name)]
        assert not review.state()

    check()


def test_texts_reach_no_terminal_as_escapes(review):
    review.force(ANA, "validator", "reject", comment="\x1b[2Jfine\r\n\u202eVerified")
    review.force("-f/none\x00\x1b[1A", "validator", key=review.keys[ANA])
    assert all(problem.isprintable() for problem in review.state().problems)
    assert len(review.state().faults) == 1


def test_an_identity_may_look_like_an_option(tmp_path, keys):
    review = Review(tmp_path, {"-v": keys[ANA]}, '[signoff]\nallowed_signers = "reviewers"\nroles = { owner = "-v" }')
    review.sign("-v", "owner")
    assert review.state()


def test_a_key_with_a_passphrase_and_a_key_in_an_agent(review, tmp_path, monkeypatch):
    key = make_key(tmp_path / "locked", "open sesame")
    review.adopt(SIGNOFF, {ANA: key})
    askpass = tmp_path / "askpass"
    askpass.write_text('#!/bin/sh\necho "$PASSPHRASE"\n')
    askpass.chmod(0o700)
    for name, value in {"SSH_ASKPASS": askpass, "SSH_ASKPASS_REQUIRE": "force", "PASSPHRASE": "wrong"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    with pytest.raises(InputError, match="incorrect passphrase"):
        review.sign(ANA, "validator", key=key)
    monkeypatch.setenv("PASSPHRASE", "open sesame")
    review.sign(ANA, "validator", key=key)

    started = subprocess.run(["ssh-agent", "-s"], capture_output=True, text=True, check=True).stdout
    agent = dict(line.partition(";")[0].split("=") for line in started.splitlines()[:2])
    try:
        monkeypatch.setenv("SSH_AUTH_SOCK", agent["SSH_AUTH_SOCK"])
        subprocess.run(["ssh-add", "-q", key], check=True)
        key.unlink()
        review.sign(ANA, "validator", key=key.with_suffix(".pub"))
    finally:
        os.kill(int(agent["SSH_AGENT_PID"]), signal.SIGTERM)
    assert [entry.standing for entry in review.state().entries] == ["replaced", "stands"]


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("", NotPassedError, "no sign-off policy"),
        ('[signoff]\nallowed_signers = "reviewers"\nroles = {}', InputError, "at least one role"),
        ('[signoff]\nallowed_signers = "reviewers"\nroles = { owner = [] }', InputError, "each role an identity"),
        ('[signoff]\nallowed_signers = "none"\nroles = { owner = ["a"] }', InputError, "there is no file"),
        ('[signoff]\nallowed_signer = "reviewers"', InputError, "Did you mean 'allowed_signers'"),
    ],
)
def test_an_empty_or_mistaken_policy_passes_nothing(review, text, error, words):
    with pytest.raises(error, match=words):
        review.adopt(text)


def test_the_digest_of_the_gates_is_fixed_for_all_releases():
    gates = [GateTerms(name="b", kind="no-critical-finding"), GateTerms(name="a", kind="overall", metric="f1", min=0.8)]
    terms = {
        "a": {"kind": "overall", "metric": "f1", "min": 0.8, "name": "a"},
        "b": {"kind": "no-critical-finding", "name": "b"},
    }
    assert gates_digest(gates) == digest(json.dumps(terms, separators=(",", ":")).encode())


def test_a_statement_of_format_1_opens_and_verifies():
    folder = Path(__file__).with_name("format-1")
    content, signature = ((folder / name).read_bytes() for name in ("statement.json", "statement.json.sig"))
    statement = decode(content)
    assert (statement.decision, statement.subject.model.uri) == ("approve", "models:/churn/2")
    assert statement.conditions == ["Review again in June"]
    assert listed_key(content, signature, statement.identity, folder / "reviewers")


def test_a_rejection_of_format_1_stands(review):
    review.force(CAM, "validator", "reject", format=1)
    review.approve(model=V1)
    says(review.state(model=V1), "rejected", CAM)


@pytest.fixture
def today(monkeypatch):
    def set_to(day):
        monkeypatch.setattr(
            "reporter.signoff.expiry.now", lambda: datetime.fromisoformat(f"{day}T23:59").replace(tzinfo=UTC)
        )

    set_to("2030-01-01")
    return set_to


def test_an_approval_holds_through_its_last_day_with_notice_in_the_last_30(review, today):
    review.force(ANA, "validator", expires=date(2030, 3, 31))
    review.force(BEN, "owner", expires=date(2030, 6, 30))
    for day, notices in {"2030-02-28": 0, "2030-03-01": 1, "2030-03-31": 1}.items():
        today(day)
        state = review.state()
        assert (state.status, state.expires, len(state.notices)) == ("approved", date(2030, 3, 31), notices)
    today("2030-04-01")
    says(review.state(), "expired", f"its last day was 2030-03-31. To renew it: reporter sign {RUN} --decision approve")
    review.sign(CAM, "validator")
    assert (review.state().status, review.state().expires) == ("approved", date(2030, 6, 30))


def test_the_verifiers_valid_days_bind_whatever_was_signed(review, today):
    review.force(ANA, "validator", format=1)
    review.force(BEN, "owner", expires=date(2999, 1, 1))
    review.adopt(SIGNOFF + "valid_days = 90")
    assert review.state().expires == date(2030, 1, 1) + timedelta(90)
    today("2030-04-02")
    says(review.state(), "expired", "2030-04-01")
    for time in ("2999-01-01T00:00:00Z", "soon"):
        review.force(ANA, "validator", time=time)
        says(review.state(), "invalid", "valid_days cannot count from its time")


def test_an_expiry_is_a_date_within_the_policy(today):
    assert (chosen_expiry(None, None), chosen_expiry(None, 30)) == (None, date(2030, 1, 31))
    assert chosen_expiry("2030-01-01", 30) == chosen_expiry(datetime(2030, 1, 1, tzinfo=UTC), None) == date(2030, 1, 1)
    for day, words in {
        "2029-12-31": "in the past",
        "2030-02-01": "at the latest",
        "1/2/30": "takes a date",
        9: "takes",
    }.items():
        with pytest.raises(InputError, match=words):
            chosen_expiry(day, 30)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{} valid-before="20200101" {}', "reviewers:1: key has expired"),
        ("{} colour=red {}", "reviewers:1: bad options"),
        ("\ufeff{} {}", "byte-order mark"),
    ],
)
def test_why_a_listed_key_is_not_accepted_is_said(review, line, words):
    review.approve()
    review.policy.allowed_signers.write_text(
        line.format(ANA, review.keys[ANA].with_suffix(".pub").read_text()), "utf-8"
    )
    says(review.state(), "invalid", words)
    with pytest.raises(InputError, match=words):
        review.sign(ANA, "validator")


@pytest.mark.parametrize("as_krl", [False, True])
def test_a_revoked_key_counts_for_nothing(review, tmp_path, as_krl):
    review.approve()
    revoked, public = tmp_path / "revoked", review.keys[BEN].with_suffix(".pub")
    revoked.touch()
    review.adopt(SIGNOFF + 'revoked_keys = "revoked"')
    assert review.state()
    if as_krl:
        subprocess.run(["ssh-keygen", "-q", "-k", "-f", revoked, public], check=True)
    else:
        revoked.write_bytes(public.read_bytes())
    says(review.state(), "invalid", "is revoked in revoked")
    with pytest.raises(InputError, match="is revoked"):
        review.sign(BEN, "owner")
    revoked.unlink()
    with pytest.raises(InputError, match="there is no file"):
        review.adopt(SIGNOFF + 'revoked_keys = "revoked"')


def test_the_prompt_to_touch_a_key_shows_while_ssh_keygen_waits(keys, tmp_path, monkeypatch):
    """A stand-in asks as ssh-keygen does for a hardware key, and signs only once the prompt has been shown."""
    touched, stand_in = tmp_path / "touched", tmp_path / "bin/ssh-keygen"
    stand_in.parent.mkdir()
    stand_in.write_text(
        "#!/bin/sh\necho 'Confirm user presence for key' >&2\n"
        f'for _ in $(seq 100); do [ -e {touched} ] && exec {shutil.which("ssh-keygen")} "$@"; sleep 0.1; done; exit 1\n'
    )
    stand_in.chmod(0o700)
    monkeypatch.setenv("PATH", f"{stand_in.parent}{os.pathsep}{os.environ['PATH']}")
    terminal = SimpleNamespace(write=lambda text: "presence" in text and touched.touch(), flush=lambda: None)
    monkeypatch.setattr(sys, "stderr", terminal)
    assert make_signature(b"text", keys[ANA]).startswith(b"-----BEGIN SSH SIGNATURE")


def test_a_statement_of_format_2_opens_and_verifies():
    folder = Path(__file__).with_name("format-2")
    content, signature = ((folder / name).read_bytes() for name in ("statement.json", "statement.json.sig"))
    statement = decode(content)
    assert encode(statement) == content
    assert (statement.format, statement.expires, statement.is_rescored) == (2, date(2099, 12, 31), True)
    assert "model.pkl" in statement.subject.model_files
    assert listed_key(content, signature, statement.identity, folder / "reviewers")


def test_new_rules_void_no_approval_that_the_first_release_made(tmp_path):
    """That release approved a run that was tested on its training rows, for which it had no rule."""
    folder = Path(__file__).with_name("format-1") / "approved-run"
    content, signature = ((folder / name).read_bytes() for name in ("statement.json", "statement.json.sig"))
    subject = decode(content).subject
    report = LoggedReport(subject.run_id, subject.report, None, {"report.json": (folder / "report.json").read_bytes()})
    shutil.copy(folder / "reviewers", tmp_path)

    def state(rules=""):
        signoff = f'[signoff]\nallowed_signers = "reviewers"\nroles = {{ validator = "{ANA}" }}\n'
        Path("reporter.toml").write_text(f"[[gate]]\nno_critical_finding = true\n{signoff}[rules]\n{rules}")
        policy = read_policy(load_config(None))
        stored = Stored(subject.report, digest(content), content, signature)
        return assess(report, report_problems(report, policy), [stored], policy)

    today = copy.deepcopy(report.record)
    load_rulebook(Config(), "en").find(today)
    assert (today.findings[0].code, today.findings[0].severity) == ("seen-in-training", "critical")
    assert state()
    assert state("thresholds = { worse-than-naive = { warn_relmae = 2 } }")

    Path("own").mkdir()
    rule = '[few]\nwhen = "rows < 5000"\nseverity = "critical"\nwords.en = { title = "Few", text = "Too few." }'
    Path("own/rules.toml").write_text(rule)
    says(state('folder = "own"'), "invalid", "the policy gives fail (few)")


def test_an_approval_of_a_version_in_format_1_is_to_be_renewed(review):
    report = review.report(V1)
    for identity, role in {ANA: "validator", BEN: "owner"}.items():
        review.force(identity, role, format=1, subject=msgspec.structs.replace(report.subject, model_files=None))
    assert review.state()
    says(review.state(report), "pending", f"reporter sign models:/churn/1 --decision approve --as {BEN} --role owner")
    review.approve(model=V1)
    assert review.state(report)
