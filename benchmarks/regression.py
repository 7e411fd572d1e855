"""Warm efficiency of the whole call, on correlated and badly scaled predictors."""

import tempfile

import numpy as np
import pandas as pd

import bayes_models as bm
from benchmarks.peers import FAMILIES
from benchmarks.timing import efficiency, show_efficiency


def simulated(model, rows, columns, groups=0, seed=0):
    """A formula and its data. Predictors correlate at 0.5, and their scales span four decades.

    The scales stop at 1, since with predictors near 100 Bambi did not converge.
    """
    rng = np.random.default_rng(seed)
    z = (rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))) / 2**0.5
    eta = 0.3 + z @ rng.normal(0, 0.5 / columns**0.5, columns)
    data = pd.DataFrame((z + 1) * np.logspace(-4, 0, columns), copy=False).add_prefix("x")
    formula = "y ~ " + " + ".join(data) + " + (1 | g)" * bool(groups)
    if groups:
        data["g"] = rng.integers(groups, size=rows)
        eta += rng.normal(0, 0.7, groups)[data["g"]]
    draw = {
        "logistic": lambda: rng.binomial(1, 1 / (1 + np.exp(-eta))),
        "poisson_regression": lambda: rng.poisson(np.exp(eta)),
        "linear": lambda: rng.normal(eta),
    }
    data["y"] = draw[model]()
    return formula, data


def ours(model, formula, data, draws, seed):
    return bm.fit(model, formula=formula, data=data, draws=draws, seed=seed).idata


def bambi(model, formula, data, draws, seed):
    import bambi as bmb

    short = {"tune": 1} if draws < 1000 else {}
    made = bmb.Model(formula, data, family=FAMILIES[model])
    return made.fit(
        draws, chains=4, inference_method="nutpie", random_seed=seed, progressbar=False, **short
    )


def numpyro(model, formula, data, draws, seed):
    """Standardised predictors, a dense mass matrix, float32, parallel chains, 500 warm-up steps."""
    import arviz
    import jax
    from numpyro import distributions, infer, sample

    def write(x, y):
        eta = sample("a", distributions.Normal(0, 2.5)) + x @ sample(
            "b", distributions.Normal(0, 2.5).expand(x.shape[1:])
        )
        outcome = (
            distributions.Bernoulli(logits=eta)
            if model == "logistic"
            else distributions.Poisson(jax.numpy.exp(eta))
        )
        sample("y", outcome, obs=y)

    x = data.drop(columns="y")
    run = infer.MCMC(
        infer.NUTS(write, dense_mass=True),
        num_warmup=500,
        num_samples=1000,
        num_chains=4,
        progress_bar=False,
    )
    run.run(jax.random.PRNGKey(seed), ((x - x.mean()) / x.std()).to_numpy(), data["y"].to_numpy())
    return arviz.from_dict(
        {"posterior": {k: np.asarray(v) for k, v in run.get_samples(True).items()}}
    )


def rate(fit, model, formula, data):
    """After a first call on the same data, which warms the disk caches."""
    fit(model, formula, data, 100 if fit is ours else 4, 0)
    return efficiency(lambda seed: fit(model, formula, data, 1000, seed))


CASES = [
    ("logistic", (3_000, 5), (bambi, numpyro)),
    ("poisson_regression", (3_000, 5), (bambi, numpyro)),
    ("logistic", (10_000, 20), (bambi, numpyro)),
    ("linear", (20_000, 20), (bambi,)),
    ("logistic", (5_000, 3, 200), (bambi,)),
    ("logistic", (3_000, 3, 1_000), (bambi,)),
]


def main(cases=CASES):
    import jax

    jax.config.update("jax_num_cpu_devices", 4)
    with tempfile.TemporaryDirectory() as folder:
        jax.config.update("jax_compilation_cache_dir", folder)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        for model, shape, peers in cases:
            formula, data = simulated(model, *shape)
            mine = rate(ours, model, formula, data)
            for peer in peers:
                theirs = rate(peer, model, formula, data)
                show_efficiency(f"{model} {shape} vs {peer.__name__}", mine, theirs)
