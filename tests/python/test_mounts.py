"""Shared mounts: NFS as another machine sees it, and object stores mounted through FUSE."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import lakesift
from remote.tables import noise_file, read, write_hive


@pytest.fixture(scope="module")
def mounted(tmp_path_factory, library_flags):
    """The environment of a process on such a mount. A sanitized build allows no other preload."""
    library = tmp_path_factory.mktemp("mounts") / "mounts.so"
    source = Path(__file__).with_name("mounts.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return lambda kind: os.environ | {"LD_PRELOAD": str(library), "MOUNT": kind}


def run_split(split, environment):
    script = "import lakesift, sys; print(lakesift.Split(sys.stdin.buffer.read()).query().count())"
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=bytes(split),
        env=environment,
        capture_output=True,
        check=False,
    )
    return (done.stdout + done.stderr).decode()


@pytest.mark.parametrize("kind", ["nfs", "fuse"])
def test_a_split_runs_on_another_machine_until_its_file_is_replaced(mounted, tmp_path, kind):
    path = tmp_path / "f.parquet"
    path.write_bytes(noise_file(80))
    (split,) = lakesift.open(tmp_path).query("id % 2 = 0").splits(1)
    assert run_split(split, mounted(kind)) == "40\n"
    assert "ChangedError" in run_split(split, mounted("moved"))

    (tmp_path / "new").write_bytes(noise_file(80, seed=1))
    os.utime(tmp_path / "new", ns=(0, path.stat().st_mtime_ns))
    (tmp_path / "new").replace(path)
    assert "ChangedError" in run_split(split, mounted(kind))


@pytest.mark.parametrize("layout", [[], ["--partition-by", "k"], ["--table-format", "delta"]])
def test_a_mount_that_cannot_exclude_takes_a_single_writer(mounted, cli, tmp_path, layout):
    source = write_hive(tmp_path / "source", ["k=1/a.parquet", "k=2/a.parquet"])
    copy = ["copy", source, tmp_path / "copy.parquet", *layout]
    assert "single_writer=true" in cli(*copy, env=mounted("fuse"), code=1).stderr
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and source not in path.parents
    ]

    copy += ["--storage-option", "single_writer=true"]
    cli(*copy, env=mounted("fuse"))
    assert "already" in cli(*copy, env=mounted("fuse"), code=1).stderr
    cli(*copy, "--overwrite", env=mounted("fuse"))
    assert read(tmp_path / "copy.parquet", order_by="id") == read(source)


def test_nfs_excludes_by_its_links(mounted, cli, tmp_path):
    source = write_hive(tmp_path / "source", ["a.parquet"])
    cli("copy", source, tmp_path / "copy.parquet", env=mounted("nfs"))
    assert read(tmp_path / "copy.parquet") == read(source)
