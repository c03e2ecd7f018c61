"""Columns that identify people or hold free text are neither searched, named nor stored."""

import json

import numpy as np
import polars as pl
import pytest

import reporter
from reporter.data.build.from_arrays import prepare_table
from reporter.data.personal import sensitivity

ROWS = 1_200
RANDOM = np.random.default_rng(0)
WHO = RANDOM.integers(0, 15, ROWS)
ACTUAL = RANDOM.normal(100, 20, ROWS)
PREDICTED = ACTUAL + RANDOM.normal(0, np.where(WHO == 3, 12, 2))
TABLE = {"y_true": ACTUAL, "y_pred": PREDICTED}
EMAILS = [f"person{n}@example.org" for n in WHO]


def each(form):
    return [form.format(n) for n in WHO]


def pick(*values):
    return RANDOM.choice(values, ROWS)


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("c", EMAILS, "personal"),
        ("c", ["web"] * (ROWS - 1) + ["ask ana@example.org"], "personal"),
        ("c", each("+84 90 555 01{:02}"), "personal"),
        ("c", each("(202) 555-01{:02}"), "personal"),
        ("c", each("000-12-34{:02}"), "personal"),
        ("c", each("192.0.2.{}"), "personal"),
        ("c", each("4111 1111 1111 11{:02}"), "personal"),
        ("c", RANDOM.integers(10**11, 10**12, ROWS), "personal"),
        *(("c", each(form), "personal") for form in ("53958729{:02}.0", "53958729{:02},0", "5.3958729{:02}E9")),
        ("c", [*each("0205550{:02}")[1:], "none."], "personal"),
        ("c", pick("Maria Quist", "Obi Smith", "Nguyễn Văn An", "Zed Quist"), "personal"),
        ("c", pick("Quist, Dr. Helen", "Obi, Frank", "Zed, Nicole", "Zed, Obi"), "personal"),
        ("c", pick("Tony", "Rachel", "Igor", "Zed"), "personal"),
        ("c", each("{} Mill Lane"), "personal"),
        ("user_id_str", WHO + 50_000, "personal"),
        ("c", pick("Elm Park", "Oak Park", "Ash Park", "Yew Park"), None),
        ("county", pick("Johnson", "Wilson", "Lee", "Brown"), None),
        ("revenue", RANDOM.integers(10**8, 10**9, ROWS), None),
        ("LastName", pick("Quist", "Obi", "Zed"), "personal"),
        ("Họ và tên", pick("Quist", "Obi", "Zed"), "personal"),
        ("customer_id", WHO, "personal"),
        ("patient", each("P{}"), "personal"),
        ("national_id", (WHO + 50_000).astype(float), "personal"),
        ("phone_number", WHO + 5_550_100, "personal"),
        ("date_of_birth", each("19{:02}-01-02"), "personal"),
        ("home_address", each("{} High Street"), "personal"),
        ("notes", pick("called about a bill", "is moving house soon"), "free-text"),
        ("c", [f"the parcel came {n} days late again" for n in range(ROWS)], "free-text"),
        ("c", [f"k{n}x" for n in range(ROWS)], "id-like"),
        ("c", [["a"]] * ROWS, "unsupported"),
        ("has_email", pick(0, 1), None),
        ("email_opens", WHO, None),
        ("phone", pick("iPhone", "Pixel", "Galaxy"), None),
        ("contact", pick("cellular", "telephone", "unknown"), None),
        ("customer", pick("new", "returning", "lapsed"), None),
        ("owner", pick("First Owner", "Second Owner", "Third Owner"), None),
        ("years_at_address", WHO, None),
        ("store_id", WHO, None),
        ("store_name", each("Shop {}"), None),
        ("city", pick("San Jose", "New York", "Hà Nội", "Los Angeles"), None),
        ("app_version", each("10.2.0.{}"), None),
        ("price", RANDOM.lognormal(20, 1.5, ROWS).astype(int), None),
        ("created", RANDOM.integers(1_600_000_000, 1_700_000_000, ROWS), None),
        ("seen", [f"2024-01-02 {n // 60:02}:{n % 60:02}:00" for n in range(ROWS)], None),
        ("weight_kg", ACTUAL.astype(str), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_taken_for_personal(name, values, why):
    assert sensitivity(pl.Series(name, values)) == why


def test_the_search_names_nobody_unless_asked(caplog):
    table = TABLE | {"contact": EMAILS}
    report = reporter.evaluate(table)
    assert "@example.org" not in json.dumps(report.to_dict())
    assert (report.record.data.skipped_columns, "--keep contact" in caplog.text) == ({"contact": "personal"}, True)
    kept = reporter.evaluate(table, keep="contact").record
    assert kept.diagnostics.groups.weak[0].where == {"contact": "person3@example.org"}


@pytest.mark.parametrize(
    ("column", "form", "named"), [("id", "p{}@example.org", False), ("patient_id", "P{}", False), ("id", "r{}", True)]
)
def test_the_worst_rows_show_a_personal_id_only_if_it_is_declared(column, form, named):
    table = TABLE | {column: [form.format(n) for n in range(ROWS)]}
    assert all((row.id is not None) == named for row in reporter.evaluate(table).record.worst_rows)
    assert all(row.id for row in reporter.evaluate(table, id=column).record.worst_rows)


def test_only_declared_columns_and_those_with_a_role_are_stored():
    keys = [f"k{n}x" for n in range(ROWS)]
    features = {"contact": EMAILS, "token": keys, "shop": WHO}
    prepared = prepare_table(ACTUAL, {"predicted": PREDICTED, "features": features, "history": TABLE | features})
    assert prepared.metadata().left_out == {"contact": "personal", "token": "id-like"}
    assert {"contact", "token"}.isdisjoint([*prepared.frame.columns, *prepared.history.columns])
    assert not prepare_table(TABLE | features, {"slice": "contact", "keep": ["token"]}).left_out
    assert prepare_table(TABLE | {"id": keys, "customer_id": keys}, {}).frame.columns == [*TABLE, "id"]
    # The actuals will be joined by it.
    assert not prepare_table({"y_pred": PREDICTED, "customer_id": keys}, {}).left_out


def panel(form, days):
    rows = [(np.datetime64("2024-01-01") + day, form.format(n), n) for n in range(15) for day in days]
    date, key, level = map(np.array, zip(*rows, strict=True))
    actual = RANDOM.normal(level + 20)
    return {"date": date, "customer": key, "y_true": actual, "y_pred": actual + RANDOM.normal(size=len(rows))}


def test_series_that_name_people_go_by_pseudonyms(store):
    table, past = (panel("p{}@example.org", days) for days in (range(30, 50), range(30)))
    named = reporter.evaluate(table, history=past, keep="customer")
    run = store.run()
    logged = reporter.log_report(table, history=past, run_id=run, tracking_uri=store.uri, format="html")
    local = reporter.evaluate(table, history=past)
    assert "@example.org" in json.dumps(named.to_dict())
    assert "@example.org" not in json.dumps(local.to_dict())
    assert logged.metrics["mase"].value == pytest.approx(named.metrics["mase"].value)
    assert logged.record.series.worst == local.record.series.worst
    later = store.report(run, history=past, against=table, no_log=True)
    assert later.metrics["mase"].value == pytest.approx(named.metrics["mase"].value)
    for name, content in store.files(run).items():
        text = pl.read_parquet(content).write_csv() if name.endswith(".parquet") else content.decode()
        assert "@example.org" not in text
    assert prepare_table(panel("C{}", range(20)), {}).frame["customer"][0] == "C0"


def test_nothing_personal_reaches_the_run(store):
    run = store.run()
    where = {"run_id": run, "tracking_uri": store.uri, "format": "html"}
    report = reporter.log_report(ACTUAL, PREDICTED, features={"contact": EMAILS}, **where)
    assert report.record.data.skipped_columns == {"contact": "personal"}
    for name, content in store.files(run).items():
        text = pl.read_parquet(content).write_csv() if name.endswith(".parquet") else content.decode()
        assert "@example.org" not in text
    assert reporter.log_report(ACTUAL, PREDICTED, weight=["Zed Quist"] * ROWS, **where) is None
    assert ("row 1" in (why := store.tags(run)["reporter_error"]), "Quist" in why) == (True, False)
