"""Writes that overlap in one table, on disk and in object storage."""

import json
import resource
import subprocess
import sys
import threading

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import lakesift
from keeping.support import data_files, files, ids, rows, their_ids
from remote.proxy import Reply

APPENDER = """
import json, os, sys, pyarrow as pa
engine, uri, options, first = *sys.argv[1:3], json.loads(sys.argv[3]), int(sys.argv[4])
import deltalake, lakesift
writer = engine == "service" and lakesift.Writer(uri, mode="append", storage_options=options)
if engine == "deltalake" and uri.startswith("az"):  # it must know that Azurite lists from the start
    os.environ["AZURITE_BLOB_STORAGE_URL"] = options["azure_storage_endpoint"].rpartition("/")[0]
    options["azure_storage_use_emulator"] = "true"
print(flush=True), input()
for number in range(first, first + 12):
    rows = pa.table({"id": [number, -number], "k": [0, 1], "note": ["", ""]})
    if engine == "deltalake":
        retries = deltalake.CommitProperties(max_commit_retries=1000)
        deltalake.write_deltalake(
            uri, rows, mode="append", storage_options=options, commit_properties=retries
        )
    elif writer:
        writer.write(rows), writer.commit()
    else:
        lakesift.write(uri, rows, "append", storage_options=options)
"""


