import json
import os
import shutil
import tracemalloc
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from pumpdiag.core.data_settings import RecordingDefaults
from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.store import Store
from pumpdiag.experiments.workspace import Workspace
from pumpdiag.recordings import formats, hdf_store, scanning
from pumpdiag.recordings.incoming import BadRecording, Mismatch, NoWaveform, list_inputs, open_recording
from pumpdiag.recordings.layout import Layout
from pumpdiag.recordings.timestamps import parse_timestamps
from pumpdiag.recordings.transforms import stretch
from pumpdiag.recordings.units import factor
from pumpdiag.recordings.windows import window_chunks
from tests.helpers import pumps, write_dataset

MANIFEST = Path("data/manifest.csv")
CLEAN = "path,label,group,sample_rate_hz,scale\n0.mat,normal,a,1000,0.5\n1.mat,normal,a,1000,0.5\n2.mat,NA,007,1000,1\n"
NOISE = np.random.default_rng(0).standard_normal((4, 2, 1024))


def summary(windows):
    return [(item.label, item.group, item.sample_rate_hz, item.key) for item in windows.recordings]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Pumps, spring survey\n\n" + CLEAN.replace("\n2", "\n,,,,\n\n2"),
        CLEAN.replace("path,label,group,sample_rate_hz", "Path,LABEL,Group,Sample rate (Hz)"),
        CLEAN.replace("0.mat,normal,a", "0.mat,Normal,a").replace("1.mat,normal,a", ".\\1.mat,NORMAL ,A"),
        CLEAN.replace("1.mat,normal", "1.mat,\uff4eormal."),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.mat", "..\\DATA\\0.MAT"),
        CLEAN.replace("1.mat,normal", "\u202a1.mat,normal\0"),
        CLEAN.replace("1000", "1 000").replace("\n", ",\n"),
    ],
)
def test_manifests_as_people_type_them(load, text):
    write_dataset(pumps())
    MANIFEST.write_text(CLEAN)
    expected = summary(load(MANIFEST))
    assert expected[2][:3] == ("NA", "007", 1000)
    MANIFEST.write_bytes(text.encode())
    assert summary(load(MANIFEST)) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.mat", "lost.mat", "line 3: there is no file data/lost.mat"),
        ("label", "class", "no header with the columns"),
        ("group", "groups", "none called 'group'"),
        ("scale", "label", "'label' twice"),
        ("NA", "", "line 4 has no label"),
        ("007,1000", "007,", "2.mat: The file gives no sample rate"),
        ("007,1000", "007,fast", "line 4: sample_rate_hz must be a plain number"),
        ("007,1000", "007,20.000", "can be read in two ways"),
        ("007,1000", "007,1,000", "more cells than the header"),
        ("2.mat,NA,007,1000,1", "0.mat,worn,b,1000,0.5", "holds the same signal as 0.mat"),
    ],
)
def test_wrong_manifests(load, old, new, message):
    write_dataset(pumps())
    MANIFEST.write_text(CLEAN.replace(old, new))
    with pytest.raises(PumpdiagError, match=message):
        load(MANIFEST)


def dataset(*changes):
    write_dataset([{"samples": NOISE[i], "label": "normal"} | change for i, change in enumerate(changes)])
    return MANIFEST


def test_offsets_are_removed_and_units_are_converted(load):
    path = dataset({"unit": "g", "samples": NOISE[0] / 50 + 0.9, "scale": 50}, {"unit": "m/s²", "scale": 9.80665})
    for recording, expected in zip(load(path).recordings, NOISE, strict=False):
        np.testing.assert_allclose(recording.load(), expected - expected.mean(axis=1, keepdims=True), atol=1e-5)
    with pytest.raises(PumpdiagError, match="is in 'mm/s'"):
        load(dataset({"unit": "g"}, {"unit": "mm/s"}))


def test_mixed_rates_are_resampled_without_aliasing(load):
    t = np.arange(4096) / 4000
    fast = np.sin(2 * np.pi * 125 * t) + np.sin(2 * np.pi * 900 * t)
    windows = load(dataset({"samples": NOISE[0, 0]}, {"samples": fast, "sample_rate_hz": 4000}))
    assert "resampled to 1000 Hz" in windows.dataset.notes[0]
    expected = np.sin(2 * np.pi * 125 * t[::4])
    np.testing.assert_allclose(windows.recordings[1].load()[0, 20:-20], expected[20:-20], atol=0.01)


