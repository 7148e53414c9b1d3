"""Replaying the log: commits, checkpoints, compactions, damage, time travel and refreshing."""

import datetime
import json
import os
import random
import shutil
import time
import uuid

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import lakesift
from delta_tables import Log, ids, lines, metadata, protocol, read, remove

V2_NAME = f"checkpoint.{uuid.UUID(int=7)}"


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "table", protocol(), metadata({"id": "long"}))


def append(log, *numbers):
    """Commits a file for each number."""
    adds = [
        log.add({"id": [n]}, stats={"minValues": {"id": n}, "maxValues": {"id": n}})
        for n in numbers
    ]
    for add in adds:
        log.commit(add)
    return adds


@pytest.mark.parametrize("seed", range(3))
def test_every_version_of_a_random_history_matches_a_plain_model(tmp_path, seed):
    rng = random.Random(seed)
    schema = pa.schema({"id": pa.int64(), "text": pa.string(), "part": pa.string()})
    parts = ["a", "b c", "é/%", None]
    model, versions, next_id, kept = [], {}, 0, None
    steps = ["append"] * 3 + ["delete", "update", "overwrite", "checkpoint", "compact"]
    for step in ["append", *rng.sample(steps * 2, 2 * len(steps))]:
        low = rng.randrange(next_id + 1)
        where = f"id >= {low} AND id < {low + 9}"
        if step in ("append", "overwrite"):
            rows = [
                {"id": n, "text": rng.choice(["x", "y" * 80, None]), "part": rng.choice(parts)}
                for n in range(next_id, next_id + 12)
            ]
            next_id += 12
            data = pa.Table.from_pylist(rows, schema)
            write_deltalake(tmp_path, data, mode=step, partition_by=["part"])
            model = model + rows if step == "append" else rows
        elif step == "delete":
            DeltaTable(tmp_path).delete(where)
            model = [row for row in model if not low <= row["id"] < low + 9]
        elif step == "update":
            DeltaTable(tmp_path).update(new_values={"text": "new"}, predicate=where)
            model = [row | {"text": "new"} if low <= row["id"] < low + 9 else row for row in model]
        elif step == "compact":
            DeltaTable(tmp_path).optimize.compact()
        else:
            DeltaTable(tmp_path).create_checkpoint()
        versions[DeltaTable(tmp_path).version()] = model
        kept = kept or lakesift.open(tmp_path)
        kept.refresh()
        assert read(kept).sort_by("id").to_pylist() == model

    filters = {
        None: lambda row: True,
        "part = 'é/%'": lambda row: row["part"] == "é/%",
        "id > 30 OR part IS NULL": lambda row: row["id"] > 30 or row["part"] is None,
        "text IS NULL": lambda row: row["text"] is None,
        f"text >= '{'y' * 80}'": lambda row: row["text"] == "y" * 80,
    }
    for version, rows in versions.items():
        table = lakesift.open(tmp_path, version=version)
        assert table.version == version
        for where, passes in filters.items():
            assert read(table, where).sort_by("id").to_pylist() == list(filter(passes, rows))


def test_a_checkpoint_that_deltalake_wrote_needs_no_commits(tmp_path):
    for n in range(3):
        write_deltalake(tmp_path, pa.table({"id": [n], "p": [n]}), mode="append", partition_by="p")
    DeltaTable(tmp_path).delete("id = 1")
    DeltaTable(tmp_path).create_checkpoint()
    for commit in tmp_path.glob("_delta_log/*.json"):
        commit.unlink()
    assert read(tmp_path).to_pydict() == {"id": [0, 2], "p": [0, 2]}
    assert pa.table(lakesift.open(tmp_path).files("id > 0"))["min"].to_pylist() == [{"id": 2}]


def test_the_newest_action_on_a_path_wins(log):
    one, two = append(log, 1, 2)
    log.add({"id": [99]})
    log.commit(remove(one), two)
    log.commit(one)
    assert [ids(log.root, version=v) for v in range(5)] == [[], [1], [1, 2], [2], [1, 2]]


def test_spellings_of_one_path_are_one_file(log):
    add = log.add({"id": [1]}, name="a b+%41/é.parquet")
    log.commit(add)
    log.commit({"add": add["add"] | {"path": (log.root / "a b+%41/é.parquet").as_uri()}})
    log.commit({"remove": {"path": "a b+%2541/é.parquet"}})
    assert [ids(log.root, version=v) for v in (1, 2, 3)] == [[1], [1], []]


