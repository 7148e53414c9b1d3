"""Writers, readers and kills that meet in one folder, on disk and in object storage."""

import collections
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

RELEASED = Path(__file__).parents[1] / "data" / "folders-0.1.1"
WEEK = 7 * 24 * 3600


class Place:
    """A table's folder, and what opens it."""

    def __init__(self, uri, options=None, names=None):
        self.uri, self.options, self.names = uri, {"storage_options": options}, names

    def write(self, rows, mode, **options):
        return lakesift.write(self.uri, rows, mode, **options, **self.options)

    def writer(self, mode, **options):
        return lakesift.Writer(self.uri, mode=mode, **options, **self.options)

    def open(self, **options):
        return lakesift.open(self.uri, **options, **self.options)

    def batches(self, **options):
        return collections.Counter(self.open(**options).query().to_arrow()["batch"].to_pylist())


@pytest.fixture(params=["disk", "minio"])
def place(request, tmp_path):
    if request.param == "disk":
        return Place(f"{tmp_path}/t/", names=lambda: files_in(tmp_path))
    bucket = request.getfixturevalue("s3_bucket")
    return Place(bucket.uri("t/"), bucket.options, bucket.keys)


def files_in(folder):
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]


def batch(number, size=12, partitions=4):
    return pa.table({"batch": [number] * size, "k": [row % partitions for row in range(size)]})


