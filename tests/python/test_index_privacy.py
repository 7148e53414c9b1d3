"""A stored index holds no value that its table has lost, and is no more readable than the table."""

import contextlib
import datetime
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from conftest import ROOT
from delta_tables import Log, metadata, protocol, remove


def write(path, ids):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": list(ids), "name": [f"n{i}" for i in ids]}), path)


def stored_values(folder):
    return {v for path in folder.glob("*.values") for v in pq.read_table(path)["value"].to_pylist()}


def modes(folder):
    return {path.stat().st_mode & 0o777 for path in folder.iterdir()}


def look_up(table, where):
    """The ids, and how many files the index ruled out."""
    query = table.query(where=where)
    ids = query.to_arrow()["id"].to_pylist()
    assert table.query(where=where).count() == len(ids)
    return ids, query.stats()["skipped"]["value_index"]["files"]


@pytest.fixture
def table_folder(tmp_path):
    """Ten files, whose bounds overlap."""
    previous = os.umask(0o022)
    for file in range(10):
        write(tmp_path / "t" / f"k={file % 2}" / f"{file}.parquet", range(file, 100, 10))
    yield tmp_path / "t"
    os.umask(previous)


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_storing_again_drops_the_values_of_every_column_that_are_gone(table_folder, is_elsewhere):
    indexes = table_folder.parent / "ix" if is_elsewhere else table_folder / "_lakesift/indexes"
    options = {"index_folder": indexes} if is_elsewhere else {}
    for column in ("id", "name"):
        lakesift.open(table_folder, **options).store_index(column)
    (indexes / "notes.files").write_text("not ours")
    (table_folder / "k=1/3.parquet").unlink()
    write(table_folder / "k=0/4.parquet", [4, 1000])

    table = lakesift.open(table_folder, **options)
    stats = table.store_index("id")
    assert (stats["files"], stats["files_read"], stats["rows"]) == (9, 1, 82)
    kept = {i for i in range(100) if i % 10 not in (3, 4)}
    assert stored_values(indexes) == kept | {4, 1000} | {f"n{i}" for i in kept}
    assert (indexes / "notes.files").exists()
    for i in sorted(kept)[::7]:
        assert look_up(table, f"id = {i}") == ([i], 8)
        assert look_up(table, f"name = 'n{i}'") == ([i], 7)


def test_values_that_a_killed_build_left_are_removed(table_folder):
    indexes = table_folder / "_lakesift/indexes"
    lakesift.open(table_folder).store_index("id")
    next(indexes.glob("*.files")).unlink()
    (table_folder / "k=1/3.parquet").unlink()
    lakesift.open(table_folder).store_index("id")
    assert stored_values(indexes) == {i for i in range(100) if i % 10 != 3}


@pytest.mark.parametrize("storage", ["i", "u"])
def test_deleted_rows_leave_the_index_and_other_versions_stay_right(tmp_path, storage):
    log = Log(tmp_path, protocol("deletionVectors"), metadata({"id": "long"}))
    first, second = log.add({"id": [0, 2, 4, 6]}), log.add({"id": [1, 3, 5, 7]})
    log.commit(first, second)
    indexes, current, versions = tmp_path / "_lakesift/indexes", first, {}
    for hidden in ([], [1], [2], [0, 1, 2, 3], []):
        if versions:
            changed = log.hide(first, hidden, storage) if hidden else first
            log.commit(remove(current), changed)
            current = changed
        versions[log.version] = set(range(8)) - {2 * row for row in hidden}
        lakesift.open(tmp_path).store_index("id")
        assert stored_values(indexes) == versions[log.version]
        assert look_up(lakesift.open(tmp_path), "id = 3") == ([3], 1)
        for version, ids in versions.items():
            table = lakesift.open(tmp_path, version=version)
            assert {i for i in range(8) if look_up(table, f"id = {i}")[0] == [i]} == ids


def test_a_build_that_an_overwrite_overtakes_leaves_nothing(bucket, tmp_path):
    """The build reads the old rows from the range cache."""
    write(tmp_path / "old", [1, 2])
    write(tmp_path / "new", [2])
    bucket.put("t/a.parquet", (tmp_path / "old").read_bytes())
    table = lakesift.open(bucket.uri("t"), storage_options=bucket.options)
    table.query().to_arrow()
    bucket.put("t/a.parquet", (tmp_path / "new").read_bytes())
    with pytest.raises(lakesift.ChangedError):
        table.store_index("id")
    assert not [key for key in bucket.keys() if "_lakesift" in key]  # noqa: SIM118


def test_builds_beside_overwrites_leave_no_erased_value(tmp_path):
    def index_until(done):
        while not done.is_set():
            with contextlib.suppress(lakesift.ChangedError, lakesift.NotFoundError):
                lakesift.open(tmp_path).store_index("id")

    lakesift.write(f"{tmp_path}/", pa.table({"id": [0]}))
    for turn in range(1, 40):
        done = threading.Event()
        with ThreadPoolExecutor(2) as threads:
            builders = [threads.submit(index_until, done) for _ in range(2)]
            try:
                lakesift.write(tmp_path, pa.table({"id": [turn]}), mode="overwrite")
            finally:
                done.set()
            for builder in builders:
                builder.result()
        assert stored_values(tmp_path / "_lakesift/indexes") <= {turn}


def test_a_reader_scans_when_parts_vanish_under_it(table_folder):
    lakesift.open(table_folder).store_index("id")
    for suffix in (".values", ".files"):
        table = lakesift.open(table_folder)
        assert look_up(table, "id = 17") == ([17], 9)
        next((table_folder / "_lakesift/indexes").glob(f"*{suffix}")).unlink()
        assert look_up(table, "id = 18")[0] == [18]
        lakesift.open(table_folder).store_index("id")
        assert look_up(table, "id = 19")[0] == [19]


