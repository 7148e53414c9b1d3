"""Folders, globs and lists of files as tables."""

import random
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

NULL = "__HIVE_DEFAULT_PARTITION__"


def put(root, *names, **columns):
    """Writes each file with its own name in the column `at`."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"at": [name], **columns}), root / name)


def read(source, where=None, select=None, **options):
    return pa.table(lakesift.open(source, **options).query(where=where, select=select))


def found(source, where=None, **options):
    return read(source, where, ["at"], **options)["at"].to_pylist()


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["06", "-3", "007", NULL], pa.int64(), [6, -3, 7, None]),
        (["9223372036854775807"], pa.int64(), [2**63 - 1]),
        (["9223372036854775808", "1"], pa.string(), None),
        (["01234", "5"], pa.string(), None),
        (["+5", "5"], pa.string(), None),
        (["1", ""], pa.string(), None),
        (["1.5", "true", "NULL"], pa.string(), None),
        (["2024-02-29", NULL], pa.date32(), [date(2024, 2, 29), None]),
        (["2023-02-29", "2024-02-29"], pa.string(), None),
        (["2024-02-29", "7"], pa.string(), None),
        (["a+b", "5%", "%zz%2", "x=y"], pa.string(), None),
        (["a%2Fb", "%2525", "S%C3%A3o"], pa.string(), ["a/b", "%25", "São"]),
        (["S%E3o", "a"], pa.binary(), [b"S\xe3o", b"a"]),
    ],
)
def test_a_key_has_the_type_of_all_its_values(tmp_path, texts, kind, values):
    names = [f"k={text}/f.parquet" for text in texts]
    put(tmp_path, *names)
    rows = read(tmp_path)
    assert rows["k"].type == kind
    assert dict(zip(*rows.to_pydict().values())) == dict(zip(names, values or texts))


def test_folders_without_data_give_no_key_and_no_type(tmp_path):
    put(tmp_path, "k=1/f.parquet")
    for name in ["k=a/_SUCCESS", "k=b/notes.txt", "k=c/README", "other=1/deep=2/.keep"]:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("not data")
    (tmp_path / "k=a/empty.parquet").touch()
    assert read(tmp_path).to_pylist() == [{"at": "k=1/f.parquet", "k": 1}]


@pytest.mark.parametrize("types", [None, "a:int32, b:string", "a:int32", "b:string, unused:date"])
def test_pruning_keeps_the_rows_that_plain_evaluation_does(tmp_path, types):
    rng = random.Random(5)
    rows = {}
    for number in range(40):
        a, b = rng.choice([1, 2, 3, None]), rng.choice(["x", "y", None])
        parts = [f"{k}={NULL if v is None else v}" for k, v in [("a", a), (rng.choice("bB"), b)]]
        parts = [part for part in parts if NULL not in part or rng.random() < 0.5]
        parts += ["plain"] * rng.randrange(2)
        rng.shuffle(parts)
        name = "/".join([*parts, f"{number}.parquet"])
        rows[name] = (a, b, number)
        put(tmp_path, name, n=[number])
    filters = {
        "a = 2": lambda a, b, n: a == 2,
        "a IS NULL AND b IS NOT NULL": lambda a, b, n: a is None and b is not None,
        "NOT (a = 1 OR b = 'x')": lambda a, b, n: a in (2, 3) and b == "y",
        "a > 2 OR n < 9": lambda a, b, n: a == 3 or n < 9,
        "NOT (b = 'y' AND n > 20)": lambda a, b, n: b == "x" or n <= 20,
        "a = n": lambda a, b, n: a == n,
        "a = 7": lambda a, b, n: False,
    }
    for where, passes in filters.items():
        expected = sorted(name for name, row in rows.items() if passes(*row))
        assert found(tmp_path, where, partition_types=types) == expected, where


def test_only_data_files_are_read_and_the_others_are_named(tmp_path, cli):
    data = ["A.PARQUET", "_k=1/f.parquet", "b.pq", "c.snappy.parq", "hive_000"]
    put(tmp_path, *data, "_tmp/f.parquet", ".hidden.parquet", "old.parquet.bak")
    (tmp_path / "LICENSE").write_text("words")
    assert found(tmp_path) == data
    warning = cli("count", tmp_path).stderr
    assert "2 files that are not Parquet" in warning
    assert "old.parquet.bak" in warning and "LICENSE" in warning
    assert "old.parquet.bak" in cli("explain", tmp_path).stdout


@pytest.mark.parametrize("name", ["bad.parquet", "bad"])
def test_a_file_that_was_cut_short_is_an_error_unless_ruled_out(tmp_path, name):
    put(tmp_path, "k=1/good.parquet", f"k=2/{name}")
    (tmp_path / "k=2" / name).write_bytes((tmp_path / "k=2" / name).read_bytes()[:100])
    assert found(tmp_path, "k = 1") == ["k=1/good.parquet"]
    with pytest.raises(lakesift.Error, match=f"k=2/{name}"):
        found(tmp_path)


def test_rows_come_in_path_order(tmp_path):
    names = ["a-b.parquet", "a.parquet", "a/z.parquet", "a0.parquet", "b/a/a.parquet"]
    put(tmp_path, *reversed(names))
    assert found(tmp_path) == found(f"{tmp_path}//") == names
    assert found([tmp_path / name for name in reversed(names)]) == names


def test_the_folder_wins_over_a_stored_copy_of_its_key(tmp_path):
    put(tmp_path, "year=2024/f.parquet", YEAR=["stale"])
    assert read(tmp_path, "Year = 2024").to_pylist() == [
        {"at": "year=2024/f.parquet", "year": 2024}
    ]


def test_a_key_with_two_values_in_one_path_is_refused(tmp_path):
    put(tmp_path, "k=1/k=2/f.parquet")
    with pytest.raises(lakesift.Error, match="two values"):
        read(tmp_path)


def test_declared_types_rule_and_are_checked(tmp_path):
    put(tmp_path, "zip=007/price=1.50/f.parquet", stored=[4])
    rows = read(tmp_path, partition_types="ZIP:string, price:decimal(4,2), stored:int8")
    assert rows.drop_columns("at").to_pylist() == [
        {"stored": 4, "zip": "007", "price": Decimal("1.50")}
    ]
    with pytest.raises(lakesift.Error, match="price=1.50"):
        read(tmp_path, partition_types="price:int32")


def test_a_key_found_only_in_ruled_out_folders_is_null(tmp_path):
    put(tmp_path, "a=1/f.parquet", "a=2/b=5/f.parquet")
    rows = read(tmp_path, "a = 1", ["a", "b"], partition_types="a:int32")
    assert rows.to_pylist() == [{"a": 1, "b": None}]


def test_a_partition_missed_by_case_alone_is_pointed_out(tmp_path, cli):
    put(tmp_path, "region=EU/f.parquet", "region=us/f.parquet")
    missed = cli("count", tmp_path, "--where", "region = 'eu'")
    assert missed.stdout == "0\n"
    assert "region=EU by letter case alone" in missed.stderr
    assert cli("count", tmp_path, "--where", "region = 'us'").stderr == ""
    assert read(tmp_path, "region = 'eu'", ignore_case=True)["region"].to_pylist() == ["EU"]


GLOBBED = ["a1.parquet", "d.pqt", "k=1/b.parquet", "k=1/x/é.parquet", "k=22/b.parquet"]


@pytest.mark.parametrize(
    ("pattern", "places"),
    [
        ("*.parquet", [0]),
        ("**/*.parquet", [0, 2, 3, 4]),
        ("k=*/**", [2, 3, 4]),
        ("*/b.parquet", [2, 4]),
        ("k=?", [2, 3]),
        ("k=[!1]*/", [4]),
        ("[a-c][0-9].parquet", [0]),
        ("**/**/?.parquet", [2, 3, 4]),
        ("*.pqt", [1]),
    ],
)
def test_a_glob_matches(tmp_path, pattern, places):
    put(tmp_path, *GLOBBED, "_temporary/b.parquet", ".c.parquet")
    assert found(f"{tmp_path}/{pattern}") == [GLOBBED[place] for place in places]


def test_globs_and_lists_take_keys_from_the_whole_path(tmp_path, monkeypatch):
    put(tmp_path, "a=1/b=2/f.parquet", "a=3/b=4/f.parquet")
    monkeypatch.chdir(tmp_path)
    first = [{"a": 1, "b": 2}]
    for source in ["a=1/*/*", f"{tmp_path}/a=1/b=2/*", ["./a=1/b=2/f.parquet"], [tmp_path / "a=1"]]:
        assert read(source).drop_columns("at").to_pylist() == first
    assert read("*/*/*", "b = 2", ["a", "b"]).to_pylist() == first
    assert read("a=1").column_names == ["at", "b"]
    assert read("a=1/b=2/f.parquet").column_names == ["at"]


def test_a_name_that_exists_is_not_a_glob(tmp_path):
    put(tmp_path, "f[1].parquet", "f1.parquet")
    assert found(tmp_path / "f[1].parquet") == ["f[1].parquet"]


def test_a_path_without_parquet_files_says_what_is_there(tmp_path):
    (tmp_path / "export.csv").write_text("a,b\n")
    for source, words in [
        (tmp_path, "holds no Parquet files, only .*export.csv"),
        (tmp_path / "*.parquet", "matches no Parquet files"),
        (tmp_path / "gone", "gone: no such file"),
        ([tmp_path / "gone.parquet"], "gone.parquet: no such file"),
    ]:
        with pytest.raises(lakesift.Error, match=words):
            lakesift.open(source)


def test_a_delta_table_inside_a_folder_is_not_read_as_plain_files(tmp_path):
    put(tmp_path, "t/removed.parquet", "t/_delta_log/0.checkpoint.parquet")
    with pytest.raises(lakesift.Error, match="t is a Delta table"):
        read(tmp_path)


def test_the_file_column_is_virtual_unless_files_store_one(tmp_path):
    put(tmp_path / "plain", "a.parquet", "b.parquet")
    rows = read(tmp_path / "plain", "_file LIKE '%b.parquet'", ["_file"])
    assert rows["_file"].to_pylist() == [f"{tmp_path}/plain/b.parquet"]
    put(tmp_path / "copied", "a.parquet", _file=["origin"])
    assert found(tmp_path / "copied", "_file = 'origin'") == ["a.parquet"]


def test_a_table_listed_late_never_mixes_two_writes(tmp_path):
    def write(k, v, mode):
        lakesift.write(tmp_path / "t", pa.table({"k": k, "v": v}), mode=mode, partition_by=["k"])

    write([1, 2], [1, 1], "error")
    table = lakesift.open(tmp_path / "t")
    assert table.query(where="k = 1").count() == 1
    write([1, 2, 3], [2, 2, 2], "append")
    assert table.query(where="v = 2").count() == 3


def test_parts_of_a_written_table_keep_its_recorded_types(tmp_path, monkeypatch):
    rows = pa.table({"v": [1, 2], "k": ["007", "8"], "j": ["1", "2"]})
    lakesift.write(tmp_path / "t", rows, partition_by=["k", "j"])
    files = sorted(tmp_path.glob("t/*/*/*.parquet"))
    assert read(files).to_pylist() == rows.to_pylist()
    first = rows.to_pylist()[:1]
    assert read(files[:1]).to_pylist() == read(f"{tmp_path}/t/k=007/*").to_pylist() == first
    monkeypatch.chdir(tmp_path / "t")
    assert read("k=007").to_pylist() == [{"v": 1, "j": "1"}]
