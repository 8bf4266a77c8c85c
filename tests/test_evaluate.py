from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from tests.helpers import SMALL_RIG, pumps, results, tones, write_dataset

QUICK = "zoo.models=[mahalanobis,lda]"


def test_groups_with_random_labels_score_at_chance_unless_windows_are_shuffled(run):
    rng = np.random.default_rng(0)
    signatures = rng.uniform(0.02, 0.48, (40, 6))
    labels = rng.permutation(["a", "b"] * 20)
    rows = [
        {"samples": tones(signature, 256 * 4, rng), "label": label, "group": group}
        for group, (signature, label) in enumerate(zip(signatures, labels, strict=True))
        for _ in range(2)
    ]
    data = *write_dataset(rows), "split.folds=5"
    honest, leaky = run("evaluate", *data), run("evaluate", *data, "split=shuffled", to="leaky")
    assert 0.3 < honest.metrics["diagnosis"]["balanced_accuracy"] < 0.65
    assert leaky.metrics["diagnosis"]["balanced_accuracy"] > 0.9
    assert honest.metrics["diagnosis"]["shuffled_windows"]["balanced_accuracy"] > 0.9
    assert "No classifier passes the gates in 5 of 5 folds" in honest.out
    assert "this leaks" in leaky.metrics["diagnosis"]["split"]


def test_a_fold_s_answers_do_not_depend_on_its_other_test_windows(run):
    rows = pumps()
    before = run("evaluate", *write_dataset(rows)).table("predictions.csv")
    rows[0]["samples"] = rows[0]["samples"] * 1000
    after = run("evaluate", *write_dataset(rows), to="after").table("predictions.csv")
    same_fold = before["path"] == "1.mat"  # of the same group
    pd.testing.assert_frame_equal(before[same_fold], after[same_fold])
    assert not before[~same_fold].equals(after[~same_fold])


def test_the_simulated_rig_end_to_end(run):
    done = run("evaluate", *SMALL_RIG, "batch_seconds=0.3")
    predictions, decisions = done.table("predictions.csv"), done.table("decisions.csv")
    assert list(predictions)[:7] == [
        "path",
        "start",
        "fold",
        "label",
        "predicted",
        "anomaly_score",
        "anomalous",
    ]
    assert list(decisions) == [
        "path", "start", "windows", "label", "scenario", "anomaly_rate", "status", "probability", "decision",
        "reason",
    ]  # fmt: skip
    assert len(predictions) == len(predictions.drop_duplicates(["path", "start"])) == 24 * 4
    assert decisions["windows"].tolist() == [3, 1] * (24 + 15)  # five faults of three runs are also hidden in turn
    assert (predictions["anomalous"] == (predictions["anomaly_score"] > 0)).all()
    assert "strong_blade_wear" not in set(predictions["predicted"])
    assert set(predictions.query("scenario == 'hidden_fault'")["label"]) == {"strong_blade_wear"}
    assert set(decisions.query("scenario == 'hidden_fault'")["label"]) == set(predictions["label"]) - {"normal"}
    known = predictions.query("scenario == 'known'")
    score = balanced_accuracy_score(known["label"], known["predicted"])
    assert done.metrics["diagnosis"]["balanced_accuracy"] == pytest.approx(score)
    assert done.metrics["data"]["simulated"] and done.metrics["diagnosis"]["split"] == "by group"
    assert all("simulated" in path.read_text() for path in (done.folder / "tables").iterdir())
    assert (done.folder / "figures/confusion_matrix.png").read_bytes().startswith(b"\x89PNG")
    assert "\x1b" not in done.out + done.err


def test_the_saved_config_repeats_the_run_on_any_number_of_cores(run):
    zoo = (
        "zoo.models=[isolation_forest,akpca,ms_cnn]",
        "models.ms_cnn.epochs=2",
        "models.isolation_forest.n_estimators=5",
    )
    first = run("evaluate", *write_dataset(pumps(groups=2), Path("data").absolute()), *zoo, "seed=3")
    again = run(
        "evaluate",
        "--config-dir",
        first.folder,
        "--config-name",
        "config",
        "jobs=2",
        "cache_dir=other",
        to="again",
    )
    assert "stored" not in again.err.splitlines()[1]
    assert results(first.folder) == results(again.folder)