def test_rows_come_in_path_order(log):
    rng = random.Random(1)
    names = {
        "".join(rng.choices(["a", "ab", "é", "0" * 9], k=rng.randint(1, 5))) for _ in range(200)
    }
    adds = [log.add({"id": [i]}, name=name) for i, name in enumerate(sorted(names))]
    rng.shuffle(adds)
    log.checkpoint(log.definition + adds[::2])
    log.commit(*adds[1::2])
    assert ids(log.root) == list(range(len(names)))


@pytest.mark.parametrize(
    "path",
    ["s3://bucket/a.parquet", "https://example.invalid/a?sig=secret", "s3a://id:secret@bucket/a"],
)
def test_a_file_in_another_store_is_refused_unless_it_was_removed(log, path):
    append(log, 1)
    foreign = {"add": {"path": path, "partitionValues": {}, "size": 1}}
    log.commit(foreign)
    with pytest.raises(lakesift.DeniedError, match="outside") as refusal:
        read(log.root)
    assert "secret" not in str(refusal.value)
    log.commit(remove(foreign))
    assert ids(log.root) == [1]


def write_checkpoint(log, kind, adds):
    """Returns its files. Each kind also holds a tombstone, which must hide nothing."""
    head = [*log.definition, {"remove": {"path": "long-gone"}}]
    if kind == "classic":
        return [log.checkpoint(adds[:1] + head + adds[1:])]
    if kind == "parts":
        pieces = enumerate([adds[:1], head, adds[1:]], 1)
        return [log.checkpoint(own, f"checkpoint.{i:010}.{3:010}.parquet") for i, own in pieces]
    if kind == "inline.json":
        return [log.checkpoint(head + adds, f"{V2_NAME}.json")]
    sidecars = [log.sidecar(adds[:1]), log.sidecar([]), log.sidecar(adds[1:])]
    main = log.checkpoint(head + sidecars, f"{V2_NAME}.{kind.partition('.')[2]}")
    return [main, log.folder / "_sidecars" / sidecars[-1]["sidecar"]["path"]]