def test_a_copy_is_left_out_and_reported(load):
    windows = load(dataset({"group": "a"}, {"samples": NOISE[0], "group": "b"}))
    assert [recording.path for recording in windows.recordings] == ["0.mat"]
    assert "1.mat holds the same signal as 0.mat" in windows.dataset.notes[0]


def test_constant_channels(load):
    dead = NOISE * [[1], [0]] + 0.3
    windows = load(dataset({"samples": dead[0]}, {"samples": dead[1]}))
    assert windows.channels == ("x.1",)
    assert "'x.2' is constant in every recording" in windows.dataset.notes[0]
    with pytest.raises(PumpdiagError, match=r"1\.mat: channel 'x\.2' is constant"):
        load(dataset({}, {"samples": dead[1]}))
    with pytest.raises(PumpdiagError, match="no vibration"):
        load(dataset({"samples": np.zeros(500)}))


def test_a_short_file_and_a_nan_are_named(load):
    with pytest.raises(PumpdiagError, match=r"1\.mat has 100 samples, fewer than one window of 256"):
        load(dataset({}, {"samples": NOISE[1, :, :100]}), "dataset.window=256")
    holed = NOISE[1].copy()
    holed[1, 33] = np.nan
    with pytest.raises(PumpdiagError, match=r"1\.mat: Channel 'x\.2', sample 33 is nan"):
        load(dataset({}, {"samples": holed}))


def write_csv(path, columns, rate=1000):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([np.arange(1024) / rate, *columns.values()])
    np.savetxt(path, table, delimiter=",", header=",".join(["time", *columns]), comments="")


def test_a_folder_with_channels_matched_by_name(load):
    write_csv("tree/Normal/east/a.csv", {"x": NOISE[0, 0], "y": NOISE[0, 1]})
    write_csv("tree/worn/b.CSV", {"Y": NOISE[1, 1], "X": NOISE[1, 0]})
    windows = load("tree")
    assert [item[:3] for item in summary(windows)] == [("normal", "east", 1000), ("worn", None, 1000)]
    assert np.corrcoef(windows.recordings[1].load()[0], NOISE[1, 0])[0, 1] == pytest.approx(1)
    write_csv("tree/worn/c.csv", {"x": NOISE[2, 0], "z": NOISE[2, 1]})
    with pytest.raises(PumpdiagError, match=r"worn/c\.csv has the channels x\|z"):
        load("tree")


def test_a_stated_rate_wins_only_near_the_file_s_own(load):
    write_csv("tree/normal/a.csv", {"x": NOISE[0, 0]})
    assert load("tree", "dataset.sample_rate_hz=1004").sample_rate_hz == 1004
    with pytest.raises(PumpdiagError, match="own rate is 1000 Hz"):
        load("tree", "dataset.sample_rate_hz=1010")


def test_choosing_rows_speeds_points_and_sizes(load):
    dataset({"rpm": 600}, {"rpm": 1000}, {"rpm": 1450}, {"rpm": 1450, "label": "worn"})

    def paths(*overrides):
        return [int(item.path[0]) for item in load(MANIFEST, *overrides).recordings]

    assert paths("dataset.exclude={rpm:[600,1000.0]}") == paths("dataset.set=A") == [2, 3]
    assert paths("dataset.exclude.label=Worn", "dataset.set=B") == [1, 2]
    assert load(MANIFEST, "dataset.point=1").channels == load(MANIFEST, "dataset.point=x.2").channels == ("x.2",)
    assert len(load(MANIFEST, "dataset.window=64", "dataset.max_windows_per_class=5")) == 10
    with pytest.raises(PumpdiagError, match="Did you mean 'worn'"):
        paths("dataset.exclude={label:wron}")


def test_the_default_window_follows_speed_and_length(load):
    def length(rpm, files, samples):
        noise = np.random.default_rng(0).standard_normal((files, samples))
        write_dataset([{"samples": own, "label": "normal", "rpm": rpm} for own in noise])
        return load(MANIFEST).length

    assert length(2400, 8, 2000) == 200  # eight turns
    assert length(600, 8, 2000) == 500  # four to a recording
    assert length(600, 1, 8000) == 400  # twenty to a class