def test_only_healthy_data_gives_detection_alone(run):
    done = run("evaluate", *write_dataset(pumps(["normal"], groups=5)))
    assert "diagnosis" not in done.metrics and "detection alone" in done.out
    assert done.metrics["detection"]["false_negative_rate"] is done.metrics["detection"]["balanced_accuracy"] is None
    assert done.metrics["detection"]["false_alarm_rate"] == pytest.approx(
        done.table("predictions.csv")["anomalous"].mean()
    )
    assert set(done.table("decisions.csv")["decision"]) <= {"monitor", "expert"}


def test_no_healthy_class_gives_diagnosis_alone(run):
    data = write_dataset(pumps(["good", "worn"]))
    done = run("evaluate", *data, QUICK)
    assert "detection" not in done.metrics and "diagnosis alone" in done.out
    assert done.metrics["diagnosis"]["balanced_accuracy"] == 1
    assert "detection" in run("evaluate", *data, QUICK, "dataset.healthy_label=Good", to="named").metrics


def test_a_class_that_split_by_takes_out_of_training_is_a_hidden_fault(run):
    rows = pumps(files=3) + pumps(["x", "y", "rare"], files=1, seed=1)[-3:]
    done = run("evaluate", *write_dataset(rows), QUICK, "split.by=rpm")
    assert set(done.table("predictions.csv").query("label == 'rare'")["scenario"]) == {"hidden_fault"}


def test_labels_stay_text(run):
    label = "=1+1 | <b>$x_^$ [red] 100%"
    done = run("evaluate", *write_dataset(pumps(["normal", label])), QUICK)
    assert label in done.out
    assert set(done.table("decisions.csv")["label"]) == {"normal", f"'{label}"}
    assert r"=1+1 \| \<b\>\$x\_^\$ \[red\] 100%" in (done.folder / "tables/decisions.md").read_text()
    assert r"\$x\_\textasciicircum{}\$ {[}red{]} 100\%" in (done.folder / "tables/decisions.tex").read_text()


def test_a_finished_run_is_never_overwritten_by_a_different_one(run):
    rows = pumps()
    data = write_dataset(rows)
    first = results(run("evaluate", *data, QUICK).folder)
    assert "0 job(s) to run" in run("evaluate", *data, QUICK, "jobs=2").err
    assert "other settings, data or software" in run("evaluate", *data, QUICK, "seed=1", status=2).err
    run("preselect", *data, QUICK, status=2)
    rows[0]["samples"][5] += 1
    assert results(run("evaluate", *write_dataset(rows), QUICK, status=2).folder) == first
    Path("mine").mkdir()
    Path("mine/config.yaml").write_text("precious")
    run("evaluate", *data, QUICK, to="mine", status=2)
    assert Path("mine/config.yaml").read_text() == "precious"


def test_any_estimator_joins_through_one_file_and_its_failure_spares_the_rest(run):
    Path("conf/models").mkdir(parents=True)
    Path("conf/models/knn.yaml").write_text("_target_: sklearn.neighbors.KNeighborsClassifier\nn_neighbors: 3\n")
    command = "preselect", "--config-dir", "conf", *write_dataset(pumps()), "zoo.add=knn"
    assert run(*command).metrics["classifiers"]["scores"]["knn"]["balanced_accuracy"] > 0.9
    failed = run(*command, "models.knn.n_neighbors=999", to="failed", status=1)
    assert "knn: ValueError" in failed.err and "Selected classifier: View LDA" in failed.out


def test_preselect_says_when_no_model_passes(run):
    rows = [row | {"label": "ab"[number // 2 % 2]} for number, row in enumerate(pumps(["x"], groups=8))]
    done = run("preselect", *write_dataset(rows))
    assert "No classifier passes the gates" in done.out
    assert done.metrics["classifiers"]["selected"] is None
