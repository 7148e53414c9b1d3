"""The screenful that a terminal gets, Parquet in a pipe, and the shells' completions."""

import datetime as dt
import io
import json
import os
import re
import shlex
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import lakesift
from conftest import ROOT
from terminal import on_terminal, screen_text, start_on_terminal

ROWS = 3000
SALES = ROOT / "examples/sales"


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """19 columns in 10 row groups."""
    columns = {"id": range(ROWS)}
    for number in range(9):
        columns[f"amount_{number}"] = [row / 4 for row in range(ROWS)]
        columns[f"remark_{number}"] = [f"a long remark about order {row}" for row in range(ROWS)]
    path = tmp_path_factory.mktemp("wide") / "wide.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=ROWS // 10)
    return path


@pytest.fixture
def screen(program):
    def lines(*arguments, **size):
        return on_terminal(program, *arguments, "--no-progress", **size).splitlines()

    return lines


@pytest.mark.parametrize(("width", "height"), [(80, 24), (120, 24), (120, 50)])
@pytest.mark.parametrize(
    "command",
    [
        "query {wide}",
        "inspect {wide}",
        "inspect {wide} --show row_groups,chunks",
        "inspect {sales}",
        "describe {sales}",
        "files {sales}",
        "explain {sales} --select id",
    ],
)
def test_output_fits_the_screen(screen, wide, command, width, height):
    words = [word.format(wide=wide, sales=SALES) for word in command.split()]
    lines = screen(*words, width=width, height=height)
    assert 4 < len(lines) <= height - 2
    assert max(len(line) for line in lines if str(SALES) not in line) <= width


def test_a_screenful_says_what_it_left_out_and_how_to_get_it(screen, wide):
    heading, _, *rows, amounts, names, advice = screen("query", wide)
    shown = [name.strip() for name in heading.split("│")]
    every = pq.read_schema(wide).names
    assert shown == every[: len(shown)]
    assert [int(row.split("│")[0]) for row in rows] == list(range(17))
    assert amounts == f"(17 of 3,000 rows; {len(shown)} of 19 columns; values cut to fit)"
    listed, more = re.fullmatch(r"\(left out: (.*) and (\d+) more\)", names).groups()
    assert shown + listed.split(", ") == every[: -int(more)]
    assert "--full" in advice and "--limit" in advice and "--select" in advice


def test_a_result_that_fits_has_no_notes(screen, wide):
    assert len(screen("query", wide, "--select", "id", "--where", "id < 17")) == 2 + 17
    assert screen("query", wide, "--select", "id", "--where", "id < 18")[-2] == "(17 of 18 rows)"


def test_a_limit_is_the_number_of_rows_that_are_shown(screen, wide):
    assert len(screen("query", wide, "--limit", 5)) == 2 + 5 + 3
    assert len(screen("query", wide, "--select", "id", "--limit", 99)) == 2 + 99
    assert len(screen("sql", f"SELECT id FROM '{wide}' LIMIT 99")) == 2 + 99


def test_full_and_pipes_get_everything(screen, cli, wide):
    lines = screen("query", wide, "--full")
    assert len(lines) == ROWS * 20
    assert lines[-1] == f"remark_8 │ a long remark about order {ROWS - 1}"
    piped = cli("query", wide, "--format", "table")
    assert (piped.stdout.count("a long remark about order"), piped.stderr) == (9 * ROWS, "")
    assert len(screen("query", wide, "--format", "csv")) == 1 + ROWS
    assert "metadata:" in screen("inspect", wide, "--full")


def test_a_result_too_slow_to_count_gets_a_lower_bound(screen, slow_table):
    lines = screen("query", slow_table, "--where", "a = b AND a % 1000 = 0")
    assert re.fullmatch(r"\(17 of at least [\d,]+ rows\)", lines[-2])


def test_stats_describe_the_whole_query(screen, wide):
    assert any(re.match("rows: +3,000 matched", line) for line in screen("query", wide, "--stats"))


def test_schema_and_describe_have_a_line_for_every_column(screen, wide):
    for command in ["schema", "describe"]:
        assert any(line.startswith("remark_8") for line in screen(command, wide, height=10))


@pytest.mark.parametrize("width", [1, 5, 30])
@pytest.mark.parametrize("rows", [0, 1, 40])
def test_any_names_and_values_fit_a_narrow_screen(screen, tmp_path, width, rows):
    text = pa.array(["語" * 400_000] * rows, pa.string())
    table = pa.table({"n" * 99: text, "": text, "\x1b[2J": pa.array([2**60] * rows, pa.int64())})
    pq.write_table(table, tmp_path / "a.parquet")
    lines = screen("query", tmp_path / "a.parquet", width=width)
    assert not any("\x1b" in line for line in lines)
    assert len(lines) < 24
    assert all(len(line) <= max(width, 11) for line in lines if not line.startswith("("))