def centred(samples):
    return samples - samples.mean(axis=-1, keepdims=True)


def test_a_manifest_saved_as_a_workbook(load):
    write_dataset(pumps())
    MANIFEST.unlink()
    book = openpyxl.Workbook()
    for row in (["Survey"], [], ["Path", "Label", "Group", "Sample rate (Hz)"], ["0.mat", "normal", 7, 250.125]):
        book.active.append(row)
    book.active.append(["1.mat", "normal", None, 250.125])
    book.active.merge_cells("C4:C5")
    book.save("data/Manifest.xlsx")
    assert [item[:3] for item in summary(load("data"))] == [("normal", "7", 250.125)] * 2


@pytest.mark.parametrize(
    ("unit", "target", "expected"),
    [
        ("G", "m/s^2", 9.80665), ("m s-2", "mm/sec²", 1000), ("m/s/s", "(m/s2)", 1), ("mg", "g", 0.001),
        ("ips", "mm/s", 25.4), ("mils", "µm", 25.4), ("Volts", "mV", 1000), ("counts", "Counts", 1),
        ("m/s", "m/s²", None), ("V", "g", None),
    ],
)  # fmt: skip
def test_units_as_they_are_spelt(unit, target, expected):
    assert factor(unit, target) == pytest.approx(expected)


def test_units_come_from_the_file_for_each_channel(load):
    write_csv("tree/normal/a.csv", {"x (g)": NOISE[0, 0], "v (mm/s)": NOISE[0, 1]})
    write_csv("tree/normal/b.csv", {"v (m/s)": NOISE[1, 1] / 1000, "x (m/s²)": NOISE[1, 0] * 9.80665})
    found = load("tree")
    assert found.layout.units == ("g", "mm/s")
    np.testing.assert_allclose(found.recordings[1].load(), centred(NOISE[1]), atol=1e-5)


def test_the_manifest_must_agree_with_the_file_unless_it_scales(load):
    Path("tree/normal").mkdir(parents=True)
    savemat("tree/normal/a.mat", {"x": NOISE[0, 0], "fs": 1000, "rpm": 1480, "unit": "V"})
    assert (load("tree").recordings[0].rpm, load("tree").layout.units) == (1480, ("V",))
    assert load("tree", "dataset.rpm=1500").recordings[0].rpm == 1500
    assert load("tree", "dataset.scale=50", "dataset.unit=g").layout.units == ("g",)
    assert load("tree", "dataset.scale=50").layout.units == (None,)
    for override, message in (("unit=g", "in 'V'"), ("unit=mV", "in 'V'"), ("rpm=2960", "own is 1480")):
        with pytest.raises(PumpdiagError, match=message):
            load("tree", f"dataset.{override}")


def test_stray_files_are_listed_but_a_damaged_recording_is_an_error(load):
    write_csv("tree/normal/a.csv", {"x": NOISE[0, 0]})
    strays = {
        "README.md": "# Pumps",
        "list.csv": "1\n2\n",
        "normal/notes.txt": "Greased on 3 May",
        "normal/~$a.xlsx": "x",
    }
    strays["normal/summary.csv"] = "file,rms\n" + "".join(f"a{n},0.{n % 7}\n" for n in range(40))
    for name, text in strays.items():
        Path("tree", name).write_text(text)
    savemat("tree/normal/settings.mat", {"gain": 2})
    found = load("tree")
    assert [recording.path for recording in found.recordings] == ["normal/a.csv"]
    assert found.dataset.notes[0].startswith("6 file(s) are no recordings")
    write_csv("tree/normal/b.csv", {"x": np.r_[NOISE[1, 0, :-9], np.nan, np.zeros(8)]})
    with pytest.raises(PumpdiagError, match=r"b\.csv: Channel 'x'"):
        load("tree")


def test_a_public_set_that_is_already_there(settings):
    Path("sets").mkdir()
    write_dataset(pumps(windows=30), "sets/cwru")
    chosen = settings("dataset=cwru", "dataset.folder=sets")
    found = Workspace(chosen).windows(chosen)
    assert (found.dataset.name, found.dataset.simulated, found.length, len(found)) == ("cwru", False, 6000, 12)


LONG = np.random.default_rng(1).standard_normal((2, 12_000))


