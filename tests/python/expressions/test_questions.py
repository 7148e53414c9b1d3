"""Everyday questions run as they were typed, and get DuckDB's answer."""

import re
from pathlib import Path

import pytest

import lakesift
from expressions.support import assert_same_rows, connect
from expressions.tables import write_tables

LINES = Path(__file__).with_name("questions.sql").read_text().splitlines()
QUESTIONS = [line for line in LINES if not line.startswith("--")]
REFUSED = {"string_agg": "expected", "OVER": "no window functions"}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("questions"))


@pytest.mark.parametrize("question", QUESTIONS, ids=range(1, len(QUESTIONS) + 1))
def test_question(paths, question):
    text = re.sub(r"(?i)(from) (orders|logs)\b", lambda m: f"{m[1]} '{paths[m[2]]}'", question)
    for word, message in REFUSED.items():
        if word in question:
            with pytest.raises(lakesift.Error, match=message):
                lakesift.sql(text).to_arrow()
            return
    ours = lakesift.sql(text).to_arrow()
    # DuckDB has no direct cast from an instant to a time of day.
    theirs = connect().sql(text.replace("ts::time ", "ts::timestamp::time ")).to_arrow_table()
    assert_same_rows(ours, theirs, "order by" in question.lower(), question)
