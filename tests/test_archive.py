import hashlib
import json
import struct

import h5py
import numpy as np
import pytest

from pumpdiag.core import archive
from pumpdiag.core.archive import read_archive, write_archive
from pumpdiag.core.errors import PumpdiagError

TREE = {
    "labels": ["<b>x</b>", "泵", None, True, 2**70, 0.1],
    "a/b": {"weights": np.arange(6, dtype=np.float32).reshape(2, 3).T, "limit": float("inf")},
    "parts": [np.array([True, False]), {"empty": np.zeros((0, 4), np.int16)}],
}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "model.pumpdiag", TREE, 1)
    return tmp_path / "model.pumpdiag"


def reseal(path):
    """Give an edited file a right checksum, as docs/model-file.md describes it."""
    content = path.read_bytes()
    path.write_bytes(content[:16] + hashlib.sha256(content[48:]).digest() + content[48:])


def test_a_tree_comes_back_with_its_types(path):
    tree, version = read_archive(path, 3)
    np.testing.assert_equal(tree, TREE)
    assert version == 1
    assert [a.dtype for a in (tree["a/b"]["weights"], tree["parts"][0], tree["parts"][1]["empty"])] == ["f4", "?", "i2"]
    assert type(tree["a/b"]["limit"]) is float


def test_the_file_is_repeatable_hdf5_with_strict_json(path, tmp_path):
    write_archive(tmp_path / "again", read_archive(path, 1)[0], 1)
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    assert struct.unpack_from("<I", path.read_bytes(), 48) == (1,)
    with h5py.File(path) as file:
        document = json.loads(file["document"][()].tobytes(), parse_constant=pytest.fail)
        assert document["arrays"][0] == ["tree", "a/b", "weights"]
        assert file["array_0"][()].tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize("value", [np.array(["a"]), np.array([None]), {1: 2}, len, 1j])
def test_only_plain_values_are_written(path, value):
    with pytest.raises(TypeError, match="bad"):
        write_archive(path, {"bad": value}, 1)
    assert read_archive(path, 1)[0].keys() == TREE.keys()


def test_damage_is_refused_before_hdf5_sees_it(path, monkeypatch):
    content = path.read_bytes()
    monkeypatch.delattr(h5py, "File")
    places = [*range(60), *range(60, len(content), 53), len(content) - 1]
    flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in places]
    for damaged in [*flipped, *(content[:size] for size in (0, 10, 30, 512, 2000, -1)), content + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(PumpdiagError, match="damaged"):
            read_archive(path, 1)


def test_other_files_are_named_for_what_they_are(path, tmp_path):
    write_archive(path, TREE, 2)
    with pytest.raises(PumpdiagError, match=r"version 2.*Upgrade pumpdiag"):
        read_archive(path, 1)
    h5py.File(path, "w").close()
    with pytest.raises(PumpdiagError, match="not a pumpdiag model"):
        read_archive(path, 1)
    for absent in (tmp_path, tmp_path / "absent"):
        with pytest.raises(PumpdiagError, match="no model file"):
            read_archive(absent, 1)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_DOCUMENT_BYTES", "MOST_ARRAYS"])
def test_limits_hold_for_reading_and_writing(path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 3)
    with pytest.raises(PumpdiagError, match="too large"):
        read_archive(path, 1)
    with pytest.raises(PumpdiagError, match="too large"):
        write_archive(path, TREE, 1)


def _virtual(file, name):
    layout = h5py.VirtualLayout((2,), "f8")
    layout[:] = h5py.VirtualSource("other.h5", "x", (2,))
    file.create_virtual_dataset(name, layout)


UNPLAIN = {
    "missing": lambda file, name: None,
    "soft link": lambda file, name: file.__setitem__(name, h5py.SoftLink("/array_2")),
    "external link": lambda file, name: file.__setitem__(name, h5py.ExternalLink("other.h5", "x")),
    "external data": lambda file, name: file.create_dataset(name, (2,), "u1", external=[("other.h5", 0, 2)]),
    "virtual": _virtual,
    "filter": lambda file, name: file.create_dataset(name, data=np.ones(9), compression="gzip"),
    "text": lambda file, name: file.create_dataset(name, data="text"),
    "group": lambda file, name: file.create_group(name),
    "no shape": lambda file, name: file.create_dataset(name, data=h5py.Empty("f8")),
    "huge shape": lambda file, name: file.create_dataset(name, (2**20, 2**20), "f8"),
}


@pytest.mark.parametrize("name", ["document", "array_0"])
@pytest.mark.parametrize("kind", UNPLAIN)
def test_only_plain_datasets_are_read(path, name, kind):
    with h5py.File("other.h5", "w") as other:
        other["x"] = [1.0, 2.0]
    with h5py.File(path, "r+") as file:
        del file[name]
        UNPLAIN[kind](file, name)
    reseal(path)
    with pytest.raises(PumpdiagError, match=r"not a valid|too large"):
        read_archive(path, 1)


@pytest.mark.parametrize(
    "text", ["{", "[]", "[" * 100_000, '{"tree":1,"arrays":[["tree"]]}', '{"tree":{},"arrays":[[]]}'], ids=range(5)
)
def test_a_malformed_document_is_refused(path, text):
    with h5py.File(path, "r+") as file:
        del file["document"]
        file["document"] = np.frombuffer(text.encode(), np.uint8)
    reseal(path)
    with pytest.raises(PumpdiagError, match="not a valid"):
        read_archive(path, 1)