@pytest.mark.parametrize(
    ("copy", "relation"),
    [
        (LONG * 9.81 + 3, "holds the same signal as"),
        (np.round(LONG, 1), "holds the same signal as"),
        (-LONG[::-1].astype(np.float32), "holds the same signal as"),
        (np.round(LONG[:, 4321:6000], 3), "is a piece of"),
    ],
)
def test_copies_in_disguise(load, copy, relation):
    found = load(dataset({"samples": LONG, "group": "a"}, {}, {"samples": copy, "group": "b"}))
    assert [recording.path for recording in found.recordings] == ["0.mat", "1.mat"]
    assert found.dataset.notes == [f"2.mat {relation} 0.mat, and was left out."]
    with pytest.raises(PumpdiagError, match=rf"1\.mat \(worn\) {relation} 0\.mat"):
        load(dataset({"samples": LONG}, {"samples": copy, "label": "worn"}))


def test_files_cut_with_overlap_share_no_sample(load):
    found = load(dataset(*({"samples": LONG[:, start : start + 5000]} for start in (0, 7000, 3500))))
    assert [recording.length for recording in found.recordings] == [5000, 5000]
    found = load(dataset(*({"samples": LONG[:, start : start + 5000]} for start in (0, 3500, 7000))))
    steps = np.concatenate([np.diff(recording.load()[0]) for recording in found.recordings])
    np.testing.assert_allclose(steps, np.delete(np.diff(LONG[0]), [4999, 8499]), atol=1e-5)


def test_runs_with_the_same_tones_and_impacts_are_no_copies(load):
    rng = np.random.default_rng(2)
    shared = np.sin(0.3 * np.arange(6000)) + np.convolve(rng.random(6000) < 0.01, np.hanning(30), "same")
    found = load(dataset(*({"samples": shared + 0.003 * rng.standard_normal(6000)} for _ in range(4))))
    assert (len(found.recordings), found.dataset.notes) == (4, [])


@pytest.fixture
def parses(monkeypatch):
    """The names of the files that a reader was given."""
    names, read = [], formats.read_signals
    monkeypatch.setattr(formats, "read_signals", lambda path, *rest: names.append(path.name) or read(path, *rest))
    return names


