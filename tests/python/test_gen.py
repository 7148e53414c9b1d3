"""`lakesift gen`: a program that uses the header copies the table, and pyarrow checks the copy."""

import datetime as dt
import subprocess
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from conftest import ROOT

COPIER = """
#include <complex.h>
#include <errno.h>
#include <iso646.h>
#include <stdio.h>
#include <sys/stat.h>
#include "row.h"
#include "row.h"

int main(int count, char **paths)
{
    lks_error error;
    lks_table *table;
    row *rows;
    size_t size;
    const char *flat[1];
    bool failed = count != 3 || lks_table_open(&table, paths[1], NULL, &error) ||
                  lks_query_array(lks_query_new(table), LKS_INTO(row, &rows), &size, &error) ||
                  lks_write_rows(paths[2], LKS_ROWS(row, rows), size,
                                 &(lks_write_options){.partition_by = flat}, &error);
    if (failed)
        fputs(error.message, stderr);
    return failed;
}
"""


CPP_COPIER = """
#include <cerrno>
#include <cstdio>
#include <sys/stat.h>
#include "row.h"
#include "row.h"

int main(int, char **paths)
{
    const char *flat[1] = {};
    lks_write_options options{};
    options.partition_by = flat;
    lakesift::write(paths[2], lakesift::table(paths[1]).query().rows<row>(), options);
}
"""

# The header's language, and the compiler of the program that includes it.
USES = {
    "C": ("c", ["cc", "-std=gnu17", "-x", "c"], COPIER),
    "C in C++": ("c", ["g++", "-std=gnu++17", "-x", "c++"], CPP_COPIER),
    "C++": ("c++", ["clang++", "-std=gnu++17", "-x", "c++"], CPP_COPIER),
}


@pytest.fixture(params=USES)
def copy_through_structs(request, cli, tmp_path, library_flags):
    language, compiler, program = USES[request.param]

    def copy(source):
        header = cli("gen", source, "--name", "row", "--language", language).stdout
        assert header.isascii()
        (tmp_path / "row.h").write_text(header)
        (tmp_path / "copier").write_text(program)
        strict = ["-trigraphs", "-Wall", "-Wextra", "-pedantic", "-Werror"]
        subprocess.run([*compiler, *strict, "copier", *library_flags], cwd=tmp_path, check=True)
        subprocess.run([tmp_path / "a.out", source, tmp_path / "copy.parquet"], check=True)
        return pq.read_table(tmp_path / "copy.parquet")

    return copy


def test_any_column_name_compiles_and_reads_its_own_column(copy_through_structs, tmp_path):
    names = [
        *["int", "bool", "class", "errno", "linux", "stdin", "and", "NULL", "I", "st_mtime"],
        *["int_", "row", "lks_str", "LKS_COLUMN", "int64_t", "__LINE__", "_Generic", "defined"],
        *["std", "lakesift", "row_a_type", "row_opt_a_type", "lakesift_mapping", "column"],
        *["unit price", "unit_price", "Unit Price", "unitPrice", "unit_price_2", "a.b", "a,b"],
        *['say "hi"', "back\\", "*/ x /*", "// x", "what??/", "a\nb", "\x1b[2J", "%s%n", "sum(x)"],
        *["größe", "é1", "名前", "数量", " ", "", "2024", "x" * 300, "x" * 301, "_file"],
    ]
    columns = {name: [number] for number, name in enumerate(names)}
    table = pa.table({**columns, "a": [{**columns, "b": -1}], "t": [[{"x": 1}]]})
    pq.write_table(table, tmp_path / "names.parquet")
    assert copy_through_structs(tmp_path / "names.parquet").to_pylist() == table.to_pylist()