KINDS = ["classic", "parts", "inline.json", "sidecars.json", "sidecars.parquet"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_checkpoint_stands_for_the_commits_before_it(log, kind):
    adds = append(log, 1, 2, 3)
    write_checkpoint(log, kind, adds)
    log.commit(remove(adds[1]))
    append(log, 4)
    log.clean(before=4)
    assert ids(log.root) == [1, 3, 4]
    assert ids(log.root, version=3) == [1, 2, 3]
    query = lakesift.open(log.root).query(where="id = 3")
    assert pa.table(query)["id"].to_pylist() == [3]
    assert query.stats()["skipped"]["file_statistics"]["files"] == 2
    with pytest.raises(lakesift.NotFoundError, match="version 2 cannot be rebuilt"):
        lakesift.open(log.root, version=2)


@pytest.mark.parametrize("harm", ["delete", "empty", "cut"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_broken_checkpoint_is_passed_over_or_else_an_error(log, kind, harm):
    adds = append(log, 1)
    older = log.checkpoint(log.definition + adds)
    adds += append(log, 2, 3)
    victim = write_checkpoint(log, kind, adds)[-1]
    (log.folder / "_last_checkpoint").write_text('{"version":3}')
    append(log, 4)
    if harm == "delete":
        victim.unlink()
    else:
        victim.write_bytes(victim.read_bytes()[: -5 if harm == "cut" else 0])
    log.clean(before=2)
    assert ids(log.root) == [1, 2, 3, 4]
    query = lakesift.open(log.root).query()
    query.count()
    if harm != "delete":
        assert any(victim.name in warning for warning in query.warnings())
    older.unlink()
    with pytest.raises((lakesift.CorruptError, lakesift.NotFoundError)):
        lakesift.open(log.root)


@pytest.mark.parametrize(
    "hint", ["", "{", "[]", '{"version":1}', '{"version":2}', '{"version":99}', '{"version":-5}']
)
def test_a_wrong_last_checkpoint_changes_nothing(log, hint):
    adds = append(log, 1, 2, 3)
    log.checkpoint(log.definition + adds)
    append(log, 4)
    (log.folder / "_last_checkpoint").write_text(hint)
    assert ids(log.root) == [1, 2, 3, 4]
    assert ids(log.root, version=1) == [1]


def test_a_compaction_stands_for_its_commits(log):
    one, _, three = append(log, 1, 2, 3)
    log.commit(remove(one))
    compaction = log.path(3, f"{4:020}.compacted.json")
    compaction.write_text(lines([three, remove(one)])[:-9])
    assert ids(log.root) == [2, 3]
    compaction.write_text(lines([three, remove(one)]))
    assert ids(log.root, version=3) == [1, 2, 3]
    log.path(3).write_text("never read")
    assert ids(log.root) == [2, 3]


def test_the_first_line_wins_in_a_compaction_that_was_not_reconciled(log):
    one, _ = append(log, 1, 2)
    log.commit(remove(one), metadata({"id": "long", "new": "long"}))
    newest_first = "".join(log.path(version).read_text() for version in (3, 2, 1, 0))
    log.path(0, f"{3:020}.compacted.json").write_text(newest_first)
    assert read(log.root).to_pylist() == [{"id": 2, "new": None}]


def test_other_files_in_the_log_and_unknown_actions_are_ignored(log):
    add = log.add({"id": [1]})
    log.commit({"txn": {"appId": "a"}}, {"future": [1]}, add | {"remove": None})
    log.path(1).write_text(log.path(1).read_text().replace("\n", "\r\n\r\n").rstrip())
    for name in [f"{2:020}.json.tmp", f".{2:020}.json.crc", f"{2:020}.crc", "9" * 20 + ".json"]:
        (log.folder / name).write_text("junk")
    (log.folder / "_staged_commits").mkdir()
    assert ids(log.root) == [1]


@pytest.mark.parametrize("missing", [0, 1, 2])
def test_a_gap_in_the_log_is_an_error(log, missing):
    append(log, 1, 2, 3)
    log.path(missing).unlink()
    with pytest.raises(lakesift.CorruptError, match=f"commit {missing} is missing"):
        lakesift.open(log.root)


def test_a_commit_torn_within_any_line_is_an_error(log):
    log.commit(log.add({"id": [1]}), log.add({"id": [2]}))
    text = log.path(1).read_text()
    ends = {text.index("\n"), text.index("\n") + 1, len(text) - 1}
    for size in sorted(set(range(len(text))) - ends):
        log.path(1).write_text(text[:size])
        with pytest.raises(lakesift.CorruptError, match="0001.json"):
            lakesift.open(log.root)


def write_checksum(log, *adds, **more):
    totals = {"numFiles": len(adds), "tableSizeBytes": sum(add["add"]["size"] for add in adds)}
    log.path(log.version, "crc").write_text(json.dumps(totals | more))


def keep_lines(path, count):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:count]))


@pytest.mark.parametrize("kept", range(1, 6))
def test_a_checksum_shows_a_commit_cut_between_lines(log, kept):
    one, two = log.add({"id": [1, 2]}), log.add({"id": [3]})
    log.commit(one, two)
    table = lakesift.open(log.root)
    wider, hidden = log.add({"id": [4, 5, 6]}), log.hide(one, [0])
    log.commit({"commitInfo": {}}, wider, remove(two), {"txn": {}}, remove(one), hidden)
    (late,) = append(log, 7)
    write_checksum(log, wider, hidden, late, numDeletedRecordsOpt=1)
    assert ids(log.root) == [2, 4, 5, 6, 7]
    keep_lines(log.path(2), kept)
    for attempt in [table.refresh, lambda: lakesift.open(log.root)]:
        with pytest.raises(lakesift.CorruptError, match="0003.crc"):
            attempt()


@pytest.mark.parametrize("suffix", [f"{V2_NAME}.json", f"{2:020}.compacted.json"])
def test_a_checkpoint_or_compaction_cut_between_lines_is_passed_over(log, suffix):
    adds = append(log, 1, 2)
    write_checksum(log, *adds)
    log.path(0 if "compacted" in suffix else 2, suffix).write_text(lines(log.definition + adds[:1]))
    assert ids(log.root) == [1, 2]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"numFiles":"some"}'])
def test_a_checksum_that_cannot_be_read_is_ignored(log, text):
    append(log, 1)
    log.path(1, "crc").write_text(text)
    assert ids(log.root) == [1]