def test_a_file_is_parsed_and_hashed_once_but_an_edit_is_seen(load, parses, monkeypatch):
    monkeypatch.setattr(hdf_store, "_SETTLED_SECONDS", -1)
    path = dataset({}, {})
    load(path)
    with monkeypatch.context() as patch:
        patch.setattr(hdf_store, "file_digest", None)
        np.testing.assert_allclose(load(path, "dataset.scale=2").recordings[0].load(), 2 * centred(NOISE[0]), atol=1e-5)
    assert parses == ["0.mat", "1.mat"]

    before, edited = Path("data/1.mat").stat(), NOISE[1].copy()
    edited[1, -1] = 9
    savemat("data/1.mat", {"x": edited.T})
    os.utime("data/1.mat", ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_allclose(load(path).recordings[1].load(), centred(edited), atol=1e-5)


@pytest.mark.parametrize("damage", ["cut", "flipped", "version", "deleted"])
def test_a_bad_entry_of_the_store_is_made_again(load, parses, damage):
    recording = load(dataset({})).recordings[0]
    (entry,) = Path("cache").rglob("*.h5")
    content = bytearray(entry.read_bytes())
    if damage == "version":
        with h5py.File(entry, "r+") as file:
            file.attrs["version"] = np.bytes_("0")
    elif damage == "deleted":
        shutil.rmtree("cache")
    else:
        content[content.index(recording.read(500, 504)[0].tobytes())] ^= 1
        entry.write_bytes(content[: len(content) // 2] if damage == "cut" else content)
    np.testing.assert_allclose(recording.load(), centred(NOISE[0]), atol=1e-6)
    assert len(parses) == 2


def test_a_file_that_changes_during_a_run_is_not_mixed_in(load):
    recording = load(dataset({})).recordings[0]
    shutil.rmtree("cache")
    dataset({"samples": NOISE[1]})
    with pytest.raises(PumpdiagError, match="changed during the run"):
        recording.load()


@pytest.mark.parametrize("room", [100, 5000, 300_000])
def test_a_full_disk_leaves_no_part_of_an_entry(load, room):
    resource = pytest.importorskip("resource")
    path, limits = dataset({"samples": np.tile(LONG, 8)}), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(PumpdiagError, match=r"^Cannot write .*Free some space"):
            load(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(Path("cache").rglob("*.h5*"))
    assert load(path).recordings[0].length == 96_000


def test_a_large_offset_costs_no_precision(load):
    found = load(dataset({"samples": NOISE[0] + 1e9})).recordings[0]
    np.testing.assert_allclose(found.load(), centred(NOISE[0]), atol=1e-5)


@pytest.mark.parametrize("rate", [1001.5 * 2, 2560, 4410, 1010])
def test_ranges_of_a_resampled_recording_equal_the_whole(load, rate):
    t = np.arange(12_000) / rate
    tone = np.sin(2 * np.pi * 450 * t)  # near the top of the band, where a gentle filter would weaken it
    recording = load(dataset({"samples": NOISE[0, 0]}, {"samples": tone, "sample_rate_hz": rate})).recordings[1]
    whole = recording.load()
    assert whole.shape == (1, recording.length) and whole.dtype == np.float32
    assert whole[0, 100:-100].std() == pytest.approx(0.5**0.5, rel=0.003)
    parts = [recording.read(start, start + 333) for start in range(0, recording.length, 333)]
    np.testing.assert_array_equal(np.hstack(parts), whole)
    np.testing.assert_array_equal(stretch(recording, 700, 1500).read(5, 9999), whole[:, 705:1500])


def test_a_long_recording_streams(load, monkeypatch):
    monkeypatch.setattr(scanning, "_BLOCK_VALUES", 2**15)
    monkeypatch.setattr("pumpdiag.recordings.windows._CHUNK_VALUES", 2**15)
    monkeypatch.setattr("pumpdiag.recordings.readers._guards.MAX_VALUES", 2**16)
    samples = np.random.default_rng(3).standard_normal((2**20, 2), np.float32) + 5
    Path("tree/normal").mkdir(parents=True)
    np.save("tree/normal/a.npy", samples)
    expected = centred(samples.T.astype(float))[:, :1_048_000].reshape(2, -1, 1000).swapaxes(0, 1)
    load(dataset({}))  # for its imports
    tracemalloc.start()
    recording, done = load("tree", "dataset.sample_rate_hz=1000").recordings[0], 0
    for chunk in window_chunks(recording, 1000):
        assert np.abs(chunk - expected[done : done + len(chunk)]).max() < 1e-5
        done += len(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert done == 1048 and peak < samples.nbytes / 2


def incoming(path, layout, store=None, **defaults):
    (entry,) = list_inputs(Path(path), RecordingDefaults(**defaults)).entries
    return open_recording(entry, Layout(**json.loads(json.dumps(asdict(layout)))), store)


def test_a_new_recording_gets_the_very_samples_of_the_dataset(load):
    flat = np.ones(1024)
    write_csv("tree/normal/a.csv", {"off": flat, "x (g)": NOISE[0, 0], "y (g)": NOISE[0, 1]})
    write_csv("tree/normal/b.csv", {"y (m/s2)": NOISE[1, 1], "x (mg)": NOISE[1, 0], "off": flat}, rate=2500)
    for overrides in ([], ["dataset.point=y"]):
        found = load("tree", *overrides)
        cached = sorted(Path("cache").rglob("*"))
        for recording in found.recordings:
            for store in (None, Store(Path("other"))):
                new = incoming(f"tree/{recording.path}", found.layout, store)
                np.testing.assert_array_equal(new.load(), recording.load())
        assert sorted(Path("cache").rglob("*")) == cached
    assert found.layout.channels == ("y",)


@pytest.mark.parametrize(
    ("columns", "rate", "message"),
    [
        (["x (g)", "z (g)"], 1000, r"has the channels x\|z, but x\|y are expected"),
        (["x (g)"], 1000, "has the channels x,"),
        (["x (g)", "y (mm/s)"], 1000, "is in 'mm/s'"),
        (["x", "y"], 900, "sampled at 900 Hz"),
    ],
)
def test_a_new_recording_that_does_not_fit(columns, rate, message):
    write_csv("new.csv", dict(zip(columns, NOISE[0], strict=False)), rate)
    with pytest.raises(Mismatch, match=message):
        incoming("new.csv", Layout(("x", "y"), ("g", "g"), 1000))


def test_how_new_channels_are_matched():
    named, numbered = (Layout(names, ("g", "g"), 1000) for names in (("x", "y"), ("ch1", "ch2")))
    write_csv("extra.csv", {"Y": np.ones(1024), "broken": np.r_[np.nan, NOISE[1, 0, 1:]], "X": NOISE[0, 0]})
    found = incoming("extra.csv", named)
    assert (found.channels, found.constant) == (("x", "y"), (False, True))
    np.testing.assert_allclose(found.load(), [centred(NOISE[0, 0]), np.zeros(1024)], atol=1e-6)

    savemat("two.mat", {"data": NOISE[0].T, "fs": 1000})
    savemat("three.mat", {"data": NOISE[:3, 0].T, "fs": 1000})
    np.testing.assert_allclose(incoming("two.mat", numbered).load(), centred(NOISE[0]), atol=1e-6)
    listed = incoming("three.mat", named, channels=["data.3", "data.1"])
    np.testing.assert_allclose(listed.load(), centred(NOISE[[2, 0], 0]), atol=1e-6)
    for file, layout in (("two.mat", named), ("three.mat", numbered)):
        with pytest.raises(Mismatch):
            incoming(file, layout)


def test_a_bare_file_takes_the_scale_that_the_dataset_needed(load):
    found = load(dataset({"unit": "g", "scale": 50}, {"unit": "g", "scale": 50}))
    bare = incoming("data/0.mat", found.layout, sample_rate_hz=1000)
    np.testing.assert_allclose(bare.load(), 50 * centred(NOISE[0]), atol=1e-4)
    stated = incoming("data/0.mat", found.layout, sample_rate_hz=1000, unit="g")
    np.testing.assert_allclose(stated.load(), centred(NOISE[0]), atol=1e-6)


def test_listing_new_recordings():
    layout, defaults = Layout(("x",), (None,), 1000), RecordingDefaults(rpm=1450)
    for name in ("in/a.csv", "in/pümp 2/may/b.csv"):
        write_csv(name, {"x": NOISE[0, 0]})
    Path("in/a.csv").write_text("Path,C:\\data\\a.csv\n" + Path("in/a.csv").read_text())
    for name in ("photo.jpg", "notes.txt", ".a.csv.part"):
        Path("in", name).write_text("Pump 2")
    inputs = list_inputs(Path("in"), defaults)
    entries = inputs.entries
    assert [entry.row["path"] for entry in entries] == ["a.csv", "notes.txt", "pümp 2/may/b.csv"]
    assert inputs.strays == ["photo.jpg"]
    with pytest.raises(NoWaveform):
        open_recording(entries[1], layout, None)
    assert incoming("in/a.csv", layout).length == 1024

    Path("list.csv").write_text("Path;Machine;Timestamp\nIN\\A.csv;P-1;3 May 2024\nlost.csv;P-1;\n")
    present, lost = list_inputs(Path("list.csv"), defaults).entries
    found = open_recording(present, layout, None)
    assert (found.label, found.rpm, found.columns["machine"], found.columns["timestamp"]) == (
        "",
        1450,
        "P-1",
        "3 May 2024",
    )
    with pytest.raises(BadRecording, match="line 3: there is no file"):
        open_recording(lost, layout, None)


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-03-01 14:30"], ["2024-03-01T16:30:00+02:00"], ["2024-03-01 16:30 UTC+2"], ["2024/03/01 2:30 PM"],
        ["1 March 2024, 14:30"], ["20240301_143000"], ["2024-03-01_14-30-00"], ["1709303400"], ["1709303400000"],
        ["45352.6041667"], ["01.03.2024 14:30", "25.03.2024"], ["3/1/24 14:30", "3/25/24"],
        ["2024-03-01 14:30", "25/03/2024"],
    ],
)  # fmt: skip
def test_timestamps_as_people_write_them(texts):
    found = parse_timestamps([*texts, ""])
    assert (found[0], found[-1]) == (datetime(2024, 3, 1, 14, 30), None)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/03/2024"], "day or the month first"),
        (["25/03/2024", "03/25/2024"], "two orders"),
        (["14:30"], "no full"),
        (["24-03-01"], "the year first"),
    ],
)
def test_timestamps_are_never_guessed(texts, message):
    with pytest.raises(PumpdiagError, match=message):
        parse_timestamps(texts)
