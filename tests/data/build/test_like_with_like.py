from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import reporter
from reporter.data.io.frames import to_frame
from reporter.options import Options
from reporter.predictions_file import FileMetadata, write_table

RANDOM = np.random.default_rng(0)
ACTUAL = np.sort(RANDOM.random(600) < 0.2).astype(int)
GOOD, POOR = (1 / (1 + np.exp(2.5 - gap * ACTUAL - RANDOM.normal(size=600))) for gap in (2.2, 1.5))
PEOPLE = pd.DataFrame(
    {
        "y_true": ACTUAL,
        "y_pred": (GOOD > 0.2).astype(int),
        "age": RANDOM.integers(18, 80, 600),
        "income": RANDOM.lognormal(10, 1, 600),
        "region": RANDOM.choice(["north", "south", "west"], 600),
    }
)
# The same actuals, row by row.
OTHERS = PEOPLE.sample(frac=1, random_state=0).sort_values("y_true", kind="stable").reset_index(drop=True)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def logged(name, score, cut=None, **options):
    columns = {"y": ACTUAL, "p": score} | ({} if cut is None else {"decided": (score >= cut).astype(int)})
    stored = Options.of({"actual": "y", "score": "p", "predicted": cut and "decided", **options})
    write_table(to_frame(columns, name), Path(f"{name}.parquet"), FileMetadata(options=stored))
    return f"{name}.parquet"


def f1_at(cut, score=GOOD):
    return pytest.approx(f1_score(ACTUAL, score >= cut))


@pytest.mark.parametrize(
    ("logs", "cut"),
    [({"threshold": 0.2}, 0.2), ({"threshold": 0.5}, 0.5), ({"cut": 0.2}, 0.2), ({"cut": 0.5}, 0.7), ({}, 0.7)],
)
def test_a_champion_keeps_the_threshold_that_it_chose(logs, cut):
    Path("reporter.toml").write_text("threshold = 0.7")
    sources = logged("old", GOOD, **logs), logged("new", POOR, threshold=0.1)
    for record in (
        reporter.evaluate(sources[1], against=sources[0]).record,
        reporter.compare(sources[1], against=sources[0], threshold=0.7).record,
    ):
        assert [record.models[name].metrics["f1"].value for name in sources] == [f1_at(cut), f1_at(0.7, POOR)]
        own = {sources[0]: logs.get("threshold"), sources[1]: 0.7}
        assert record.data.thresholds == ({} if cut == 0.7 else own)


def test_only_the_callers_own_threshold_cuts_compared_models_alike():
    Path("reporter.toml").write_text("threshold = 0.7")
    sources = logged("old", GOOD, threshold=0.2), logged("new", POOR, threshold=0.1), logged("bare", POOR)
    assert reporter.compare(*sources).record.data.thresholds == dict(zip(sources, [0.2, 0.1, 0.7], strict=True))
    assert reporter.compare(*sources, threshold=0.4).record.models[sources[0]].metrics["f1"].value == f1_at(0.4)


def test_the_documents_give_each_models_threshold():
    reporter.evaluate(logged("new", POOR), against=logged("old", GOOD, cut=0.2), threshold=0.7, format="html", out="o")
    page = " ".join(Path("o/report.html").read_text().split())
    assert "For old.parquet, the decisions came with the predictions." in page
    assert "For new.parquet, a row is called “1” when its score is at least 0.7." in page
    assert "nothing else shows that they are the same rows" in page


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (PEOPLE, OTHERS),
        (PEOPLE[["y_true", "y_pred", "region"]], OTHERS),
        (PEOPLE, pd.concat([OTHERS[:60], PEOPLE[60:]])),
        (PEOPLE.assign(id=range(600)), OTHERS.assign(id=range(600))),
        (PEOPLE.assign(loan_key=range(100, 700)), PEOPLE.assign(loan_key=range(700, 1300))),
    ],
)
@pytest.mark.parametrize("huge", [False, True])
def test_other_rows_with_the_same_actuals_are_refused(refusal, little_memory, one, other, huge):
    if huge:
        little_memory()
    assert "Their actuals agree row by row, but they differ in" in refusal(one, other, comparing=True)


def test_the_refusal_names_a_key_that_settles_it(read, refusal):
    one = PEOPLE.assign(person=[f"p{at}" for at in range(600)])
    other = one.sample(frac=1, random_state=1).sort_values("y_true", kind="stable").reset_index(drop=True)
    assert "--id person" in refusal(one, other, comparing=True)
    rows = read(one, other, comparing=True, id="person")
    assert (rows.of(0), rows.reading.aligned_by) == (rows.of(1), "key")


def test_a_models_own_preparation_of_the_features_is_no_contradiction(read):
    one = PEOPLE.assign(index=RANDOM.permutation(600), run_id="a", residual=GOOD, pca=RANDOM.normal(size=600))
    other = PEOPLE.assign(
        index=range(600),
        run_id="b",
        residual=POOR,
        pca=RANDOM.normal(size=600),
        age=PEOPLE.age.where(GOOD < 0.3),
        income=np.log(PEOPLE.income).round(2),
        region=pd.factorize(PEOPLE.region)[0],
    )
    other.to_csv("other.csv", index=False)
    assert read(one, "other.csv", comparing=True).reading.agreeing_columns == ["age", "income", "region"]
    assert read(PEOPLE, OTHERS[["y_true", "y_pred"]], comparing=True).reading.agreeing_columns == []
