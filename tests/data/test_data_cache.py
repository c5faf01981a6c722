"""The cache, the file that an instructor hands out, and the scripts."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from synthetic_files import (
    class_folders,
    encoded,
    kermany_files,
    picture,
    placement,
    rsna_files,
    run_prepare,
    write,
)

from capslib import data
from capslib.data import storage
from capslib.data.files import reading
from capslib.errors import InputError
from capslib.files import atomic

SCRIPTS = Path(__file__).parents[2] / "data_scripts"


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "source", kermany_files(10, 2))


def test_atomic_keeps_the_old_file_until_the_new_one_is_whole(tmp_path):
    path = write(tmp_path, {"model.keras": "old"}) / "model.keras"
    with pytest.raises(KeyboardInterrupt), atomic(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    with atomic(path) as draft:
        draft.write_text("new")
        assert (draft.suffix, path.read_text()) == (".keras", "old")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])


def test_a_second_load_decodes_nothing(source, monkeypatch):
    first = data.load("gwcmc", source=source)
    monkeypatch.delattr(reading, "decode")
    for again in (data.load("gwcmc"), data.load("gwcmc", source=source)):
        assert again.fingerprint() == first.fingerprint()
        pd.testing.assert_frame_equal(again.train.meta, first.train.meta)


def replace_keeping_size_and_time(path):
    before = path.stat()
    path.write_bytes(encoded(picture(51), "BMP"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        Path.unlink,
        lambda path: path.with_name("new.png").write_bytes(encoded(picture(52))),
        lambda path: path.rename(path.parents[1] / "pneumonia" / path.name),
        pytest.param(
            replace_keeping_size_and_time,
            marks=pytest.mark.skipif(os.name == "nt", reason="ctime is the time of creation"),
        ),
    ],
)
def test_the_cache_notices_a_changed_folder(change, tmp_path):
    write(tmp_path, class_folders() | {"normal/x.bmp": encoded(picture(50), "BMP")})
    before = data.load(tmp_path).fingerprint()
    change(tmp_path / "normal/x.bmp")
    assert data.load(tmp_path).fingerprint() != before


def test_the_cache_notices_changed_labels_and_an_emptied_folder(tmp_path):
    folder = write(tmp_path / "ward", {f"{n}.png": encoded(picture(n)) for n in range(12)})
    for flip in (0, 1):
        rows = "".join(f"{n}.png,{(n + flip) % 2}\n" for n in range(12))
        write(tmp_path, {"l.csv": "file,label\n" + rows})
        assert placement(data.load(folder, labels=tmp_path / "l.csv"))["0.png"][1] == flip
    for path in folder.iterdir():
        path.unlink()
    with pytest.raises(InputError, match="holds no images"):
        data.load(folder, labels=tmp_path / "l.csv")


def test_a_remembered_source_is_watched_but_may_be_deleted(source):
    data.load("gwcmc", source=source)
    next(source.rglob("*.jpeg")).unlink()
    assert len(placement(data.load("gwcmc"))) == 47
    shutil.rmtree(source)
    assert len(placement(data.load("gwcmc"))) == 47
    with pytest.raises(InputError, match="capslib prepare gwcmc --from PATH --size 96"):
        data.load("gwcmc", size=96)


def test_every_size_follows_the_latest_import(source, tmp_path):
    data.load("gwcmc", source=source, size=20)
    data.load("gwcmc", source=write(tmp_path / "other", kermany_files(4, 1)))
    assert len(placement(data.load("gwcmc", size=20))) == 20


def test_a_failed_import_leaves_the_prepared_set(source, tmp_path):
    before = data.load("gwcmc", source=source).fingerprint()
    with pytest.raises(InputError):
        data.load("gwcmc", source=write(tmp_path / "other", class_folders()))
    assert data.load("gwcmc").fingerprint() == before


def test_a_damaged_cache_is_rebuilt(source):
    before = data.load("gwcmc", source=source).fingerprint()
    (path,) = data.home().rglob("*.npz")
    whole = path.read_bytes()
    for damaged in (b"", whole[:5000], whole[:5000] + bytes(100) + whole[5100:]):
        path.write_bytes(damaged)
        assert data.load("gwcmc").fingerprint() == before


def test_an_unusable_cache_folder_is_explained(source, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPSLIB_HOME", str(write(tmp_path, {"file": ""}) / "file"))
    assert data.prepared() == []
    with pytest.raises(InputError, match="Set CAPSLIB_HOME"):
        data.load("gwcmc", source=source)


def test_processes_that_prepare_at_once_build_once(source):
    code = """if True:
        import sys, time
        from capslib import data
        reader = data.loading.READERS["gwcmc"]
        def slow(*arguments):
            print("built")
            time.sleep(1)
            return reader(*arguments)
        data.loading.READERS["gwcmc"] = slow
        print(data.load("gwcmc", source=sys.argv[1]).fingerprint())
        assert not {"keras", "tensorflow", "sklearn", "pydicom", "requests"} & sys.modules.keys()
    """
    command = [sys.executable, "-c", code, source]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = "".join(process.communicate(timeout=60)[0] for process in processes).split()
    assert [process.returncode for process in processes] == [0, 0]
    assert sorted(printed) == sorted(["built", *[data.load("gwcmc").fingerprint()] * 2])


@pytest.mark.parametrize("name", ["gwcmc", "gwcmc-3", "rsna", "rsna-paper-mix"])
@pytest.mark.parametrize("named", [True, False])
def test_a_class_gets_the_instructors_set_from_one_file(name, named, source, tmp_path, monkeypatch):
    data.load("gwcmc", source=source)
    data.load("rsna", source=write(tmp_path / "rsna.zip", rsna_files()))
    original, handout = data.load(name), tmp_path / "class.npz"
    assert run_prepare(name, "--export", handout).exit_code == 0
    assert tmp_path.name.encode() not in handout.read_bytes()

    monkeypatch.setenv("CAPSLIB_HOME", str(tmp_path / "student"))
    assert run_prepare(*([name, "--from"] if named else []), handout).exit_code == 0
    handout.unlink()
    received = data.load(name)
    assert data.prepared() == ([] if name == "gwcmc-3" else [name])
    assert received.fingerprint() == original.fingerprint()
    assert (received.title, received.origins) == (original.title, original.origins)
    pd.testing.assert_frame_equal(received.val.meta, original.val.meta)


def test_a_handout_at_another_size_says_so(source, tmp_path):
    data.save(data.load("gwcmc", source=source, size=32), tmp_path / "class.npz")
    dataset = data.load(tmp_path / "class.npz", size=48)
    assert dataset.title == "GWCMC (48-image subset) from a 32 px copy"
    assert dataset.val.images.shape[1:] == (48, 48, 1)


def test_a_handout_cannot_pass_as_another_set(source, tmp_path):
    data.save(data.load("mendeley", source=source), tmp_path / "class.npz")
    with pytest.raises(InputError, match=r"holds Mendeley .*not gwcmc"):
        data.load("gwcmc", source=tmp_path / "class.npz")


def test_export_overwrites_nothing(source, tmp_path):
    precious = write(tmp_path, {"class.npz": "precious"}) / "class.npz"
    assert "exists already" in run_prepare("gwcmc", "--from", source, "--export", precious).stderr
    assert precious.read_text() == "precious"


def test_format_1_still_opens():
    # Written by the first release, from class_folders(3) at 8 px. Never regenerate it.
    dataset = data.load(Path(__file__).with_name("format-1.npz"), size=8)
    assert dataset.fingerprint() == "a11659c35c285471"
    assert dataset.test.meta["width"].tolist() == [64, 64]


def test_a_later_format_asks_for_an_upgrade(source, tmp_path, monkeypatch):
    dataset = data.load("gwcmc", source=source)
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT", storage.FORMAT + 1)
        data.save(replace(dataset, classes=("a", "b")), tmp_path / "later.npz")
    with pytest.raises(InputError, match="Upgrade capslib"):
        data.load(tmp_path / "later.npz")


@pytest.mark.parametrize("array", ["header", "train_images"])
def test_nothing_is_unpickled(array, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.savez(tmp_path / "x.npz", **{array: np.array([Trap()])})
    with pytest.raises(InputError, match=r"x\.npz: damaged"):
        data.load("pneumoniamnist", source=tmp_path / "x.npz")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", data.loading.PUBLIC)
def test_each_script_reports_a_fault_without_a_traceback(name, tmp_path):
    script = SCRIPTS / f"prepare_{name.replace('-', '_')}.py"
    command = [sys.executable, script, "--from", "absent.zip"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (
        1,
        "Error: 'absent.zip' is not a file or folder\n",
    )


def test_phantoms_are_drawn_once_and_come_back_the_same(monkeypatch):
    drawn = data.phantoms.dataset(16)
    data.load("phantoms", size=16)
    monkeypatch.delattr(data.phantoms, "dataset")
    stored = data.load("phantoms", size=16)
    assert (stored.title, stored.fingerprint()) == (drawn.title, drawn.fingerprint())
    pd.testing.assert_frame_equal(stored.test.meta, drawn.test.meta)
