"""A file is one file however the log, or the user, spells the way to it."""

import itertools
from urllib.parse import quote

import pytest

import lakesift
from delta_tables import Log, ids, metadata, protocol, remove

NAME = "p 1/a+é.parquet"


@pytest.fixture
def place(tmp_path, monkeypatch):
    """The working folder, with links to itself and to the table `real/t`."""
    (tmp_path / "real" / "t").mkdir(parents=True)
    (tmp_path / "to-real").symlink_to("real")
    (tmp_path / "to-table").symlink_to("real/t")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def new_log(place):
    return Log(place / "real" / "t", protocol("deletionVectors"), metadata({"id": "long"}))


def ways_to_open(place):
    relative = ["real/t", "./real//t/", "real/../real/t", "to-table", "to-real/t", "to-table/../t"]
    return [*relative, place / "to-table", (place / "real" / "t").as_uri()]


def spellings(place, name):
    base, name = quote(str(place)), quote(name)
    return [
        name,
        f"./{name}",
        f"../t/{name}",
        f"x/../{name}",
        "".join(f"%{byte:02x}" for byte in b"./") + name,
        f"{base}/real/t/{name}",
        f"file:{base}/real//t/./{name}",
        f"file://{base}/to-table/{name}",
        f"file://localhost{base}/real/../to-real/t/{name}",
    ]


def with_path(action, path):
    ((kind, details),) = action.items()
    return {kind: details | {"path": path}}


def test_any_spelling_replaces_and_removes_any_other(place):
    log = new_log(place)
    add = log.add({"id": [1]}, name=NAME)
    for first, second in itertools.permutations(spellings(place, NAME), 2):
        log.commit(with_path(add, first), with_path(add, second))
        log.commit(with_path(remove(add), first))
    log.commit(with_path(add, spellings(place, NAME)[-1]))
    for way in ways_to_open(place):
        counts = [lakesift.open(way, version=v).query().count() for v in range(log.version)]
        assert counts == [0, 1] * (log.version // 2) + [0], way
        assert ids(way) == [1]


@pytest.mark.parametrize("name", [NAME, "../outside/a.parquet"])
def test_a_file_of_a_checkpoint_is_removed_after_its_folder_is_gone(place, name):
    log = new_log(place)
    kept, add = log.add({"id": [1]}), log.add({"id": [2]}, name=name)
    log.commit(kept, add)
    log.checkpoint([*log.definition, kept, add])
    log.commit(with_path(remove(add), f"file://{place}/to-real/t/{quote(name)}"))
    (log.root / name).unlink()
    (log.root / name).parent.rmdir()
    assert [ids(way) for way in ways_to_open(place)] == [[1]] * len(ways_to_open(place))


def test_a_link_within_the_table_does_not_part_two_spellings(place):
    log = new_log(place)
    (place / "disk").mkdir()
    (log.root / "p 1").symlink_to(place / "disk")
    add = log.add({"id": [1]}, name=NAME)
    log.commit(add)
    log.commit(with_path(remove(add), (place / "to-table" / NAME).as_uri()))
    assert (ids("real/t", version=1), ids("real/t")) == ([1], [])


def test_a_neighbour_with_a_like_name_is_another_file(place):
    log = new_log(place)
    add = log.add({"id": [1]}, name="a.parquet")
    log.commit(add)
    others = [f"file://{place}/real/t2/a.parquet", "../a.parquet", "t/a.parquet", ".t/a.parquet"]
    log.commit(*(with_path(remove(add), path) for path in others))
    assert ids("real/t") == [1]


def test_a_remove_may_spell_a_deletion_vector_otherwise(place):
    log = new_log(place)
    add = log.hide(log.add({"id": [1, 2]}), [0], prefix="dv")
    (stored,) = log.root.glob("dv/*.bin")
    paths = [*spellings(place, f"dv/{stored.name}"), f"other/{stored.name}"]
    for path in paths:
        vector = add["add"]["deletionVector"] | {"storageType": "p", "pathOrInlineDv": path}
        log.commit(add)
        log.commit({"remove": remove(add)["remove"] | {"deletionVector": vector}})
    for way in ways_to_open(place):
        left = [ids(way, version=2 * n + 2) for n in range(len(paths))]
        assert left == [[]] * (len(paths) - 1) + [[2]]


def test_spellings_are_one_file_in_an_object_store(bucket, tmp_path):
    log = Log(tmp_path, protocol(), metadata({"id": "long"}))
    adds = [log.add({"id": [n]}, name=f"p/{n}.parquet") for n in range(4)]
    log.commit(*adds[:3], with_path(adds[3], "q/../p/3.parquet"))
    uri = bucket.upload(tmp_path, "t")
    paths = ["./p/0.parquet", "../t/p/1.parquet", f"{uri}/x/../p/2.parquet"]
    log.commit(*({"remove": {"path": path}} for path in paths))
    bucket.upload(tmp_path, "t")
    assert ids(uri, storage_options=bucket.options) == [3]


@pytest.mark.parametrize("half", ["\ud83d", "\ude00", "\ud83dx", "\ud83d\u00e9"], ids=ascii)
def test_half_of_a_surrogate_pair_is_never_taken_for_a_character(tmp_path, half):
    log = Log(tmp_path, protocol(), metadata({"id": "long", "s": "string", "p": "string"}, ["p"]))
    bounds = {"minValues": {"s": half}, "maxValues": {"s": half}}
    log.commit(log.add({"id": [1], "s": ["😀"]}, {"p": "😀\\ud83d"}, bounds))
    found = lakesift.open(tmp_path).query("s = '😀'", select="p")
    assert found.to_pylist() == [{"p": "😀\\ud83d"}]
    log.commit(log.add({"id": [2], "s": [""]}, {"p": half}))
    with pytest.raises(lakesift.CorruptError, match=r"2\.json.*half of a surrogate pair"):
        lakesift.open(tmp_path)


def test_half_of_a_surrogate_pair_is_passed_over_where_no_row_depends_on_it(tmp_path):
    log = Log(
        tmp_path, protocol(), metadata({"id": "long", "s": "string", "stats": "string"}, ["stats"])
    )
    stats = '{"numRecords":1,"minValues":{"s":"\ud83d"},"maxValues":{"s":"\ud83d"}}'
    info = {"operation": "WRITE", "userMetadata": "cut \ud83d", "more": {"deep": ["\ude00"]}}
    log.commit({"commitInfo": info}, log.add({"id": [1], "s": ["😀"]}, {"stats": "a"}, stats))
    table = lakesift.open(tmp_path)
    assert table.query("s = '😀'", select="id").to_pylist() == [{"id": 1}]
    assert table.history().to_pylist()[0]["operation"] == "WRITE"
    log.commit({"commitInfo": info}, log.add({"id": [2], "s": [""]}, {"stats": "\ud83d"}))
    with pytest.raises(lakesift.CorruptError, match=r"2\.json.*half of a surrogate pair"):
        lakesift.open(tmp_path)