def run_python(code, *arguments):
    prelude = "import lakesift, os, signal, sys, time, pyarrow as pa\n"
    command = [sys.executable, "-W", "ignore", "-c", prelude + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def kill_a_write(place, mode):
    """With more partitions than files may be open, some files are published and others not.
    The kill waits for the former, as a server may carry out a request of a client that is gone."""
    stay_open = 16 if place.options["storage_options"] else 64
    done = run_python(
        f"writer = lakesift.Writer(sys.argv[1], mode='{mode}', **{place.options!r})\n"
        "for _ in range(2):\n"
        "    writer.write(pa.table({'batch': [99] * 200, 'k': range(200)}))\n"
        "    writer.end_row_group()\n"
        f"while writer.stats()['files'] < {2 * (200 - stay_open)}: time.sleep(0.01)\n"
        "os.kill(os.getpid(), signal.SIGKILL)",
        place.uri,
    )
    assert done.returncode == -signal.SIGKILL, done.stderr


@pytest.mark.parametrize("keys", [[], ["k"]])
def test_compactions_and_readers_beside_steady_appenders(place, keys):
    place.write(batch(0), "error", partition_by=keys)
    acknowledged, problems, stop = [0], [], threading.Event()

    def append(first):
        try:
            for number in range(first, 10_000, 2):
                place.write(batch(number), "append")
                acknowledged.append(number)
                if stop.is_set():
                    return
        except lakesift.Error as error:
            problems.append(error)

    appenders = [threading.Thread(target=append, args=(first,)) for first in (1, 2)]
    for appender in appenders:
        appender.start()
    try:
        for turn in range(8):
            place.write(place.open().query(), "overwrite")
            before = set(acknowledged)
            found = place.batches(partition_types="k:int64" if turn % 2 else None)
            assert set(found.values()) == {12} and before <= set(found)
    finally:
        stop.set()
        for appender in appenders:
            appender.join()
    assert problems == []
    assert place.batches() == dict.fromkeys(acknowledged, 12)


@pytest.mark.parametrize("keys", [[], ["k"]])
@pytest.mark.parametrize("where", [None, "k != 3"])
def test_a_copy_onto_itself_replaces_what_its_query_chose_from(place, keys, where):
    place.write(batch(0), "error", partition_by=keys)
    query = place.open().query(where=where)
    query.count()
    place.write(batch(1), "append")
    place.write(query, "overwrite")
    assert place.batches() == {0: 9 if where else 12, 1: 12}


def test_so_it_does_through_another_spelling_or_a_writer_with_a_schema(tmp_path):
    place = Place(f"{tmp_path}/t/")
    place.write(batch(0), "error")
    (tmp_path / "link").symlink_to(tmp_path / "t")
    for source in (tmp_path / "link", f"{tmp_path}/t/../t/*.parquet"):
        query = lakesift.open(source).query()
        place.write(batch(1), "append")
        with place.writer("overwrite", schema=batch(0).schema) as writer:
            place.write(batch(2), "append")
            writer.write(query)
    assert place.batches() == {0: 12, 1: 24, 2: 24}


def test_a_copy_of_files_that_were_replaced_since_is_refused(place):
    place.write(batch(0), "error")
    with pytest.raises(lakesift.ChangedError), place.writer("overwrite") as writer:
        writer.write(place.open().query())
        place.write(batch(1), "overwrite")
    assert place.batches() == {1: 12}


def test_an_append_that_is_under_way_outlives_an_overwrite(place):
    place.write(batch(0), "error", partition_by="k")
    with place.writer("append") as writer:
        writer.write(batch(1, 400, 200))
        writer.end_row_group()
        place.write(batch(2), "overwrite")
        assert place.batches() == {2: 12}
        writer.write(batch(1, 400, 200))
    assert place.batches() == {1: 800, 2: 12}


@pytest.mark.parametrize("keys", [[], ["k"]])
@pytest.mark.parametrize(
    ("mode", "refusal"), [("error", lakesift.ExistsError), ("overwrite", lakesift.ChangedError)]
)
def test_of_two_writes_that_claim_a_folder_the_later_fails(place, keys, mode, refusal):
    writers = [place.writer(mode, partition_by=keys) for _ in range(2)]
    # A writer looks at the folder with its first batch, which must precede the other's files.
    for writer in writers:
        writer.write(batch(0).slice(0, 0))
    for number, writer in enumerate(writers):
        writer.write(batch(number, 200, 100))
        writer.end_row_group()
    writers[1].close()
    with pytest.raises(refusal):
        writers[0].close()
    assert place.batches() == {1: 200}
    assert sum("_lakesift" in name for name in place.names()) == 1


@pytest.mark.parametrize(("old", "new"), [([], ["k"]), (["k"], [])])
def test_an_append_and_a_change_of_keys_do_not_both_stand(place, old, new):
    place.write(batch(0), "error", partition_by=old)
    with pytest.raises(lakesift.ChangedError), place.writer("overwrite", partition_by=new) as late:
        late.write(batch(1))
        place.write(batch(2), "append")
    assert place.batches() == {0: 12, 2: 12}
    with pytest.raises(lakesift.SchemaError), place.writer("append") as late:
        late.write(batch(3))
        place.write(batch(4), "overwrite", partition_by=new)
    assert place.batches() == {4: 12}


def test_an_overwrite_of_a_partition_and_one_of_its_table_do_not_both_stand(place):
    place.write(batch(0), "error", partition_by="k")
    partition = Place(place.uri + "k=1", place.options["storage_options"])
    with pytest.raises(lakesift.ChangedError), place.writer("overwrite") as writer:
        writer.write(place.open().query())
        partition.write(partition.open().query(), "overwrite")
    assert place.batches() == {0: 12}


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_an_overwrite_clears_away_a_killed_write(place, mode):
    place.write(batch(0), "error", partition_by="k")
    kill_a_write(place, mode)
    assert len(place.names()) > 50 and place.batches() == {0: 12}
    place.write(batch(1), "append")
    place.write(place.open().query(), "overwrite")
    assert place.batches() == {0: 12, 1: 12}
    assert len([name for name in place.names() if "_lakesift" not in name]) == 4
    assert not any("pending" in name for name in place.names())


def test_a_write_from_another_machine_is_waited_for_a_week(tmp_path):
    place = Place(f"{tmp_path}/")
    place.write(batch(0), "error", partition_by="k")
    owner = "ab" * 8 + "cd" * 8 + "00000001"
    leftovers = [
        tmp_path / "_lakesift" / f"pending-{owner}",
        tmp_path / "k=0" / f"part-{'1' * 16}-{owner[:16]}-a0000000.parquet",
        tmp_path / "k=0" / f".lakesift-{owner}.tmp",
    ]
    leftovers[0].touch()
    for path in leftovers[1:]:
        pq.write_table(pa.table({"batch": [9]}), path)
    for age, stays in [(WEEK - 3600, True), (WEEK + 3600, False)]:
        for path in leftovers:
            os.utime(path, (time.time() - age,) * 2)
        place.write(batch(1), "overwrite")
        assert [path.exists() for path in leftovers] == [stays] * 3
        assert place.batches() == {1: 12}
    assert pl.read_parquet(tmp_path).height == 12


@pytest.mark.parametrize(("days", "survives"), [(5, True), (8, False)])
def test_an_append_that_has_been_pending_for_days_commits_whole_or_fails(tmp_path, days, survives):
    place = Place(f"{tmp_path}/")
    place.write(batch(0), "error", partition_by="k")
    writer = place.writer("append")
    writer.write(batch(1))
    writer.end_row_group()
    (pending,) = (tmp_path / "_lakesift").glob("pending-*")
    os.utime(pending, (time.time() - days * 24 * 3600,) * 2)
    place.write(batch(2), "overwrite")
    if survives:
        writer.close()
    else:
        pytest.raises(lakesift.ChangedError, writer.close)
    assert place.batches() == ({1: 12, 2: 12} if survives else {2: 12})


def test_a_query_of_replaced_files_fails_as_retryable_and_then_succeeds(place):
    place.write(batch(0), "error", partition_by="k")
    query = place.open().query()
    place.write(batch(1), "overwrite")
    try:
        rows = query.to_arrow()
    except lakesift.ChangedError:
        rows = query.to_arrow()
    assert rows["batch"].to_pylist() == [1] * 12


@pytest.mark.parametrize("ending", ["sys.exit(0)", "writer.close()", "writer.write(rows)"])
@pytest.mark.parametrize("keys", [[], ["k"]])
def test_a_forked_child_leaves_its_parents_write_alone(tmp_path, ending, keys):
    done = run_python(
        "rows = pa.table({'batch': [1] * 50_000, 'k': [0, 1] * 25_000})\n"
        f"with lakesift.Writer(sys.argv[1], partition_by={keys}, row_group_rows=999) as writer:\n"
        "    writer.write(rows)\n"
        "    if os.fork() == 0:\n"
        "        signal.alarm(60)\n"
        f"        {ending}\n"
        "    print(os.waitstatus_to_exitcode(os.wait()[1]))\n"
        "    writer.write(rows)",
        f"{tmp_path}/t/",
    )
    refuses = ending.startswith("writer")
    assert (done.returncode, done.stdout) == (0, f"{int(refuses)}\n"), done.stderr
    assert ("forked child" in done.stderr) == refuses
    assert Place(f"{tmp_path}/t").batches() == {1: 100_000}


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("finished", [1, 2, 3, 4]),
        ("killed-append", [1, 2]),
        ("killed-overwrite", [1, 2]),
        ("killed-clearing", [3, 4]),
    ],
)
def test_folders_that_the_last_release_left_open_whole_and_can_be_written(tmp_path, name, ids):
    table = shutil.copytree(RELEASED / name, tmp_path / "t")
    rows = [{"id": number, "k": f"0{7 + number // 2}"} for number in ids]
    assert lakesift.open(table).query(order_by="id").to_pylist() == rows
    rows.append({"id": 5, "k": "07"})
    lakesift.write(table, pa.Table.from_pylist(rows[-1:]), "append")
    assert lakesift.open(table).query(order_by="id").to_pylist() == rows
    lakesift.write(table, lakesift.open(table).query(), "overwrite")
    assert lakesift.open(table).query(order_by="id").to_pylist() == rows
    assert sorted(pl.read_parquet(table)["id"]) == [*ids, 5]