def test_every_type_is_read_and_written_as_it_was(copy_through_structs, tmp_path):
    moment = dt.datetime(1969, 12, 31, 23, 59, 58, 123000)
    integers = [getattr(pa, f"{u}int{bits}")() for u in ["", "u"] for bits in [8, 16, 32, 64]]
    point = pa.struct([("x", pa.decimal128(5, 1)), ("tags", pa.list_(pa.string()))])
    samples = [
        *[(kind, 100) for kind in integers],
        *[(kind, 0.5) for kind in [pa.float16(), pa.float32(), pa.float64()]],
        *[
            (pa.timestamp(unit, zone), moment)
            for unit in ["ms", "us", "ns"]
            for zone in [None, "UTC"]
        ],
        *[(kind, moment.time()) for kind in [pa.time32("ms"), pa.time64("us"), pa.time64("ns")]],
        *[(pa.duration(unit), dt.timedelta(seconds=-3)) for unit in ["s", "ns"]],
        (pa.null(), None),
        (pa.bool_(), True),
        (pa.date32(), moment.date()),
        (pa.decimal128(38, 10), Decimal("-1234567890123456789012345678.0123456789")),
        (pa.decimal256(60, 2), Decimal("-" + "9" * 58 + ".01")),
        (pa.string(), "a\0é"),
        (pa.binary(), b"\xff\0"),
        (pa.binary(3), b"abc"),
        (pa.uuid(), uuid.UUID(int=7).bytes),
        (point, {"x": Decimal("1.5"), "tags": ["a", None]}),
        (pa.list_(pa.list_(pa.timestamp("ms"))), [[moment, None], None, []]),
        (pa.list_(point), [None, {"x": None, "tags": None}]),
        (pa.list_(pa.null()), [None]),
        (pa.map_(pa.string(), pa.list_(pa.decimal128(4, 2))), [("k", [Decimal("1.25")])]),
        (pa.list_(pa.map_(pa.int32(), pa.bool_())), [[(1, None)], None]),
    ]
    arrays = [pa.array([None, sample, sample], kind) for kind, sample in samples]
    table = pa.table(arrays, names=[f"c{i}" for i in range(len(arrays))])
    pq.write_table(table, tmp_path / "types.parquet")
    copy = copy_through_structs(tmp_path / "types.parquet")
    assert copy.equals(pq.read_table(tmp_path / "types.parquet"))


def test_a_folder_whose_files_differ_is_read_whole(copy_through_structs, tmp_path):
    files = {
        "month=06/day=2024-06-01": {"id": pa.array([1], pa.int32()), "who": [{"age": 3}]},
        "month=07": {"id": [2**40], "who": [{"age": 4, "city": "Oslo"}], "note": ["new"]},
    }
    for folder, columns in files.items():
        (tmp_path / "t" / folder).mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / "t" / folder / "a.parquet")
    day = dt.date(2024, 6, 1)
    assert copy_through_structs(tmp_path / "t").to_pylist() == [
        {"id": 1, "who": {"age": 3, "city": None}, "note": None, "month": 6, "day": day},
        {"id": 2**40, "who": {"age": 4, "city": "Oslo"}, "note": "new", "month": 7, "day": None},
    ]


@pytest.mark.parametrize("copy_through_structs", ["C"], indirect=True)
def test_a_delta_table_is_read_with_its_partitions(copy_through_structs, tmp_path):
    table = pa.table({"id": [1], "open": [True], "code": ["007"], "day": [dt.date(2024, 1, 2)]})
    write_deltalake(tmp_path / "t", table, partition_by=["open", "code", "day"])
    assert copy_through_structs(tmp_path / "t").to_pylist() == table.to_pylist()


@pytest.mark.parametrize("copy_through_structs", ["C++"], indirect=True)
def test_hundreds_of_columns_are_within_the_compilers_limits(copy_through_structs, tmp_path):
    table = pa.table({f"c{number}": [number] for number in range(300)})
    pq.write_table(table, tmp_path / "wide.parquet")
    assert copy_through_structs(tmp_path / "wide.parquet") == table


@pytest.mark.parametrize(
    "name", ["", "2x", "a b", "x;int y", "struct", "lks_row", "int64_t", "std"]
)
def test_a_name_that_c_would_refuse_is_wrong_usage(cli, name):
    done = cli("gen", ROOT / "examples/sales", "--name", name, code=2)
    assert "cannot name a struct" in done.stderr
    assert not done.stdout