@pytest.mark.parametrize("store", ["disk", "s3_bucket", "azure_bucket"])
def test_four_processes_append_at_once_beside_a_compactor(request, tmp_path, store):
    bucket = None if store == "disk" else request.getfixturevalue(store)
    uri, options = (bucket.uri("t"), bucket.options) if bucket else (str(tmp_path), None)
    access = {"storage_options": options}
    properties = {"table_properties": {"delta.checkpointInterval": 7}}
    lakesift.write(uri, rows([]), table_format="delta", partition_by="k", **properties, **access)
    children = [
        subprocess.Popen(
            [sys.executable, "-c", APPENDER, engine, uri, json.dumps(options), str(100 * place)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for place, engine in enumerate(["deltalake", "service", "once", "once"], 1)
    ]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.write(b"\n")
        child.stdin.close()
        child.stdout.close()
    while any(child.poll() is None for child in children):
        lakesift.compact(uri, **access)
    assert [child.returncode for child in children] == [0] * 4
    numbers = [100 * place + step for place in range(1, 5) for step in range(12)]
    wanted = sorted([*numbers, *(-number for number in numbers)])
    assert ids(uri, **access) == their_ids(uri, **access) == wanted


def test_appenders_that_find_no_table_all_succeed(tmp_path):
    barrier = threading.Barrier(4)

    def append(number):
        with lakesift.Writer(tmp_path, mode="append", table_format="delta") as writer:
            writer.write(rows([number]))
            barrier.wait()

    threads = [threading.Thread(target=append, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert their_ids(tmp_path) == [0, 1, 2, 3]


def test_deltalake_may_make_the_table_first(tmp_path):
    with lakesift.Writer(tmp_path, mode="append", table_format="delta", row_group_rows=1) as writer:
        writer.write(rows([1]))
        write_deltalake(tmp_path, rows([2]))
    assert ids(tmp_path) == their_ids(tmp_path) == [1, 2]


WRITES = {
    "append": {"mode": "append"},
    "overwrite": {"mode": "overwrite"},
    "partition": {"mode": "replace_partitions"},
    "where": {"replace_where": "k = 1 OR k = 7"},
}


@pytest.mark.parametrize("table_format", ["delta", "parquet"])
@pytest.mark.parametrize(
    ("slow", "slow_key", "quick", "quick_key", "left"),
    [
        ("overwrite", 1, "append", 1, [10, 20]),
        ("partition", 1, "append", 1, [0, 2, 10, 20]),
        ("where", 1, "append", 1, [0, 2, 10, 20]),
        ("partition", 1, "partition", 2, [0, 10, 20]),
        ("where", 1, "partition", 2, [0, 10, 20]),
        ("append", 1, "overwrite", 1, [10, 20]),
        ("overwrite", 1, "overwrite", 1, None),
        ("partition", 1, "partition", 1, None),
        ("partition", 7, "partition", 7, None),
        ("where", 7, "partition", 7, None),
        ("overwrite", 1, "partition", 7, None),
        ("partition", 1, "overwrite", 2, None),
    ],
)
def test_only_a_real_conflict_fails(tmp_path, table_format, slow, slow_key, quick, quick_key, left):
    def row(number, key):
        return pa.table({"id": [number], "k": [key], "note": [""]})

    lakesift.write(tmp_path, rows(range(3)), table_format=table_format, partition_by="k")
    writer = lakesift.Writer(tmp_path, **WRITES[slow])
    writer.write(row(10, slow_key))
    lakesift.write(tmp_path, row(20, quick_key), **WRITES[quick])
    if left:
        writer.close()
        assert ids(tmp_path) == left
        return
    before = data_files(tmp_path)
    with pytest.raises(lakesift.ChangedError):
        writer.close()
    assert data_files(tmp_path) == before


@pytest.mark.parametrize("table_format", ["delta", "parquet"])
@pytest.mark.parametrize("name", ["overwrite", "partition", "where"])
def test_a_copy_onto_itself_keeps_later_appends(tmp_path, table_format, name):
    lakesift.write(tmp_path, rows([1, 4]), table_format=table_format, partition_by="k")
    source = lakesift.open(tmp_path / ".").query("id = 1")
    assert source.count() == 1
    lakesift.write(tmp_path, rows([7]), "append")
    lakesift.write(tmp_path, source, **WRITES[name])
    assert ids(tmp_path) == [1, 7]


def test_an_append_follows_a_harmless_change_and_fails_at_any_other(tmp_path):
    write_deltalake(tmp_path, rows([1]))
    writer = lakesift.Writer(tmp_path, mode="append")
    writer.write(rows([2]))
    write_deltalake(
        tmp_path, rows([3]).append_column("x", [[1]]), mode="append", schema_mode="merge"
    )
    writer.commit()
    writer.write(rows([-4]))
    DeltaTable(tmp_path).alter.add_constraint({"positive": "id > 0"})
    with pytest.raises(lakesift.ChangedError, match='constraint "positive" .* is new'):
        writer.commit()
    assert their_ids(tmp_path) == [1, 2, 3]


def test_a_service_never_commits_into_a_cleaned_log_or_another_table(tmp_path):
    root = tmp_path / "t"
    write_deltalake(root, rows([0]), configuration={"delta.checkpointInterval": "2"})
    writer = lakesift.Writer(root, mode="append")
    writer.write(rows([9]))
    for number in range(1, 5):
        lakesift.write(root, rows([number]), "append")
    for version in range(4):
        for path in (root / "_delta_log").glob(f"{version:020}.*"):
            path.unlink()
    writer.commit()
    assert their_ids(root) == [0, 1, 2, 3, 4, 9]
    writer.write(rows([10]))
    root.rename(tmp_path / "old")
    write_deltalake(root, rows([0]))
    with pytest.raises(lakesift.ChangedError, match="made anew"):
        writer.commit()
    assert their_ids(root) == [0]


@pytest.mark.parametrize("fault", ["reply lost once", "every reply lost", "never arrives"])
def test_a_commit_whose_reply_is_lost_lands_once(bucket, proxy, fault):
    uri = bucket.uri("t")
    lakesift.write(uri, rows([0]), table_format="delta", storage_options=bucket.options)
    commits = []

    def handler(request, forward):
        if request.method != "PUT" or not request.path.endswith(".json"):
            return forward(request)
        commits.append(request)
        reply = None if fault == "never arrives" else forward(request)
        return reply if fault == "reply lost once" and len(commits) > 1 else Reply(500)

    proxy.handler = handler
    access = {"storage_options": proxy.options | {"max_retries": 1}}
    if fault == "never arrives":
        with pytest.raises(lakesift.Error, match="may or may not be committed"):
            lakesift.write(uri, rows([1]), "append", **access)
    else:
        assert lakesift.write(uri, rows([1]), "append", **access)["version"] == 1
    wanted = [0] if fault == "never arrives" else [0, 1]
    assert their_ids(uri, storage_options=bucket.options) == wanted


def test_a_lost_reply_is_traced_behind_a_later_checksum(bucket, proxy):
    """The log cannot be read at first, and then the next writer's checksum spares reading it."""
    uri, direct = bucket.uri("t"), {"storage_options": bucket.options}
    lakesift.write(uri, rows(range(3)), table_format="delta", **direct)
    refusals = []

    def handler(request, forward):
        if not request.path.endswith(f"{1:020}.json"):
            return forward(request)
        if request.method == "PUT" and not refusals:
            forward(request)
            lakesift.write(uri, rows([3]), "append", **direct)
        refusals.append(request.method)
        return Reply(500) if refusals.count(request.method) <= 2 else forward(request)

    proxy.handler = handler
    access = {"storage_options": proxy.options | {"max_retries": 1}}
    assert lakesift.write(uri, rows([9]), replace_where="id IN (1, 9)", **access)["version"] == 1
    assert their_ids(uri, **direct) == [0, 2, 3, 9]


@pytest.mark.parametrize("place", ["delta/", "parquet/", "one.parquet"])
def test_deletes_at_once_bring_no_row_back(tmp_path, program, place):
    uri = f"{tmp_path}/{place}"
    lakesift.write(uri, rows(range(20_000)), table_format="delta" if place == "delta/" else None)
    commands = [[program, "delete", uri, "--where", f"id = {number}"] for number in range(6)]
    running = [subprocess.Popen(command) for command in commands]
    assert [each.wait(120) for each in running] == [0] * 6
    assert ids(uri) == list(range(6, 20_000))
    assert len(list(tmp_path.iterdir())) == 1


def test_an_appends_requests_do_not_grow_with_the_history(bucket, proxy):
    uri, counts = bucket.uri("t"), []
    options = {"table_format": "delta", "table_properties": {"delta.checkpointInterval": 10}}
    with lakesift.Writer(uri, mode="append", storage_options=bucket.options, **options) as writer:
        for number in range(44):
            writer.write(rows([number]))
            writer.commit()
            if number in (12, 43):
                proxy.forget()
                lakesift.write(uri, rows([-1]), "append", storage_options=proxy.options)
                counts.append(len(proxy.requests))
                assert not [each for each in proxy.requests if "checkpoint.parquet" in each.path]
    assert counts[0] == counts[1]


@pytest.mark.parametrize("table_format", ["delta", "parquet"])
def test_a_full_disk_leaves_the_table_as_it_was(tmp_path, program, table_format):
    lakesift.write(tmp_path, rows(range(3000)), table_format=table_format, partition_by="k")
    before = files(tmp_path)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [program, "delete", tmp_path, "--where", "id < 9"]
    shell = ["bash", "-c", 'trap "" XFSZ; exec "$@"', "-", *command]
    done = subprocess.run(shell, capture_output=True, text=True, preexec_fn=limit, check=False)
    assert done.returncode == 1, done.stderr
    assert files(tmp_path) == before