@pytest.mark.parametrize("names_files", [False, True])
def test_a_log_that_lost_all_its_files_is_an_error(log, names_files):
    adds = [log.add({"id": [1]}), log.add({"id": [2]})]
    write_checksum(
        log, *adds, **({"allFiles": [add["add"] for add in adds]} if names_files else {})
    )
    (log.root / adds[0]["add"]["path"]).unlink()
    with pytest.raises(lakesift.CorruptError, match="0000.crc: it counts 2 files"):
        lakesift.open(log.root)


def test_an_empty_log_only_warns_when_the_files_that_its_checksum_names_are_gone_too(log):
    add = log.add({"id": [1]})
    write_checksum(log, add, allFiles=[add["add"]])
    (log.root / add["add"]["path"]).unlink()
    query = lakesift.open(log.root).query()
    assert query.count() == 0
    assert "0000.crc" in query.warnings()[0]


@pytest.mark.parametrize("cut", ["commit", "checkpoint"])
def test_the_checksum_of_an_earlier_version_shows_a_cut_too(log, cut):
    adds = [log.add({"id": [1]}), log.add({"id": [2]})]
    log.commit(*adds)
    write_checksum(log, *adds)
    path = log.path(1)
    if cut == "checkpoint":
        path = log.checkpoint(log.definition + adds, f"{V2_NAME}.json")
        log.clean(2)
    log.commit(remove(adds[0]), log.add({"id": [3]}))
    assert ids(log.root) == [2, 3]
    keep_lines(path, -1)
    with pytest.raises(lakesift.CorruptError, match="0001.crc"):
        lakesift.open(log.root)


@pytest.mark.parametrize(
    "action", [{"add": {}}, {"remove": {"path": 5}}, {"add": {"path": "a%00"}}, {"add": 1}, [], 7]
)
def test_a_malformed_action_is_an_error(log, action):
    log.commit(action)
    with pytest.raises(lakesift.CorruptError, match="0001.json"):
        lakesift.open(log.root)


def test_a_log_without_commits_is_not_taken_for_a_hive_folder(log):
    log.add({"id": [1]})
    log.path(0).unlink()
    with pytest.raises(lakesift.CorruptError, match="no commits"):
        lakesift.open(log.root)


def test_a_missing_data_file_is_an_error(log):
    append(log, 1, 2)
    (log.root / "part-00002.parquet").unlink()
    with pytest.raises(lakesift.NotFoundError, match="part-00002.parquet"):
        read(log.root)


def test_a_version_that_is_not_there_names_the_latest(log):
    with pytest.raises(lakesift.NotFoundError, match="no version 1; the latest is 0"):
        lakesift.open(log.root, version=1)


def date_files(log, *days):
    for version, day in enumerate(days):
        seconds = datetime.datetime(2024, 1, day, tzinfo=datetime.UTC).timestamp()
        os.utime(log.path(version), (seconds, seconds))


def test_as_of_goes_by_the_times_of_commit_files_made_to_ascend(log):
    append(log, 1, 2, 3)
    date_files(log, 2, 4, 3, 6)
    times = ["2024-01-03", "2024-01-04", "2024-01-04T02:00:00.001+02:00", "2031-01-01"]
    assert [lakesift.open(log.root, as_of=text).version for text in times] == [0, 1, 2, 3]
    with pytest.raises(lakesift.NotFoundError, match="as early as"):
        lakesift.open(log.root, as_of="2024-01-01")
    with pytest.raises(lakesift.ArgumentError, match="not a time"):
        lakesift.open(log.root, as_of="soon")


def test_in_commit_timestamps_override_file_times(log):
    append(log, 1)
    for day in range(10, 17):
        stamp = datetime.datetime(2024, 1, day, tzinfo=datetime.UTC).timestamp()
        log.commit({"commitInfo": {"inCommitTimestamp": int(stamp) * 1000}})
    date_files(log, 2, 4, *[28] * 7)
    found = [lakesift.open(log.root, as_of=f"2024-01-{day:02}").version for day in range(3, 18)]
    assert found == [0, *[1] * 6, 2, 3, 4, 5, 6, 7, 8, 8]
    history = pa.table(lakesift.open(log.root).history())
    assert [when.day for when in history["timestamp"].to_pylist()] == [*range(16, 9, -1), 4, 2]