@pytest.mark.parametrize("path", ["../outside.parquet", "k=0/../../outside.parquet", "/etc"])
def test_a_journal_cannot_name_a_file_outside_its_table(tmp_path, path):
    place = Place(f"{tmp_path}/t/")
    place.write(batch(0), "error", partition_by="k")
    (tmp_path / "outside.parquet").touch()
    (tmp_path / "t/_lakesift/commit-2").write_text(f"lakesift journal 2\n\0\0{path}\0")
    with pytest.raises(lakesift.UnsupportedError, match="damaged"):
        place.write(batch(1), "overwrite")
    assert (tmp_path / "outside.parquet").exists()


def test_a_record_from_a_later_release_is_refused(tmp_path):
    Place(f"{tmp_path}/").write(batch(0), "error", partition_by="k")
    (tmp_path / "_lakesift" / "partitions-2-0=k").touch()
    with pytest.raises(lakesift.UnsupportedError, match="newer lakesift"):
        lakesift.open(tmp_path)


@pytest.mark.parametrize("keys", [[], ["k"]])
def test_an_append_asks_as_little_of_a_large_table_as_of_a_small_one(server, proxy, tmp_path, keys):
    def requests(files):
        bucket = server.new_bucket()
        for number in range(files):
            folder = tmp_path / str(files) / (f"k={number}" if keys else "")
            folder.mkdir(parents=True, exist_ok=True)
            pq.write_table(pa.table({"batch": [0]}), folder / f"{number}.parquet")
        place = Place(bucket.upload(tmp_path / str(files), "t"), proxy.options)
        place.write(batch(1).append_column("new", [range(12)]), "append", partition_by=keys)
        proxy.forget()
        place.write(batch(2).append_column("new", [range(12)]), "append", partition_by=keys)
        return len(proxy.requests)

    assert requests(60) == requests(6)


@pytest.mark.parametrize("keys", [[], ["k"]])
def test_a_writer_stops_once_a_log_manages_its_folder(place, keys):
    writer = place.writer("append", partition_by=keys)
    writer.write(batch(1))
    writer.commit()
    lakesift.write(f"{place.uri}.hoodie/marker", batch(0), **place.options)
    before = {name for name in place.names() if name.endswith(".parquet")}
    writer.write(batch(2))
    with pytest.raises(lakesift.UnsupportedError, match="Hudi"):
        writer.close()
    assert {name for name in place.names() if name.endswith(".parquet")} == before


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_writer_records_its_keys_again_in_a_folder_that_was_removed(tmp_path, mode):
    rows = pa.table({"id": [1], "code": ["07"]})
    with lakesift.Writer(tmp_path / "t", mode=mode, partition_by=["code"]) as writer:
        writer.write(rows)
        writer.commit()
        shutil.rmtree(tmp_path / "t")
        writer.write(rows)
    assert lakesift.open(tmp_path / "t").query().to_arrow().to_pylist() == rows.to_pylist()
