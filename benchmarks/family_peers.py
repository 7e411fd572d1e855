"""The further families and terms in Bambi or, where it has none, in PyMC. Both use nutpie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline

from benchmarks import peers
from benchmarks.timing import sample

FAMILIES = {
    **peers.FAMILIES,
    "ordinal": "cumulative",
    "zero_inflated_negative_binomial": "zero_inflated_negativebinomial",
    "hurdle_negative_binomial": "hurdle_negativebinomial",
}


@dataclass(frozen=True)
class Bambi:
    """Our call in Bambi's words, with its default priors."""

    #: If it is not ours.
    formula: str | None = None
    name = "Bambi"

    def __call__(self, case, data, seed, draws, **settings):
        import bambi

        formulas = np.atleast_1d(self.formula or case.formula).tolist()
        outcome, _, terms = (part.strip() for part in formulas[0].partition("~"))
        inputs, link = case.inputs, case.inputs.get("link")
        if case.model == "ordinal":
            data = data.assign(**{outcome: pd.Categorical(data[outcome], ordered=True)})
        if "frequency" in inputs:
            # Its weighted() takes only a numeric outcome.
            data = data.loc[data.index.repeat(data[inputs["frequency"]])].reset_index(drop=True)
        if "event" in inputs:
            data = data.assign(censoring=np.where(data[inputs["event"]], "none", "right"))
            outcome = f"censored({outcome}, censoring)"
        if "n" in inputs:
            outcome = f"p({outcome}, {inputs['n']})"
        if case.model == "gamma_regression":
            link = "log"
        others = [each.replace("zero ~", "psi ~") for each in formulas[1:]]
        model = bambi.Model(
            bambi.Formula(f"{outcome} ~ {terms}", *others),
            data,
            family=FAMILIES.get(case.model, case.model.removesuffix("_regression")),
            link=link,
            extra_namespace={"log": np.log},
        )
        settings |= {"inference_method": "nutpie", "random_seed": seed, "progressbar": False}
        return model.fit(draws, chains=4, **settings)


@dataclass(frozen=True)
class ByHand:
    """``write(data)`` is called inside a ``pm.Model``."""

    write: Callable[[pd.DataFrame], None]
    name = "PyMC"

    def __call__(self, case, data, seed, draws, **settings):
        import pymc as pm

        with pm.Model() as model:
            self.write(data)
        return sample(model, seed, draws, **settings)


def _standardised(column):
    return ((column - column.mean()) / column.std()).to_numpy()


def meta_regression(data, y, x, se):
    """With each study's own effect integrated out."""
    import pymc as pm

    mean = pm.Normal("intercept", 0, 2.5) + pm.Normal("slope", 0, 2.5) * _standardised(data[x])
    spread = pm.math.sqrt(pm.HalfNormal("sigma", 1) ** 2 + data[se].to_numpy() ** 2)
    pm.Normal("y", mean, spread, observed=data[y].to_numpy())


def _penalised_columns(x, k, period):
    """Cubic B-splines, rotated so that a penalty on second differences is a ridge.

    Eilers and Marx (1996), Statistical Science 11; Wood (2017), Generalized Additive Models, 5.4.
    """
    if period:
        basis = BSpline.design_matrix(x % period / period * k, np.arange(-3.0, k + 4), 3).toarray()
        basis = basis @ np.eye(k)[np.arange(k + 3) % k]
        differences = np.roll(np.eye(k), 1, 0) - 2 * np.eye(k) + np.roll(np.eye(k), -1, 0)
    else:
        places = (x - x.min()) / np.ptp(x) * (k - 3)
        basis = BSpline.design_matrix(places, np.arange(-3.0, k + 1), 3).toarray()
        differences = np.diff(np.eye(k), 2, axis=0)
    penalties, axes = np.linalg.eigh(differences.T @ differences)
    columns = basis @ axes[:, penalties > 1e-9] / np.sqrt(penalties[penalties > 1e-9])
    columns -= columns.mean(axis=0)
    return columns / np.sqrt(np.square(columns).sum(axis=1).mean())


def smooths(data, y, x, k=10, k_of_sigma=None, period=None, trend=None):
    """A normal outcome about a straight line and a non-centred smooth, as brms writes it."""
    import pymc as pm

    def predictor(name, size):
        columns = _penalised_columns(data[x].to_numpy(float), size, period)
        line = pm.Normal(f"{name}_line", 0, 2.5, shape=2)
        weights = pm.HalfStudentT(f"{name}_sd", 4, 2.5) * pm.Normal(name, shape=columns.shape[1])
        return line[0] + line[1] * _standardised(data[trend or x]) + columns @ weights

    sigma = pm.math.exp(predictor("sigma", k_of_sigma)) if k_of_sigma else pm.HalfNormal("sigma")
    pm.Normal("y", predictor("mean", k), sigma, observed=_standardised(data[y]))


def gaussian_process(data, y, x, counts=False):
    """PyMC's HSGP, linearised so that no value is stored for each row.

    The hsgp() of Bambi 0.21 passes it an argument that PyMC 6.5 no longer takes.
    """
    import pymc as pm

    kernel = pm.HalfNormal("sd") ** 2 * pm.gp.cov.Matern52(1, pm.InverseGamma("length", 3, 2))
    process = pm.gp.HSGP(m=[20], c=1.5, cov_func=kernel)
    basis, sds = process.prior_linearized(_standardised(data[x])[:, None])
    mean = pm.Normal("intercept", 0, 2.5) + basis.eval() @ (sds * pm.Normal("weights", shape=20))
    if counts:
        pm.Poisson("y", data[y].mean() * pm.math.exp(mean), observed=data[y].to_numpy())
    else:
        pm.Normal("y", mean, pm.HalfNormal("sigma"), observed=_standardised(data[y]))
