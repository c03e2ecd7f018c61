"""The options' declarations, and reading them from reporter.toml."""

from pathlib import Path

import pytest

from reporter.config import load_config
from reporter.options import DECISIVE, NOT_RECORDED, NOT_STORED, OPTIONS, TABLES, Option


def test_an_option_binds_sign_off_unless_it_says_otherwise_whatever_its_heading():
    assert Option("Output", "X", "new").decisive
    assert OPTIONS.keys() - set(DECISIVE) == NOT_STORED | {"unit", "keep"}


def test_locations_reach_neither_a_record_nor_a_logged_file():
    assert {"tracking_uri", "config", "out", "artifact", *TABLES} <= NOT_RECORDED <= NOT_STORED


@pytest.mark.parametrize("name", TABLES)
def test_only_a_table_that_is_named_is_looked_for_beside_the_file(name):
    Path("settings/None").mkdir(parents=True)
    Path("settings/train.csv").touch()
    Path("settings/reporter.toml").write_text(f'{name} = "train.csv"')
    assert load_config("settings/reporter.toml").options.given() == {name: "settings/train.csv"}
