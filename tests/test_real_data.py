"""These need PUMPDIAG_DATA: a folder with vbl/, adi/ and cwru/, each with its manifest, and formats/."""

import pytest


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
