"""What the package assumes of nutpie, numba, PyTensor and ArviZ."""

import numba
import numpy as np
import pytest
from arviz_stats.base import array_stats
from pytest import approx
from scipy import stats

from bayes_models.builders.shared.plan import make_plan
from bayes_models.problem.preparation import prepare
from bayes_models.sampling import cache, elementary, sampler
from bayes_models.sampling.kernel import Kernel
from bayes_models.sampling.mixture import cover
from bayes_models.sampling.modes import find_modes
from bayes_models.sampling.nuts import run_nuts
from bayes_models.sampling.run import Settings
from bayes_models.sampling.transport import fit_transport
from bayes_models.testing import example_call

EFFORTS = [sampler._PLAIN, sampler._EXACT, *sampler._RETRIES, sampler._JUMPING[0]]


@pytest.mark.parametrize("effort", EFFORTS, ids=lambda effort: str(effort.options))
def test_every_setting_of_nutpie_is_unbiased(effort):
    """Long enough to show an error of 1% in the sd."""
    y = np.array([1.0, 2, 6])
    with np.errstate(all="ignore"):
        kernel = Kernel(make_plan(prepare("normal", {"y": y})))
        modes = find_modes(kernel)
        transport = fit_transport(
            kernel, cover(kernel, modes) if effort in sampler._JUMPING else modes
        )
    outputs, _ = run_nuts(
        transport, Settings(draws=50_000 // effort.thin), effort, 1, lambda _: None
    )
    draws = kernel.named(outputs)
    places = (
        stats.t.cdf(draws["mu"], 2, 3, stats.sem(y)),
        stats.invgamma.cdf(draws["sigma2"], 1, scale=7),
    )
    for scores in map(stats.norm.ppf, places):
        assert scores.mean() == approx(0, abs=4.5 * array_stats.mcse(scores))
        assert (scores**2).mean() == approx(1, abs=4.5 * array_stats.mcse(scores**2))


@pytest.mark.parametrize("model", ["logistic", "hierarchical_poisson"])
def test_products_and_digamma_can_be_cached(model):
    call = dict(example_call(model))
    plan = make_plan(prepare(model, call, data=call.pop("data"), priors=call.pop("priors")))
    Kernel(plan)
    assert cache.read(cache.key(f"{plan.problem.spec.builder_source}.build{plan.structure}"))


@pytest.mark.parametrize(
    ("ours", "theirs", "x"),
    [
        (elementary.exp, np.exp, [*np.linspace(-708, 709, 20_001), 1e-20, -np.inf, 800, np.nan]),
        (elementary.log1p, np.log1p, [*np.geomspace(1e-300, 1e300, 20_001), 0, np.inf, np.nan]),
        (elementary.log1p, np.log1p, [*np.linspace(-1, 3, 20_001), -2]),
    ],
)
def test_vectorised_functions_agree_with_numpy(ours, theirs, x):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            numba.vectorize(lambda v: ours(v))(np.array(x)), theirs(x), rtol=1e-15
        )


def test_psis_takes_negated_log_ratios():
    ratios = np.random.default_rng(0).normal(0, 0.3, 2000)
    smoothed, k_hat = array_stats.psislw(-ratios)
    assert np.corrcoef(smoothed, ratios)[0, 1] > 0.99
    assert k_hat < 0.5
