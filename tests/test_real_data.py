"""These need PUMPDIAG_DATA: a folder with vbl/, adi/ and cwru/, each with its manifest, and formats/.

One configuration serves all: only the manifest, the window and `split.by` change.
"""

import pytest


@pytest.fixture
def evaluate(run, real_data):
    def metrics(name, window, *overrides):
        data = "dataset=files", f"dataset.path={real_data / name}/manifest.csv", f"dataset.window={window}"
        # These two only add comparisons to the report, and choose nothing.
        return run("evaluate", *data, "checks.rivals=false", "checks.shuffled=false", *overrides).metrics

    return metrics


def test_the_real_pumps(evaluate):
    metrics = evaluate("vbl", 2500)
    assert metrics["diagnosis"]["balanced_accuracy"] >= 0.99 and metrics["diagnosis"]["split"] == "by group"
    assert metrics["detection"]["false_alarm_rate"] <= 0.05 and metrics["detection"]["false_negative_rate"] <= 0.02
    healthy, known, hidden = (metrics["decisions"][kind] for kind in ("healthy", "known_fault", "hidden_fault"))
    assert (healthy["batches"], known["batches"], hidden["batches"]) == (12, 29, 29)
    assert healthy["monitor"] >= 11 and healthy["act"] == 0
    assert hidden["act"] <= 1 and hidden["monitor"] == 0
    assert known["act"] - known["act_on_wrong_fault"] >= 23


@pytest.mark.parametrize(
    ("name", "window", "column", "shared", "least"),
    [("adi", 10000, "rpm", 26, 0.80), ("adi", 10000, "load", 0, 0.60), ("cwru", 6000, "fault_size_mil", 0, 0.78)],
)
def test_the_real_rigs(evaluate, name, window, column, shared, least):
    metrics = evaluate(name, window, f"split.by={column}")
    assert metrics["split"]["shared_groups"] == shared
    assert metrics["diagnosis"]["balanced_accuracy"] >= least
