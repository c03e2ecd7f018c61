"""The whole path against a real server. Files are altered where the server keeps them."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import mlflow
import numpy as np
import polars as pl
import pytest
from mlflow import MlflowClient
from mlflow_server import mlflow_server, new_experiment
from pypdf import PdfReader
from reviewing import ANA, BEN, CAM, SIGNOFF, needs_ssh, write_policy

import reporter
from reporter.cli import main
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.record import content_id, decode, encode

pytestmark = needs_ssh
GATE = '[[gate]]\nmetric = "mae"\nmax = 3\n'
ROLES = {ANA: "validator", BEN: "owner", CAM: "validator"}
ACTUAL = np.random.default_rng(0).normal(50, 10, 300)


def predictions(noise, seed=1):
    return ACTUAL + np.random.default_rng(seed).normal(0, noise, len(ACTUAL))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with mlflow_server(folder) as uri:
        yield uri, folder / "artifacts"


class Release:
    """A run with predictions, its registered version, and a policy."""

    def __init__(self, server, folder, keys, policy=GATE + SIGNOFF, noise=2, log=True):
        self.uri, self.keys, self.home = server[0], keys, folder
        self.client = MlflowClient(self.uri)
        run = self.client.create_run(new_experiment(self.client))
        self.run, self.name = run.info.run_id, f"churn-{uuid.uuid4().hex[:6]}"
        self.artifacts = server[1] / run.info.artifact_uri.removeprefix("mlflow-artifacts:/")
        self.client.create_registered_model(self.name)
        (self.artifacts / "model/data").mkdir(parents=True)
        for name in ("MLmodel", "data/weights.bin"):
            (self.artifacts / "model" / name).write_text(name)
        self.version = self.register()
        self.adopt(policy)
        if log:
            self.log(predictions(noise))

    def register(self):
        made = self.client.create_model_version(self.name, f"runs:/{self.run}/model", self.run)
        return f"models:/{self.name}/{made.version}"

    def log(self, predicted):
        reporter.log_predictions(ACTUAL, predicted, run_id=self.run, tracking_uri=self.uri)

    def adopt(self, policy, keys=None):
        self.where = {"tracking_uri": self.uri, "config": write_policy(self.home, keys or self.keys, policy)}

    def report(self, source=None, **options):
        report = reporter.report(source or self.version, **self.where | {"format": "json"} | options)
        self.folder = self.artifacts / report.uri.split("/", 2)[2]
        return report

    def sign(self, identity, decision="approve", source=None, **more):
        how = {"identity": identity, "role": ROLES[identity], "key": self.keys[identity], "show": len}
        return reporter.sign(source or self.version, decision=decision, **self.where | how | more)

    def command(self, *words):
        return main([*map(str, words), "--tracking-uri", self.uri, "--config", self.where["config"]])

    def verify(self, source=None, **more):
        return reporter.verify(source or self.version, check=False, **self.where | more)

    def statements(self):
        """Earliest first."""
        paths = (self.folder / "signoffs").glob("*.json")
        return sorted(paths, key=lambda path: len(json.loads(path.read_bytes())["previous"]))

    def tags(self):
        version = self.client.get_model_version(self.name, "1")
        return [tags.get("reporter_signoff") for tags in (self.client.get_run(self.run).data.tags, version.tags)]

    def aliases(self):
        return self.client.get_registered_model(self.name).aliases


@pytest.fixture
def release(server, tmp_path, keys, monkeypatch):
    # Setting a certificate takes most of a signature's time, and `approved` has real ones.
    monkeypatch.setattr("reporter.render.certificate.certificate", lambda *_: b"")
    return Release(server, tmp_path, keys)


@pytest.fixture(scope="module")
def approved(server, tmp_path_factory, keys):
    release = Release(server, tmp_path_factory.mktemp("approved"), keys)
    release.report(format="html,pdf")
    release.before = {path.name: path.read_bytes() for path in release.folder.iterdir()}
    release.sign(ANA, comment="<b>Đã xem</b> {{ 7 * 7 }}", conditions="Review again in June")
    release.sign(BEN)
    return release


@contextmanager
def restored(release, tmp_path):
    shutil.copytree(release.artifacts, tmp_path / "kept")
    try:
        yield
    finally:
        shutil.rmtree(release.artifacts)
        shutil.copytree(tmp_path / "kept", release.artifacts)
        release.adopt(GATE + SIGNOFF)


def test_the_commands_from_report_to_alias(release, capsys):
    def sign(identity):
        who = ("--as", identity, "--role", ROLES[identity], "--key", release.keys[identity])
        return release.command("sign", release.version, "--decision", "approve", *who, "--comment", "a\x1b[2Jb")

    assert release.command("verify", release.version) == 1
    assert "has no report" in capsys.readouterr().err
    report = release.report()
    assert sign(ANA) == 0
    shown = capsys.readouterr().out
    assert report.record.id in shown and report.record.data.digests["predictions"] in shown and "\x1b" not in shown
    assert release.tags() == ["pending", "pending"]
    assert release.command("promote", release.version, "--alias", "champion") == 1
    assert "The role 'owner' has no approval" in capsys.readouterr().err
    assert not release.aliases()

    assert sign(BEN) == 0
    assert release.tags() == ["approved", "approved"]
    assert release.command("verify", release.version) == release.command("verify", release.run) == 0
    assert release.command("promote", release.run, "--alias", "champion") == 2
    assert release.command("promote", release.version, "--alias", "latest") == 2
    assert release.command("promote", release.version, "--alias", "champion") == 0
    assert release.command("promote", release.register(), "--alias", "champion") == 1
    assert f"is for {release.name} version 1" in capsys.readouterr().err
    assert release.aliases() == {"champion": "1"}

    release.sign(CAM, "reject", release.run)
    assert release.tags() == ["rejected", "rejected"]
    with pytest.raises(reporter.NotPassedError, match=f"{CAM} rejected"):
        reporter.verify(f"models:/{release.name}@champion", **release.where)


def append(path):
    path.write_bytes(path.read_bytes() + b" ")


def rewrite(statement):
    """Changes a statement, and names it after its new digest."""
    content = statement.read_bytes().replace(b'"comment": ""', b'"comment": "No doubts"')
    renamed = statement.with_stem(hashlib.sha256(content).hexdigest())
    statement.rename(renamed).write_bytes(content)
    statement.with_suffix(".json.sig").rename(renamed.with_suffix(".json.sig"))


def relog(release):
    path = release.artifacts / "reporter/predictions.parquet"
    pl.read_parquet(path).head(299).write_parquet(path)


ALTERATIONS = {
    "data/weights.bin was changed": lambda it: append(it.artifacts / "model/data/weights.bin"),
    "data/more.bin was added": lambda it: (it.artifacts / "model/data/more.bin").touch(),
    "MLmodel was removed, data/weights.bin was removed": lambda it: shutil.rmtree(it.artifacts / "model"),
    "report.json was changed after signing": lambda it: append(it.folder / "report.json"),
    "report.html was changed after signing": lambda it: append(it.folder / "report.html"),
    "report.pdf was changed after signing": lambda it: append(it.folder / "report.pdf"),
    "report.pdf was deleted after signing": lambda it: (it.folder / "report.pdf").unlink(),
    "is missing or was changed": lambda it: (it.folder / "report.json").write_text("{"),
    "changed after the report was made": relog,
    "predictions were changed or deleted": lambda it: shutil.rmtree(it.artifacts / "reporter"),
    "The gates have changed": lambda it: it.adopt(GATE.replace("3", "2.9") + SIGNOFF),
    "differ in 'mae'": lambda it: it.adopt(SIGNOFF),
    "The policy sets season to 7": lambda it: it.adopt("season = 7\n" + GATE + SIGNOFF),
    "does not list the key": lambda it: it.adopt(GATE + SIGNOFF, it.keys | {BEN: it.keys[CAM]}),
    "The role 'risk' has no approval": lambda it: it.adopt(GATE + SIGNOFF.replace(" }", f', risk = "{CAM}" }}')),
    "The role 'owner' has no approval": lambda it: it.statements()[1].unlink(),
    "The chain is broken": lambda it: it.statements()[0].unlink(),
    "its digest is not its name": lambda it: append(it.statements()[1]),
    "its signature does not match": lambda it: rewrite(it.statements()[1]),
    "has no signature": lambda it: it.statements()[1].with_suffix(".json.sig").unlink(),
    "no sign-off policy": lambda it: it.adopt(GATE),
}


@pytest.mark.parametrize("cause", ALTERATIONS)
def test_an_alteration_fails_verification_and_moves_no_alias(approved, tmp_path, capsys, cause):
    with restored(approved, tmp_path):
        ALTERATIONS[cause](approved)
        assert approved.command("promote", approved.version, "--alias", "champion") == 1
    assert cause in capsys.readouterr().err
    assert not approved.aliases()


def test_signing_leaves_the_report_as_it_was(approved):
    assert approved.before == {path.name: path.read_bytes() for path in approved.folder.glob("report.*")}
    result = approved.verify(tracking_uri=approved.uri.replace("127.0.0.1", "localhost"))
    assert result.passed
    assert result.entries[0].statement.reproduced == ["manifest", "numbers", "report.html", "report.pdf"]


def test_statements_and_reports_copied_from_another_run_count_for_nothing(approved, release):
    release.report()
    shutil.copytree(approved.folder / "signoffs", release.folder / "signoffs")
    for tag in ("reporter_signoff", "reporter_verdict"):
        release.client.set_tag(release.run, tag, "approved")
    assert f"was copied from report {approved.folder.name}" in release.verify().problems[0]

    shutil.rmtree(release.artifacts)
    shutil.copytree(approved.artifacts, release.artifacts)
    release.client.set_tag(release.run, "reporter_report", f"reports/{approved.folder.name}")
    assert "The record does not belong here" in release.verify(release.run).problems[0]


def test_pointing_the_tag_at_an_older_report_does_not_shed_a_rejection(release):
    older = release.report().record.id
    release.sign(ANA)
    release.sign(BEN)
    release.report(unit="kg")
    assert release.verify().status == "pending"
    assert "approved" not in release.tags()
    with pytest.raises(reporter.InputError, match="Read that one"):
        release.sign(CAM, report=older)
    release.sign(CAM, "reject")
    release.client.set_model_version_tag(release.name, "1", "reporter_report", f"reports/{older}")
    assert release.verify().status == "rejected"


def test_two_people_signing_at_once_both_count(release):
    release.report()
    both_have_read = threading.Barrier(2, timeout=60)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda who: release.sign(who, show=lambda _: both_have_read.wait()), (ANA, BEN)))
    result = release.verify()
    assert result.passed
    assert [entry.statement.previous for entry in result.entries] == [[], []]
    assert release.tags() == ["approved", "approved"]


def test_a_failed_gate_is_logged_exits_1_and_can_be_waived(release, capsys, tmp_path):
    release.adopt(GATE.replace("3", "0.5") + SIGNOFF)
    assert release.command("report", release.version, "--format", "json", "--out", tmp_path / "out") == 1
    assert release.client.get_run(release.run).data.tags["reporter_verdict"] == "fail"
    sign = ("sign", release.version, "--decision", "approve", "--as", ANA, "--role", "validator")
    assert release.command(*sign, "--key", release.keys[ANA]) == 1
    assert release.command(*sign, "--key", release.keys[ANA], "--waive", "mae") == 2
    assert release.command(*sign, "--key", release.keys[BEN], "--waive", "mae=Pilot only") == 2
    assert not release.verify().entries
    assert release.command(*sign, "--key", release.keys[ANA], "--waive", "mae=Pilot only") == 0
    assert release.sign(BEN, waivers={"mae": "Agreed"}).passed


@pytest.mark.parametrize("made_with", [reporter.__version__, "0.0.1"])
def test_a_critical_rule_that_the_author_switched_off_is_applied_again(release, monkeypatch, made_with):
    monkeypatch.setattr("reporter.pipeline.VERSION", made_with)
    policy = "[[gate]]\nno_critical_finding = true\n" + SIGNOFF
    release.log(ACTUAL[::-1])
    release.adopt(policy)
    codes = release.report().record.gates[0].where
    assert codes
    release.adopt(policy + f"[rules]\noff = {codes}")
    assert release.report().verdict == "pass"
    release.sign(ANA)
    assert release.sign(BEN).passed
    release.adopt(policy)
    assert "as pass, but the policy gives fail" in release.verify().problems[0]


def test_sign_refuses_a_record_that_does_not_follow_from_the_predictions(release):
    release.report()
    record = decode((release.folder / "report.json").read_bytes(), "")
    record.metrics["rmse"].high *= 0.9
    record.id = content_id(record)
    folder = release.folder.rename(release.folder.with_name(record.id))
    (folder / "report.json").write_bytes(encode(record))
    release.client.set_model_version_tag(release.name, "1", "reporter_report", f"reports/{record.id}")
    with pytest.raises(reporter.NotPassedError, match=r"does not follow from the predictions.*/metrics/rmse/high"):
        release.sign(ANA)


@pytest.mark.parametrize("name", ["report.html", "report.pdf", "report.json", "predictions"])
def test_sign_refuses_what_was_changed_before_it(approved, tmp_path, name):
    with restored(approved, tmp_path):
        path = approved.folder / name
        if name == "predictions":
            relog(approved)
        elif name == "report.pdf":
            shutil.copy(approved.folder / "signoffs/certificate.pdf", path)
        else:
            path.write_bytes(path.read_bytes().replace(b"300 rows", b"900 rows"))
        with pytest.raises(reporter.NotPassedError, match=name):
            approved.sign(CAM)
        assert len(approved.statements()) == 2


def test_a_report_against_a_champion_is_made_again_after_the_alias_moved(release, server, tmp_path, keys):
    old = Release(server, tmp_path / "old", keys, noise=4)
    old.client.set_registered_model_alias(old.name, "champion", "1")
    release.adopt('[[gate]]\nmetric = "mae"\ndifference = "relative"\nmax = -0.2\n' + SIGNOFF)
    report = release.report(against=f"models:/{old.name}@champion")
    errors = [np.abs(predictions(noise) - ACTUAL).mean() for noise in (2, 4)]
    assert report.record.gates[0].measure.value == pytest.approx(errors[0] / errors[1] - 1)
    assert report.verdict == "pass" and "Champion" in report.to_markdown()
    old.client.delete_registered_model_alias(old.name, "champion")
    statement = release.sign(ANA).entries[0].statement
    assert statement.reproduced == ["manifest", "numbers"]
    assert list(statement.subject.inputs) == [f"predictions of {old.name}/1", "predictions"]


def test_a_setting_that_was_both_stored_and_given_still_reads_the_champion(release):
    table = {"truth": ACTUAL, "guess": predictions(2)}
    reporter.log_predictions(table, actual="truth", predicted="guess", run_id=release.run, tracking_uri=release.uri)
    champion = pl.DataFrame({"truth": ACTUAL, "guess": predictions(4), "prediction": predictions(9)})
    release.report(against=champion, actual="truth", predicted="guess")
    assert release.sign(ANA, against=champion).entries[0].statement.reproduced == ["manifest", "numbers"]


def test_a_report_of_another_release_has_its_values_checked(release, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("reporter.pipeline.VERSION", "0.0.1")
        release.report(format="html")
    assert release.sign(ANA).entries[0].statement.reproduced == ["manifest", "values"]


@pytest.mark.skipif(not hasattr(MlflowClient, "create_logged_model"), reason="needs MLflow 3")
def test_a_runs_report_speaks_for_none_of_its_several_models(release):
    for name in ("first", "second"):
        model = release.client.create_logged_model(
            release.client.get_run(release.run).info.experiment_id, name, source_run_id=release.run
        )
        release.client.log_outputs(release.run, [mlflow.entities.LoggedModelOutput(model.model_id, 0)])
    release.report(release.run)
    with pytest.raises(reporter.NotPassedError, match="The report was not made for model m-"):
        release.sign(ANA, source=f"models:/{model.model_id}")


def test_a_signature_alone_is_a_sign_off_that_was_cut_short(approved, tmp_path):
    with restored(approved, tmp_path):
        (approved.folder / "signoffs" / f"{'f' * 64}.json.sig").write_text("-----BEGIN")
        assert approved.verify().passed


def test_inputs_that_mlflow_does_not_hold_are_asked_for(release, tmp_path):
    table, actuals = tmp_path / "scored.csv", tmp_path / "actuals.csv"
    table.write_text("id,prediction\n" + "".join(f"{n},{p}\n" for n, p in enumerate(predictions(2))))
    actuals.write_text("id,actual\n" + "".join(f"{n},{y}\n" for n, y in enumerate(ACTUAL)))
    shutil.copy(table, release.artifacts)
    release.report(artifact="scored.csv", actuals=actuals, id="id")
    shown = []
    with pytest.raises(reporter.NotPassedError, match=r"(?s)give --actuals.*--accept-unchecked"):
        release.sign(ANA)
    release.sign(ANA, show=shown.append, accept_unchecked=True)
    assert "NOT checked: The numbers were not computed again" in shown[0]
    first, second = (entry.statement for entry in release.sign(BEN, actuals=actuals).entries)
    assert (first.reproduced, second.reproduced) == (["manifest"], ["manifest", "numbers"])
    assert (list(first.unchecked), second.unchecked) == (["numbers"], {})
    assert second.subject.inputs["actuals"] == hashlib.sha256(actuals.read_bytes()).hexdigest()


def test_promote_moves_the_alias_to_the_version_that_it_verified(approved, monkeypatch):
    from reporter.workflows import promote

    client, name, verification_of = approved.client, approved.name, promote.verification_of
    other = approved.register().rpartition("/")[2]
    client.set_registered_model_alias(name, "candidate", "1")

    def while_the_alias_moves(*arguments):
        client.set_registered_model_alias(name, "candidate", other)
        return verification_of(*arguments)

    monkeypatch.setattr(promote, "verification_of", while_the_alias_moves)
    reporter.promote(f"models:/{name}@candidate", alias="champion", **approved.where)
    aliases = approved.aliases()
    for alias in aliases:
        client.delete_registered_model_alias(name, alias)
    assert aliases == {"candidate": other, "champion": "1"}


@pytest.mark.parametrize(("lang", "words"), [(None, "Approval by ben"), ("vi", "Giấy chứng nhận phê duyệt")])
def test_the_certificate_lists_decisions_and_digests(approved, tmp_path, lang, words):
    if lang:
        approved.verify(out=tmp_path, lang=lang)
    pdf = PdfReader((tmp_path if lang else approved.folder / "signoffs") / "certificate.pdf")
    text = " ".join(" ".join(page.extract_text() for page in pdf.pages).split())
    for expected in (words, ANA, "<b>Đã xem</b> {{ 7 * 7 }}", "Review again in June"):
        assert expected in text
    for content in approved.before.values():
        assert hashlib.sha256(content).hexdigest() in text
    for statement in approved.statements():
        assert statement.stem in text
        assert pdf.attachments[statement.name] == [statement.read_bytes()]


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_an_auditor_needs_only_the_documented_commands(approved):
    page = (Path(__file__).parents[2] / "docs/review.md").read_text(encoding="utf-8")
    script = re.search(r"```sh\n(ssh-keygen -Y verify.*?)```", page, re.DOTALL)[1]
    statement = approved.statements()[0]

    def audit(identity):
        given = {"IDENTITY": identity, "DIGEST": statement.stem, "REVIEWERS": str(approved.home / "reviewers")}
        how = {"cwd": approved.folder, "env": os.environ | given, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-ec", script], check=False, **how)

    good, *sums = audit(ANA).stdout.splitlines()
    subject = json.loads(statement.read_bytes())["subject"]
    assert good.startswith(f'Good "mlflow-reporter" signature for {ANA}')
    expected = [statement.stem, *subject["files"].values(), subject["inputs"]["predictions"]]
    assert [line.split()[0] for line in sums] == expected
    assert audit(BEN).returncode

    check = ["sha256sum", "--strict", "-c", approved.folder / "signoffs/model.sha256"]
    done = subprocess.run(check, cwd=approved.artifacts / "model", capture_output=True, text=True, check=True)
    assert done.stdout == "MLmodel: OK\ndata/weights.bin: OK\n"
    assert check[-1].read_text().split()[::2] == list(subject["model_files"].values())


def test_a_metric_that_only_one_side_has_stops_no_signature(release):
    with mock.patch.dict(CATALOGUE):
        reporter.add_metric("authors", lambda actual, predicted: abs(actual - predicted), direction="lower")
        release.report()
    with mock.patch.dict(CATALOGUE):
        reporter.add_metric("signers", lambda actual, predicted: abs(actual - predicted), direction="lower")
        statement = release.sign(ANA).entries[0].statement
    assert ("numbers" in statement.reproduced, statement.unchecked) == (True, {"metrics": "authors"})


@pytest.mark.parametrize("path", ["", "/model/data/weights.bin"])
def test_a_model_may_be_a_whole_run_or_a_single_file(release, path):
    source = release.client.get_run(release.run).info.artifact_uri + path
    release.version = (
        f"models:/{release.name}/{release.client.create_model_version(release.name, source, release.run).version}"
    )
    release.report()
    release.sign(ANA)
    release.sign(BEN)
    assert release.verify().passed
    append(release.artifacts / "model/data/weights.bin")
    assert "weights.bin was changed" in release.verify().problems[0]


def test_the_rendered_copy_shows_the_decision_in_place_of_the_advice(release, tmp_path, capsys):
    def first_page():
        assert (
            release.command("render", release.version, "--format", "html", "--audience", "executive", "--out", "copy")
            == 0
        )
        return " ".join(re.sub(r"<[^>]*>", " ", Path("copy/report.html").read_text().partition("<body")[2]).split())

    release.adopt(GATE.replace("3", "0.5") + SIGNOFF)
    report = release.report(format="html")
    stored = {path: path.read_bytes() for path in release.folder.iterdir()}
    signature_block = stored[release.folder / "report.html"].decode().partition('id="signature"')[2]
    assert "validator" in signature_block and "owner" in signature_block
    advice = report.record.summary["en"].next_step[:30]
    assert advice in first_page()
    release.sign(ANA, waivers={"mae": "Pilot only"}, conditions="<b>North</b> alone", expires="2099-12-31")
    assert "Still needed: owner" in first_page()
    release.sign(BEN, waivers={"mae": "Agreed"})
    page = first_page()
    for words in (f"{ANA} approved as validator on", "mae: Pilot only", "&lt;b&gt;North", "through December 31, 2099"):
        assert words in page
    assert advice not in page
    assert stored == {path: path.read_bytes() for path in stored}

    experiment = release.client.get_run(release.run).info.experiment_id
    index = reporter.index(experiment, out="index", **release.where)[0].read_text()
    assert "with a waiver" in index and "to December 31, 2099" in index
    release.client.set_tag(release.run, "reporter_signoff_expires", "2020-01-01")
    assert "Expired" in reporter.index(experiment, out="index", **release.where)[0].read_text()

    append(release.artifacts / "model/MLmodel")
    assert "Failed verification" in (page := first_page()) and "approved as" not in page
    assert "MLmodel was changed" in page
    release.adopt(GATE)
    assert advice in first_page() and "cannot be verified" in capsys.readouterr().err


def test_verify_draws_nothing(approved):
    script = (
        "import sys; from reporter.cli import main; status = main(sys.argv[1:]); "
        "sys.exit(status or 9 * any(name in sys.modules for name in ('matplotlib', 'weasyprint')))"
    )
    where = ["--tracking-uri", approved.uri, "--config", approved.where["config"]]
    done = subprocess.run([sys.executable, "-c", script, "verify", approved.version, *where], capture_output=True)
    assert done.returncode == 0, done.stderr