def test_copy_writes_parquet_to_a_pipe(program, wide):
    command = [program, "copy", wide, "-", "--where", "id >= 5", "--row-group-rows", "1000"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert pq.read_table(io.BytesIO(done.stdout)) == pq.read_table(wide)[5:]
    assert pq.ParquetFile(io.BytesIO(done.stdout)).num_row_groups == 3
    assert f"({len(done.stdout)} bytes)".encode() in done.stderr
    ours = shlex.quote(str(program))
    chain = f"{ours} copy {SALES} - --where false | {ours} copy - - | {ours} count -"
    assert subprocess.check_output(chain, shell=True, stderr=subprocess.DEVNULL) == b"0\n"


def test_a_pipe_takes_one_file_and_a_terminal_none(cli, screen, wide):
    for option in [["--partition-by", "id"], ["--append"]]:
        done = cli("copy", wide, "-", *option, code=2)
        assert "one plain Parquet file" in done.stderr and not done.stdout
    assert "not for a terminal" in screen("copy", wide, "-")[0]


def test_a_copy_that_fails_is_no_parquet_and_one_that_is_not_wanted_ends(program, slow_table, wide):
    command = [program, "copy", wide, "-", "--select", "1 // (id - 2999) + id::TINYINT"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == 1 and not done.stdout[4:].endswith(b"PAR1")
    command = [program, "copy", slow_table, "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(4) == b"PAR1"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_files_names_the_bounds_that_no_writer_recorded(cli, tmp_path):
    moment = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    row = {"id": 1, "name": "cocoa", "who": {"at": moment}, "half": 0.5, "tenth": 0.1}
    write_deltalake(tmp_path, pa.Table.from_pylist([row, {**row, "name": None}]))
    listed = json.loads(cli("files", tmp_path).stdout)
    assert listed["widened"] == ["min.tenth", "max.name", "max.who.at", "max.tenth"]
    assert (listed["min"]["name"], listed["max"]["name"]) == ("cocoa", "cocob")
    table = lakesift.open(tmp_path)
    assert lakesift.open_catalog(tmp_path, pa.table(table.files())).query().count() == 2


def test_a_select_list_takes_positions(cli):
    by_name = cli("query", SALES, "--select", "region, id AS n", "--limit", 3).stdout
    assert cli("query", SALES, "--select", "#8, #1 AS n", "--limit", 3).stdout == by_name
    assert cli("sql", f"SELECT #8, #1 n FROM '{SALES}' LIMIT 3").stdout == by_name
    assert "no column #9: the table has 8" in cli("query", SALES, "--select", "#9", code=1).stderr
    assert "numbered from 1" in cli("query", SALES, "--select", "#0", code=1).stderr
    query = lakesift.open(SALES).query(select=["#8", "#3", "#2"], where="id < 3")
    assert pa.concat_tables(map(pa.table, query.splits())) == query.to_arrow()
    grouped = cli("sql", f"SELECT #7, count(*) FROM '{SALES}' GROUP BY ALL ORDER BY 1").stdout
    assert [json.loads(line)["year"] for line in grouped.splitlines()] == [2023, 2024, 2025]


# Each shell's options, and what is typed to load the script.
SHELLS = {
    "bash": (["--norc", "--noprofile"], "bind 'set show-all-if-ambiguous on'; source {}"),
    "zsh": (["-f"], "autoload compinit; compinit -uD; source {}"),
}


def offered(shell, script, line):
    """The words that the shell shows when `line` and a tab are typed."""
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    place = {"cwd": script.parent, "env": {**os.environ, "HOME": script.parent, "TERM": "dumb"}}
    if shell == "fish":
        command = [shell, "--no-config", "-c", f"source {script}; complete -C '{line}'"]
        return set(subprocess.check_output(command, text=True, **place).split())
    options, loading = SHELLS[shell]
    process, terminal = start_on_terminal([shell, *options], 200, 200, **place)
    os.write(terminal, f"{loading.format(script)}; PS1=REA''DY\n".encode())
    seen = b""
    while b"READY" not in seen:
        seen += os.read(terminal, 4096)
    os.write(terminal, f"{line}\t\x15exit\n".encode())
    return set(re.split(r"[\s,=\x00-\x1f]+", screen_text(process, terminal)))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_shells_complete_commands_options_values_and_files(cli, tmp_path, shell):
    script = tmp_path / "script"
    script.write_text(cli("completions", shell).stdout)
    (tmp_path / "sales.parquet").touch()
    listing = cli("--help").stdout.split("Commands:")[1].split("Examples:")[0]
    commands = {line.split()[0] for line in listing.strip().splitlines()}
    assert commands <= offered(shell, script, "lakesift ")
    assert {"--compression", "--where", "--full"} <= offered(shell, script, "lakesift copy a --")
    assert "--compression" not in offered(shell, script, "lakesift query a --")
    assert {"table", "jsonl", "csv", "excel"} <= offered(shell, script, "lakesift query --format ")
    assert {"zstd", "none"} <= offered(shell, script, "lakesift copy a b --compression ")
    assert "sales.parquet" in offered(shell, script, "lakesift query sa")
    assert "sales.parquet" not in offered(shell, script, "lakesift query a --where sa")


def test_every_option_is_completed_and_every_value_that_is_offered_is_taken(program, cli, tmp_path):
    script = cli("completions", "bash").stdout
    for command, words in re.findall(r"^    '(\w+) '\*\).*words='(.*)'", script, re.M):
        assert set(re.findall(r"^  (--[a-z\d-]+)", cli(command, "--help").stdout, re.M)) == set(
            words.split()
        ) - {"--help"}
    lists = {
        option: (command, words.split())
        for command, option, words in re.findall(r"'(\w+) (--\S+)'\) words='(.+)'", script)
        if option != "--format" or command == "query"
    }
    assert {"--format", "--mode", "--compression", "--show", "--pick", "--language"} <= set(lists)
    for option, (command, words) in lists.items():
        for word in words:
            others = {"copy": [f"{tmp_path}/{word}/"], "gen": ["--name", "a"]}.get(command, [])
            done = subprocess.run(
                [program, command, SALES, *others, option, word], capture_output=True, check=False
            )
            assert f'"{word}"'.encode() not in done.stderr, done.stderr
    assert "bash, zsh or fish" in cli("completions", "csh", code=2).stderr