@pytest.mark.parametrize(
    ("path", "mode", "expected"),
    [
        ("k=0/0.parquet", 0o644, 0o644),
        ("k=1/9.parquet", 0o600, 0o600),
        ("k=0/2.parquet", 0o640, 0o640),
        ("k=1", 0o700, 0o600),
    ],
)
def test_an_index_is_no_more_readable_than_any_file(table_folder, path, mode, expected):
    lakesift.open(table_folder).store_index("name")
    (table_folder / path).chmod(mode)
    lakesift.open(table_folder).store_index("id")
    assert modes(table_folder / "_lakesift/indexes") == {expected}


@pytest.mark.parametrize("linked", ["k=1/9.parquet", "k=1"])
@pytest.mark.parametrize(("mode", "expected"), [(0o700, 0o600), (0o755, 0o644)])
def test_an_index_is_as_private_as_where_a_link_leads(table_folder, linked, mode, expected):
    vault = table_folder.parent / "t-vault"
    vault.mkdir(mode)
    (table_folder / linked).symlink_to((table_folder / linked).rename(vault / "moved"))
    lakesift.open(table_folder).store_index("id")
    assert modes(table_folder / "_lakesift/indexes") == {expected}


def test_an_index_elsewhere_is_as_private_as_the_table_s_folder(table_folder, cli):
    table_folder.chmod(0o700)
    cli("index", ".", "--column", "id", "--index-folder", "../ix", cwd=table_folder)
    assert modes(table_folder.parent / "ix") == {0o600}


def test_a_local_index_of_a_remote_table_is_private(bucket, table_folder):
    indexes = table_folder.parent / "ix"
    uri = bucket.upload(table_folder, "t")
    lakesift.open(uri, storage_options=bucket.options, index_folder=indexes).store_index("id")
    assert modes(indexes) == {0o600}


@pytest.fixture(scope="module")
def release_0_1_1(tmp_path_factory):
    """An index is tied to inodes, so that release itself must make it."""
    if "LAKESIFT_0_1_1" in os.environ:
        return os.environ["LAKESIFT_0_1_1"]
    kept = ROOT / "build/lakesift-0.1.1"  # one for the plain and the sanitized runs
    if kept.exists():
        return kept
    root = tmp_path_factory.mktemp("release")
    archive = ["git", "-C", ROOT, "archive", "-o", root / "source.tar", "3c1b184"]
    if not shutil.which("git") or subprocess.run(archive, check=False).returncode != 0:
        pytest.skip("indexes of 0.1.1 need the full git history, or its program in LAKESIFT_0_1_1")
    subprocess.run(["cmake", "-E", "tar", "xf", "source.tar"], cwd=root, check=True)
    options = ["-DCMAKE_BUILD_TYPE=None", "-DLAKESIFT_CLOUD=OFF"]
    subprocess.run(["cmake", "-S", root, "-B", root / "build", *options], check=True)
    subprocess.run(["cmake", "--build", root / "build", "-j2", "-t", "lakesift_cli"], check=True)
    kept.parent.mkdir(exist_ok=True)
    return shutil.move(root / "build" / "lakesift", kept)


def test_an_index_that_0_1_1_stored_is_used_and_purged(table_folder, release_0_1_1):
    for path in table_folder.rglob("*.parquet"):
        path.chmod(0o600)
    subprocess.run([release_0_1_1, "index", table_folder, "--column", "id,name"], check=True)
    indexes = table_folder / "_lakesift/indexes"
    assert modes(indexes) == {0o644}
    assert look_up(lakesift.open(table_folder), "id = 17") == ([17], 9)
    assert look_up(lakesift.open(table_folder), "name = 'n17'") == ([17], 9)

    assert lakesift.open(table_folder).store_index("id")["files_read"] == 0
    assert modes(indexes) == {0o600}
    assert look_up(lakesift.open(table_folder), "name = 'n17'") == ([17], 9)


def test_0_1_1_s_index_of_deleted_rows_is_used_and_purged(tmp_path, release_0_1_1):
    log = Log(tmp_path, protocol("deletionVectors"), metadata({"id": "long"}))
    log.commit(log.hide(log.add({"id": [0, 2, 4]}), [1]), log.add({"id": [1, 3]}))
    subprocess.run([release_0_1_1, "index", tmp_path, "--column", "id"], check=True)
    assert look_up(lakesift.open(tmp_path), "id = 3") == ([3], 1)
    assert look_up(lakesift.open(tmp_path), "id = 2")[0] == []
    assert lakesift.open(tmp_path).store_index("id")["files_read"] == 1
    assert stored_values(tmp_path / "_lakesift/indexes") == {0, 1, 3, 4}


@pytest.mark.parametrize(("year", "is_used"), [(2000, True), (1500, False)])
def test_0_1_1_s_index_of_dates_is_used_unless_a_calendar_may_differ(
    tmp_path, release_0_1_1, year, is_used
):
    for file in range(2):
        days = [datetime.date(year, 1, day + file) for day in (1, 3, 5)]
        pq.write_table(pa.table({"id": [file] * 3, "day": days}), tmp_path / f"{file}.parquet")
    subprocess.run([release_0_1_1, "index", tmp_path, "--column", "day"], check=True)
    where = f"day = '{year}-01-03'"
    assert look_up(lakesift.open(tmp_path), where) == ([0], int(is_used))
    assert lakesift.open(tmp_path).store_index("day")["files_read"] == (0 if is_used else 2)
    assert look_up(lakesift.open(tmp_path), where) == ([0], 1)
    assert len(list((tmp_path / "_lakesift/indexes").iterdir())) == 2
