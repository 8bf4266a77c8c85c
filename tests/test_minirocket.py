import sys

import numpy as np
import pytest

from pumpdiag.models.minirocket import MiniRocket
from tests.helpers import pumps, write_dataset


def test_without_aeon_the_error_names_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "aeon", None)
    assert 'pip install ".[minirocket]"' in run("evaluate", "zoo.add=minirocket", status=2).err


def test_it_answers_as_aeon_s_classifier_does():
    aeon = pytest.importorskip("aeon.classification.convolution_based")
    X, y = np.random.default_rng(0).standard_normal((60, 2, 64)), np.resize(["a", "b", "c"], 30)
    ours, theirs = (kind(168, random_state=0).fit(X[:30], y) for kind in (MiniRocket, aeon.MiniRocketClassifier))
    np.testing.assert_array_equal(ours.predict(X[30:]), theirs.predict(X[30:]))


def test_it_is_compared_but_not_saved(run):
    pytest.importorskip("aeon")
    done = run("evaluate", *write_dataset(pumps()), "zoo.models=minirocket", "models.minirocket.n_kernels=168")
    said = done.out + done.err
    assert "MiniRocket can be compared but cannot be saved" in " ".join(said.split())
    assert done.metrics["diagnosis"]["balanced_accuracy"] > 0.9
    assert not (done.folder / "model.pumpdiag").exists()