def test_history_counts_files_and_rows_even_those_added_long_before(log, cli):
    first, second = log.add({"id": [1, 2, 3]}), log.add({"id": [4, 5]})
    info = {"operation": "WRITE", "operationParameters": {"mode": "Append", "by": '["é"]'}}
    log.commit({"commitInfo": info}, first, second)
    log.checkpoint([*log.definition, first, second])
    log.commit({"commitInfo": {"operation": "DELETE"}}, remove(first), log.hide(first, [0]))
    log.commit(remove(second), log.add({"id": [6]}, stats=""))

    def summary(limit=None, **options):
        rows = pa.table(lakesift.open(log.root, **options).history(limit))
        return [tuple(row.values()) for row in rows.drop(["timestamp", "parameters"]).to_pylist()]

    whole = [(3, None, 1, 1, None, 2), (2, "DELETE", 1, 1, 2, 3), (1, "WRITE", 2, 0, 5, 0)]
    assert summary() == [*whole, (0, None, 0, 0, 0, 0)]
    assert summary(1) == whole[:1]
    assert summary(2, version=2) == whole[1:]
    printed = [json.loads(line) for line in cli("history", log.root).stdout.splitlines()]
    assert json.loads(printed[2]["parameters"]) == info["operationParameters"]
    log.clean(before=2)
    assert summary() == whole[:2]


def test_refresh_reads_only_new_commits_and_leaves_streams_their_snapshot(log):
    adds = append(log, 1, 2)
    checkpoint = log.checkpoint(log.definition + adds)
    adds += append(log, 3, 4)
    table, pinned = lakesift.open(log.root), lakesift.open(log.root, version=4)
    stream = pa.RecordBatchReader.from_stream(table.query())
    checkpoint.unlink()
    log.clean(before=4)
    log.commit(remove(adds[0]), remove(adds[2]))
    append(log, 5)
    assert ids(table) == [1, 2, 3, 4]
    table.refresh()
    pinned.refresh()
    assert (table.version, ids(table), ids(table, "id = 2")) == (6, [2, 4, 5], [2])
    assert stream.read_all()["id"].to_pylist() == ids(pinned) == [1, 2, 3, 4]


def test_refresh_follows_a_new_schema_and_new_partition_columns(log):
    (old,) = append(log, 1)
    table = lakesift.open(log.root)
    columns = metadata({"p": "date", "id": "long"}, ["p"])
    log.commit(columns, remove(old), log.add({"id": [2]}, {"p": "2024-02-29"}))
    table.refresh()
    assert read(table).to_pylist() == [{"p": datetime.date(2024, 2, 29), "id": 2}]


def test_refresh_starts_over_when_the_log_has_moved_on_or_was_replaced(log):
    adds = append(log, 1)
    table = lakesift.open(log.root)
    adds += append(log, 2, 3)
    log.checkpoint(log.definition + adds)
    log.clean(before=3)
    table.refresh()
    assert ids(table) == [1, 2, 3]
    shutil.rmtree(log.root)
    append(Log(log.root, *log.definition), 10, 20, 300, 400)
    table.refresh()
    assert ids(table) == [10, 20, 300, 400]


def test_statistics_lost_with_a_cleaned_checkpoint_return_after_a_refresh(log):
    adds = append(log, 1, 2)
    old = log.checkpoint(log.definition + adds)
    table = lakesift.open(log.root)
    log.commit({"commitInfo": {}})
    log.checkpoint(log.definition + adds)
    old.unlink()
    assert (ids(table, "id = 2"), len(pa.table(table.files("id = 2")))) == ([2], 2)
    table.refresh()
    assert (ids(table, "id = 2"), len(pa.table(table.files("id = 2")))) == ([2], 1)


def test_a_failed_refresh_keeps_the_snapshot(log):
    append(log, 1)
    table = lakesift.open(log.root)
    log.commit(protocol("timeMachine"))
    with pytest.raises(lakesift.UnsupportedError, match="timeMachine"):
        table.refresh()
    assert ids(table) == [1]


def test_a_table_past_its_maximum_age_refreshes_itself(log):
    table = lakesift.open(log.root, max_age=0.001)
    append(log, 1)
    time.sleep(0.01)
    assert ids(table) == [1]
