"""The program's options, exit codes, and behaviour in pipes and on terminals."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from delta_tables import table_with_deletions
from terminal import on_terminal

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    root = tmp_path_factory.mktemp("sales")
    for number, folder in enumerate(
        ["year=2023/region=EU", "year=2024/region=EU", "year=2024/region=US"]
    ):
        (root / folder).mkdir(parents=True)
        ids = range(100 * number, 100 * number + 100)
        rows = pa.table({"id": ids, "name": [f"it's {i % 3}" for i in ids]})
        pq.write_table(rows, root / folder / "part.parquet", row_group_size=25)
    return root


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.parquet"
    pq.write_table(pa.table({"id": range(500_000)}), path, row_group_size=50_000)
    return path


def rows_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_pipe_gets_json_lines_and_stats_go_to_stderr(cli, sales):
    done = cli(
        "query", sales, "--where", "year = 2024 AND id < 102", "--select", "id,region", "--stats"
    )
    assert rows_of(done) == [{"id": 100, "region": "EU"}, {"id": 101, "region": "EU"}]
    assert "1 file by partitions" in done.stderr
    assert "7 row groups" in done.stderr


def test_count_prints_the_number_alone(cli, sales):
    done = cli("count", sales, "--where", "year = 2024", "--where=id >= 150", "--format", "csv")
    assert (done.stdout, done.stderr) == ("150\n", "")


def test_a_disabled_stage_skips_nothing_and_changes_no_answer(cli, sales):
    for stages in ["all", "Partitions, statistics,page-index"]:
        done = cli(
            "count",
            sales,
            "--where",
            "year = 2023 AND id < 5",
            "--stats",
            "--disable-stage",
            stages,
        )
        assert done.stdout == "5\n"
        assert "by partitions" not in done.stderr
        assert "; 25 filtered" not in done.stderr


def test_parameters_stay_values(cli, sales):
    filters = ["--where", "name = ? AND id < ?", "--param", "it's 1", "--param", "10"]
    assert cli("count", sales, *filters, "--where", "id > ?", "--param", "1").stdout == "2\n"
    assert cli("count", sales, "--where", "name = ?", "--param", "' OR TRUE OR '").stdout == "0\n"


def test_options_are_read_as_people_type_them(cli, large):
    typed = ["--LIMIT", " 1,000 ", "--offset=1_000", "--memory_limit", "1.5 gb", "--format", "CSV"]
    lines = cli("Query", *typed, "--timeout", "60s", large).stdout.splitlines()
    assert (lines[:2], len(lines)) == (["id", "1000"], 1001)


def test_a_table_is_several_files_or_standard_input(cli, sales):
    files = sorted(sales.rglob("*.parquet"))
    assert cli("count", *files[:2]).stdout == "200\n"
    assert cli("count", "-", "--where", "id < 7", input=files[0].read_bytes()).stdout == "7\n"


def test_a_partition_missed_by_case_is_pointed_out(cli, sales):
    done = cli("count", sales, "--where", "region = 'eu'")
    assert done.stdout == "0\n"
    assert "warning" in done.stderr and "EU" in done.stderr
    assert cli("count", sales, "--where", "region = 'eu'", "--ignore-case").stdout == "200\n"


def test_partition_types_can_be_declared(cli, sales):
    done = cli("query", sales, "--select", "year", "--limit", 1, "--partition-types", "year:string")
    assert rows_of(done) == [{"year": "2023"}]


def test_operators_are_options_and_commands(cli, sales):
    groups = ["--group-by", "region", "--select", "region, count(*) AS n", "--having", "n > 100"]
    assert rows_of(cli("query", sales, *groups)) == [{"region": "EU", "n": 200}]
    assert rows_of(cli("query", sales, "--select=id", "--order-by", "id DESC", "--limit", 1)) == [
        {"id": 299}
    ]
    assert cli("count", sales, "--select", "name", "--distinct").stdout == "3\n"
    assert rows_of(cli("query", sales, "--select", "id", "--pick", "last")) == [{"id": 299}]
    assert cli("query", sales, "--where", "id < 0", "--pick", "first-or-none").stdout == ""
    cli("query", sales, "--pick", "single", code=1)
    assert cli("any", sales, "--where", "id > 299").stdout == "false\n"
    assert cli("all", sales, "--where", "year = 2023", "--condition", "id < 100").stdout == "true\n"


def test_a_delta_table_has_a_history_versions_and_files(cli, sales, tmp_path):
    left = table_with_deletions(tmp_path, files=2, rows=10)
    assert [row["version"] for row in rows_of(cli("history", tmp_path, "--limit", 2))] == [2, 1]
    assert cli("count", tmp_path).stdout == f"{len(left)}\n"
    assert cli("count", tmp_path, "--table-version", 1).stdout == "20\n"
    (file,) = rows_of(cli("files", tmp_path, "--where", "part = 1"))
    assert (file["partition"], file["deleted_count"]) == ({"part": 1}, 3)
    assert sorted(
        row["deleted_rows"] for row in rows_of(cli("inspect", tmp_path, "--show=files"))
    ) == [3, 4]
    cli("inspect", tmp_path, "--verify")
    assert "only a Delta table" in cli("history", sales, code=1).stderr


def test_storage_options_reach_the_store(cli, s3_bucket, sales):
    options = [f"--storage-option={key}={value}" for key, value in s3_bucket.options.items()]
    uri = s3_bucket.upload(sales, "sales")
    assert cli("count", uri, *options, "--where", "id < 7").stdout == "7\n"
    assert len(rows_of(cli("inspect", uri, *options, "--show", "pages"))) == 48


def test_explain_draws_the_funnel(cli, sales):
    assert "partitions" in cli("explain", sales, "--where", "year = 2024").stdout.lower()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is needed"),
        (["select", "{}"], 'no command "select"'),
        (["{}"], "the command comes first"),
        (["query"], "needs a table"),
        (["query", "{}", "--wher", "a"], "did you mean --where?"),
        (["query", "{}", "-n", "1"], "two dashes"),
        (["query", "{}", "--limit"], "--limit needs a value"),
        (["query", "{}", "--where", "--stats"], "--where needs a value"),
        (["query", "{}", "--limit", "-1"], "whole number"),
        (["query", "{}", "--limit", "1,5"], "whole number"),
        (["query", "{}", "--limit", "9" * 20], "whole number"),
        (["query", "{}", "--limit", "1", "--limit", "2"], "given twice"),
        (["query", "{}", "--stats=no"], "takes no value"),
        (["query", "{}", "--format", "xml"], "table, jsonl, csv or excel"),
        (["query", "{}", "--memory-limit", "1,5GB"], "is not a size"),
        (["query", "{}", "--timeout", "5m"], "number of seconds"),
        (["query", "{}", "--disable-stage", "bloom"], "bloom_filters"),
        (["query", "{}", "--storage-option", "secret"], "KEY=VALUE"),
        (["query", "{}", "--param", "1"], "needs a --where"),
        (["query", "{}", "--where", "id", "=", "1"], "in quotes"),
        (["schema", "{}", "--limit", "1"], "schema has no option --limit"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_what_to_do(cli, sales, arguments, message):
    done = cli(*(argument.format(sales) for argument in arguments), code=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_failures_exit_with_1_and_stay_text(cli, sales, tmp_path):
    assert 'did you mean "region"' in cli("query", sales, "--where", "regoin = 'EU'", code=1).stderr
    assert "in quotes" in cli("query", sales, "--select", "id,", "name", code=1).stderr
    message = cli("query", tmp_path / "a\x1b]0;b\x07.parquet", code=1).stderr
    assert r"a\u001b]0;b\u0007.parquet" in message


def test_rows_before_damage_are_printed_and_the_exit_code_tells(cli, tmp_path):
    for name in "ab":
        pq.write_table(
            pa.table({"id": range(1000)}), tmp_path / f"{name}.parquet", write_page_checksum=True
        )
    damaged = bytearray((tmp_path / "b.parquet").read_bytes())
    damaged[500] ^= 1
    (tmp_path / "b.parquet").write_bytes(damaged)
    for output_format, heading in [("jsonl", 0), ("table", 2)]:
        done = cli("query", tmp_path, "--format", output_format, code=1)
        assert len(done.stdout.splitlines()) == 1000 + heading
        assert "b.parquet" in done.stderr


@pytest.mark.parametrize("output_format", ["jsonl", "table"])
def test_a_closed_pipe_ends_it_quietly(program, large, output_format):
    command = [program, "query", large, "--format", output_format]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1_000_000)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_a_signal_leaves_nothing_of_a_copy(program, slow_table, tmp_path):
    with subprocess.Popen([program, "copy", slow_table, f"{tmp_path}/out.parquet"]) as process:
        while process.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_a_failure(program, large):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [program, "query", large], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 1
    assert b"cannot write the output" in done.stderr


def test_a_terminal_gets_a_table_that_fits(program, tmp_path):
    pq.write_table(pa.table({"id": [12345], "text": ["語" * 100]}), tmp_path / "a.parquet")
    lines = on_terminal(program, "query", tmp_path / "a.parquet", width=40).splitlines()
    assert lines[2] == "12345 │ " + "語" * 15 + "…"
    assert "cut to fit" in lines[3]


def test_a_path_is_cut_at_its_start(program, tmp_path):
    pq.write_table(pa.table({"path": ["語" * 50 + "/a.parquet"]}), tmp_path / "a.parquet")
    for width in (21, 22):
        lines = on_terminal(program, "query", tmp_path / "a.parquet", width=width).splitlines()
        assert lines[2] == "…" + "語" * 5 + "/a.parquet"


def test_long_work_draws_a_progress_bar_and_erases_it(program, slow_table):
    command = [program, "count", slow_table, "--where", "a < b", "--timeout", "1.5", "--threads", 1]
    *drawn, message = on_terminal(*command).split("\r")
    assert any(re.match(r"\[[#-]+\] +\d+%|\d.\d s ", line) for line in drawn)
    assert drawn[-1].isspace()
    assert message.startswith("lakesift: ") and "deadline" in message


def test_rows_too_wide_for_the_terminal_become_lists(program, tmp_path):
    pq.write_table(pa.table({f"column{i}": [i] for i in range(20)}), tmp_path / "a.parquet")
    lines = on_terminal(program, "query", tmp_path / "a.parquet").splitlines()
    assert (lines[0], lines[1], lines[20]) == ("── row 1 ──", "column0  │ 0", "column19 │ 19")


@pytest.mark.parametrize("output_format", ["table", "jsonl", "csv", "excel"])
def test_no_format_sends_escapes_to_a_terminal(program, tmp_path, output_format):
    pq.write_table(pa.table({"\x1b[1m": ["\x1b[2J\x9b\r\x7f"]}), tmp_path / "a.parquet")
    text = on_terminal(program, "query", tmp_path / "a.parquet", "--format", output_format)
    assert r"\u001b[2J\u009b\r\u007f" in text
    assert not re.search("[\x1b\x9b\r\x7f]", text)


def test_help_the_man_page_and_the_docs_cover_every_command_and_option(cli):
    listing = cli("--help").stdout.split("Commands:")[1].split("Examples:")[0]
    commands = [line.split()[0] for line in listing.strip().splitlines()]
    assert {"query", "count", "explain", "schema", "inspect"} <= set(commands)
    manual = (ROOT / "cli/lakesift.1").read_text().replace("\\-", "-")
    page = (ROOT / "docs/cli.md").read_text()
    for command in commands:
        text = cli(command, "--help").stdout
        assert f"Examples:\n  lakesift {command} " in text
        for word in [command, *re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)]:
            assert word in manual and word in page, word
