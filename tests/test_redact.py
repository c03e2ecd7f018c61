import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import regression

from reporter.redact import mask, mask_home, mask_parameters, without_credentials

SECRET = "hunter2hunter2"


@pytest.mark.parametrize(
    "name",
    ["password", "DB_PASSWORD", "db.pwd", "apiKey", "OPENAI_API_KEY", "aws_secret_access_key", "hf_token", "token",
     "hub_token", "client-secret", "wandb_key", "Authorization", "credentials", "accesstoken", "sas"],
)  # fmt: skip
def test_a_secret_name_hides_its_value(name):
    assert mask_parameters({name: SECRET}) == {name: "***"}


@pytest.mark.parametrize(
    "name",
    ["max_tokens", "tokenizer", "pad_token_id", "eos_token", "token_pattern", "sort_key", "key_dim", "author", "passes",
     "num_key_value_heads", "keyword", "loss", "path", "sigma", "patience", "forward_pass", "low_pass"],
)  # fmt: skip
def test_an_ordinary_parameter_stays(name):
    assert mask_parameters({name: "value 1"}) == {name: "value 1"}


@pytest.mark.parametrize(
    "text",
    [
        f"postgresql://ana:{SECRET}@db:5432/x",
        f"postgresql://ana:p@ss/{SECRET}@db/x",
        f"mysql://ana:a#b?{SECRET}@db/x",
        f"https://{SECRET}@example.org/repo.git",
        f"https://example.org/data.csv?sv=2020&sig={SECRET}&x=1",
        f"s3://b/k?X-Amz-Signature={SECRET}",
        f"Server=db;Uid=ana;Pwd={SECRET};",
        f"jdbc:x://db?user=a&password={SECRET}",
        f"{{'user': 'ana', 'password': 'two {SECRET}'}}",
        f'{{"db": {{"api_key": "{SECRET}"}}}}',
        f"train.py --token {SECRET} --epochs 3",
        f"Authorization: Bearer {SECRET}",
        f"ghp_{SECRET}{SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}",
    ],
)
def test_a_secret_inside_a_value_is_hidden(text):
    assert SECRET not in mask(text)


@pytest.mark.parametrize(
    "text",
    ["models:/churn@champion", "http://host:5000/#/models/a@b", "ana@example.org", "abfss://data@acct.example.org/x",
     "Ridge(alpha=1.0, solver='auto')", "sqlite:////tmp/mlflow.db", "s3://bucket/key"],
)  # fmt: skip
def test_ordinary_text_stays(text):
    assert mask(text) == text


@given(st.text(st.characters(codec="ascii", categories=["L", "N", "P", "S"]), max_size=12))
def test_a_password_of_any_characters_leaves_the_uri(extra):
    assert without_credentials(f"postgresql://ana:x{extra}{SECRET}@db:5432/runs") == "postgresql://db:5432/runs"


def test_no_secret_reaches_the_report_or_the_terminal(cli, server):
    run = server.run(regression(), params={"db_password": SECRET, "data": f"mysql://a:{SECRET}@db/x", "depth": "3"})
    uri = server.uri.replace("://", f"://ana:{SECRET}@")
    done = cli("report", run, "--tracking-uri", uri, "--format", "html")
    missing = cli("report", "0" * 32, "--tracking-uri", uri)
    assert (done.status, missing.status) == (0, 2)
    files = server.files(run, "reports")
    assert SECRET not in f"{done}{missing}{files}{server.tags(run)}"
    assert server.report(run, format="html").uri.endswith(next(iter(files)).partition("/")[0])


@pytest.mark.parametrize(
    ("path", "masked"),
    [
        ("/home/ana/rows.csv", "/home/***/rows.csv"),
        ("file:///Users/ana/rows.csv", "file:///Users/***/rows.csv"),
        ("C:\\Users\\ana\\rows.csv", "C:\\Users\\***\\rows.csv"),
        ("s3://bucket/users/2024.csv", "s3://bucket/users/2024.csv"),
    ],
)
def test_a_home_folder_does_not_name_its_owner(path, masked):
    assert mask_home(path) == masked
