import tracemalloc

import numpy as np
import pytest

from benchmarks.plain_features import plain_vmd, without_nyquist
from pumpdiag.dsp import vmd
from tests.helpers import tones

FIVE = (0.02, 0.11, 0.21, 0.31, 0.42)


def unit(signal):
    return signal / np.sqrt(np.mean(signal**2))


@pytest.mark.parametrize(("samples", "count"), [(64, 12), (256, 12), (1250, 12), (12_000, 1)])
def test_matches_vmdpy(samples, count):
    rng, compared = np.random.default_rng(samples), 0
    for _ in range(count):
        signal = unit(tones(rng.uniform(0.005, 0.45, rng.integers(3, 8)), samples, rng, rng.uniform(0.02, 1)))
        modes, frequencies, converged = plain_vmd(signal)
        if converged:
            found, compared = vmd(signal), compared + 1
            assert found.converged
            assert np.abs(without_nyquist(found.modes - modes)).max() < 1e-4
            np.testing.assert_allclose(found.center_frequencies, frequencies, atol=1e-5)
    assert compared > count // 3


def test_dual_ascent_matches_vmdpy():
    signal = unit(tones(FIVE, 200, np.random.default_rng(0), 0.01))
    modes, _, _ = plain_vmd(signal, tau=0.5)
    assert np.abs(without_nyquist(vmd(signal, tau=0.5).modes - modes)).max() < 1e-3


@pytest.mark.parametrize("samples", [999, 1000, 1009])
def test_any_length_is_kept_and_the_tones_are_found(samples):
    parts = np.array([np.cos(2 * np.pi * f * np.arange(samples)) for f in FIVE])
    found = vmd(parts.sum(axis=0))
    assert found.modes.shape == (5, samples)
    np.testing.assert_allclose(found.center_frequencies, FIVE, atol=1e-3)
    np.testing.assert_allclose(found.modes[:, 100:-100], parts[:, 100:-100], atol=0.02)


@pytest.mark.parametrize("factor", [1e-200, 1e-6, -1, 1e200])
def test_modes_scale_with_the_unit_and_nothing_else_changes(factor):
    signal = tones(FIVE, 1250, np.random.default_rng(1))
    base, scaled = vmd(signal), vmd(signal * factor)
    np.testing.assert_allclose(scaled.modes / factor, base.modes, atol=1e-6)
    np.testing.assert_allclose(scaled.center_frequencies, base.center_frequencies, atol=1e-8)


def test_memory_does_not_depend_on_the_iterations():
    signal = np.random.default_rng(2).standard_normal(200_000)
    vmd(signal[:20_000], tol=0)  # compiles
    tracemalloc.start()
    found = vmd(signal, tol=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert not found.converged
    assert peak < 40 * signal.nbytes  # 500 stored iterations would take 10,000 times the signal


def test_nan_is_an_error_that_says_where():
    signals = np.ones((2, 3, 50))
    signals[1, 2, 17] = np.nan
    with pytest.raises(ValueError, match=r"Sample 17 of signal \[1, 2\]"):
        vmd(signals)


def test_silent_and_constant_signals():
    found = vmd(np.array([np.zeros(101), np.full(101, 3.0)]))
    assert not found.modes[0].any()
    np.testing.assert_allclose(found.modes[1].sum(axis=0), 3, rtol=1e-6)
    assert np.isfinite(found.center_frequencies).all()


def test_a_batch_equals_its_signals_on_any_number_of_threads():
    signals = np.random.default_rng(3).standard_normal((20, 4, 1250))
    one, two = vmd(signals, modes=3, jobs=1), vmd(signals, modes=3, jobs=2)
    assert one.modes.shape == (20, 4, 3, 1250)
    assert (np.diff(one.center_frequencies) >= 0).all()
    np.testing.assert_array_equal(one.modes, two.modes)
    np.testing.assert_allclose(one.modes[19, 3], vmd(signals[19, 3], modes=3).modes, atol=1e-5)


@pytest.mark.parametrize("wrong", [{"modes": 0}, {"modes": 2.5}, {"alpha": 0}, {"tau": -1}, {"tol": -1}])
def test_impossible_settings(wrong):
    with pytest.raises(ValueError, match="vmd needs"):
        vmd(np.ones(10), **wrong)
