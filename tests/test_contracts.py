"""What the package assumes of nutpie, numba, PyTensor and ArviZ."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from pytest import approx
from scipy import stats

from bayes_models.problem.preparation import prepare
from bayes_models.sampling import strategies
from bayes_models.sampling.covering import cover
from bayes_models.sampling.diagnostics import mixing_of
from bayes_models.sampling.modes import find_modes
from bayes_models.sampling.nuts import run_nuts
from bayes_models.sampling.run import Settings
from bayes_models.sampling.transport import Transport
from bayes_models.targets.choice import target_of
from tests.helpers import run_python

EFFORTS = [
    strategies.LEAPFROG,
    strategies.EXACT_NORMAL,
    strategies.EXACT_SHORTER,
    *strategies.CAREFUL,
    strategies.JUMPING[0],
]


@pytest.mark.parametrize("effort", EFFORTS, ids=lambda effort: effort.description)
def test_every_setting_of_nutpie_is_unbiased(effort):
    """Long enough to show an error of 1% in the sd."""
    y = np.array([1.0, 2, 6])
    with np.errstate(all="ignore"):
        target = target_of(prepare("normal", {"y": y}))
        modes = find_modes(target)
        transport = Transport(
            target, cover(target, modes) if effort in strategies.JUMPING else modes
        )
    outputs, _ = run_nuts(transport, Settings(draws=50_000 // effort.thin), effort, 1)
    draws = target.parameters(outputs)
    places = (
        stats.t.cdf(draws["mu"], 2, 3, stats.sem(y)),
        stats.invgamma.cdf(draws["sigma2"], 1, scale=7),
    )
    for scores in map(stats.norm.ppf, places):
        assert scores.mean() == approx(0, abs=4.5 * array_stats.mcse(scores))
        assert (scores**2).mean() == approx(1, abs=4.5 * array_stats.mcse(scores**2))


def test_nutpie_still_imports_after_its_extension_was_loaded_alone():
    code = """
import sys
from bayes_models.sampling import nuts
alone = "nutpie" not in sys.modules
import nutpie
print(alone, nutpie._lib is nuts._lib)
"""
    assert run_python(code) == "True True"


def test_psis_takes_negated_log_ratios():
    ratios = np.random.default_rng(0).normal(0, 0.3, 2000)
    smoothed, k_hat = array_stats.psislw(-ratios)
    assert np.corrcoef(smoothed, ratios)[0, 1] > 0.99
    assert k_hat < 0.5


@pytest.mark.parametrize("shape", [(4, 1000), (2, 40), (3, 502)])
def test_our_shared_ranks_give_arviz_its_own_numbers(shape):
    rng = np.random.default_rng(0)
    walk = rng.normal(size=shape).cumsum(axis=1)
    for draws in (walk, rng.standard_cauchy(shape), walk.round()):
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
        right = [array_stats.ess(draws), tail, array_stats.rhat(draws)]
        assert mixing_of(draws)[0] == approx(np.array(right), rel=1e-9)
