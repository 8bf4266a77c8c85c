"""These need PUMPDIAG_DATA: a folder with vbl/, adi/ and cwru/, each with its manifest, and formats/."""

import numpy as np
import pytest
from scipy.io import loadmat

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings.csv_reader import read_csv
from pumpdiag.recordings.mat_reader import read_mat


def test_the_real_pumps(run, real_data):
    done = run("evaluate", "dataset=files", f"dataset.path={real_data}/vbl/manifest.csv", "dataset.window=2500")
    assert done.metrics["diagnosis"]["balanced_accuracy"] >= 0.99
    assert done.metrics["diagnosis"]["split"] == "by group"


@pytest.mark.parametrize(
    ("name", "column", "shared", "chance"), [("adi", "rpm", 26, 1 / 13), ("cwru", "fault_size_mil", 0, 1 / 3)]
)
def test_the_real_rigs(run, real_data, name, column, shared, chance):
    done = run("evaluate", "dataset=files", f"dataset.path={real_data}/{name}/manifest.csv", f"split.by={column}")
    assert done.metrics["split"]["shared_groups"] == shared
    assert done.metrics["diagnosis"]["balanced_accuracy"] > chance


def test_real_csv_files_equal_numpy_s_reading(real_data):
    for pattern, separator, skipped, channels, rate in (
        ("vbl/normal/*.csv", ",", 0, 3, 20_000),
        ("adi/0600*.csv", ";", 0, 3, 20_000),
        ("formats/csv/*.csv", ",", 1, 4, 25_000),
    ):
        path = min(real_data.glob(pattern))
        found = read_csv(path, None)
        expected = np.loadtxt(path, delimiter=separator, skiprows=skipped, usecols=range(1, channels + 1))
        np.testing.assert_allclose(found.samples, expected.T, rtol=1e-12)
        assert (found.sample_rate_hz, found.notes) == (pytest.approx(rate, rel=1e-3), [])


def test_real_mat_files(real_data):
    misnamed = real_data / "cwru/oddities/174.mat"
    found = read_mat(misnamed, None)
    assert found.channels == ["X173_DE_time", "X173_FE_time"]
    np.testing.assert_array_equal(found.samples[0], loadmat(misnamed)["X173_DE_time"][:, 0])
    with pytest.raises(PumpdiagError, match="Did you mean 'X173_DE_time'"):
        read_mat(misnamed, ["X174_DE_time"])
