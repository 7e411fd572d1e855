"""How often default 95% intervals hold the truth: ``make coverage``.

Each run simulates a study, fits it with default arguments, and asks for an adjusted mean, a
difference, a ratio and an average slope. On large samples the difference's interval is set beside
that of statsmodels, by the delta method.
"""

import argparse
import warnings
import zlib

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.linalg import block_diag
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime

import bayes_models as bm
from benchmarks.populations import FAMILIES, Design

LARGE, PEER_RUNS = 1500, 10
_OWN = {"ordinal": {"categories": 5}, "categorical": {"categories": 3}}
_OWN["beta_binomial_regression"] = {"sized": True}
DESIGNS = [
    *(Design(model, 200, **_OWN.get(model, {})) for model in FAMILIES),
    # Aggregated rows and exposures
    Design("logistic", 5000, aggregated="n"),
    Design("logistic", 60, sized=True, effect=1.5),
    Design("poisson_regression", 3000, aggregated="frequency"),
    Design("poisson_regression", 1500, sized=True),
    Design("negative_binomial_regression", 1500, sized=True),
    Design("zero_inflated_poisson", 300, sized=True),
    Design("ordinal", 2000, aggregated="frequency", categories=4),
    # Groups
    Design("linear", 120, groups=6, slopes=True),
    Design("linear", 1500, groups=60, slopes=True),
    Design("logistic", 2000, groups=20, slopes=True, aggregated="n"),
    Design("poisson_regression", 200, groups=12, slopes=True, sized=True),
    Design("gamma_regression", 150, groups=10),
    Design("ordinal", 200, groups=12, categories=4, aggregated="frequency"),
    # Surveys
    Design("linear", 1500, weighted=True),
    Design("linear", 1500, clusters=50),
    Design("linear", 300, clusters=10, weighted=True),
    Design("logistic", 2000, weighted=True, clusters=60, strata=True),
    Design("logistic", 2000, weighted=True, aggregated="n"),
    Design("poisson_regression", 1500, weighted=True, clusters=40, sized=True),
    Design("ordinal", 400, weighted=True, clusters=30, categories=4),
    Design("hurdle_gamma", 500, weighted=True),
    Design("linear", 300, weighted=True, groups=12, slopes=True),
    Design("linear", 300, weighted=True, clusters=30, curved="s"),
    # Hurdles
    Design("hurdle_lognormal", 2000),
    Design("hurdle_poisson", 400, sized=True),
    Design("hurdle_negative_binomial", 400, sized=True),
    Design("hurdle_lognormal", 200, groups=10),
    # Many categories
    Design("ordinal", 100, categories=100, effect=1.5),
    Design("ordinal", 200, categories=20),
    Design("categorical", 1500, categories=6, aggregated="frequency"),
    # Few studies
    *(Design("linear", count, studies=True) for count in (2, 3, 5, 10)),
    # Censoring
    Design("weibull_regression", 150, censored=True),
    Design("lognormal_regression", 150, censored=True),
    Design("exponential_regression", 100, censored=True),
    Design("weibull_regression", 200, censored=True, groups=10),
    Design("weibull_regression", 400, censored=True, weighted=True),
    Design("poisson_regression", 200, curved="s"),
    Design("linear", 100, curved="gp"),
]


def one_run(design, run):
    """Whether each interval holds its truth, and the difference's width over the peer's."""
    rng = np.random.default_rng([zlib.crc32(str(design).encode()), run])
    table, call, people = design.draw(rng)
    fit = bm.fit(design.model, data=table, seed=run, **call)
    if design.studies:
        return {"mean": _holds(fit.average_predictions(), design.effect)}, np.nan
    labels, asked = sorted(set(table["y"])), design.quantity
    a, b = (design.truth(people.assign(arm=arm), labels) for arm in "AB")
    down, up = (design.truth(people.assign(x=people["x"] + h), labels) for h in (-1e-4, 1e-4))
    # With unordered categories, the last rows are those of the last category.
    contrast = fit.contrast("B", "A", **asked).iloc[-3:]
    held = {
        "mean": _holds(fit.average_predictions(at={"arm": "A"}, **asked), a),
        "difference": _holds(contrast[:1], b - a),
        "ratio": _holds(contrast[1:2], b / a),
        "slope": _holds(fit.average_effects("x", **asked), (up - down) / 2e-4),
    }
    width = contrast["upper"].iloc[0] - contrast["lower"].iloc[0]
    has_peer = design.rows >= LARGE and run < PEER_RUNS
    return held, width / (2 * 1.96 * _peers_error(design, people)) if has_peer else np.nan


def _holds(table, truth):
    return bool(table["lower"].iloc[-1] <= truth <= table["upper"].iloc[-1])


def _peers_error(design, people):
    """The standard error of the difference, from the rows one by one; nan without a peer."""
    y, size = people["y"].to_numpy(), people["size"].to_numpy()
    x = np.column_stack([np.ones(len(y)), people["arm"] == "B", people["x"]])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if design.groups:
            if design.model != "linear":
                return np.nan
            return sm.MixedLM(y, x, people["g"], x[:, :2]).fit().bse_fe[1]
        estimates, covariance, predict = _peer(design, people, x, y, size)

    def difference(parameters):
        each = (predict(parameters, x * [1, 0, 1] + [0, arm, 0]) for arm in (0, 1))
        return np.diff([np.average(value, weights=people["people"]) for value in each])

    gradient = approx_fprime(estimates, difference, centered=True).ravel()
    return np.sqrt(gradient @ covariance @ gradient)


def _peer(design, people, x, y, size):
    """Its estimates, their covariance, and the quantity from those and a design matrix."""
    if design.model == "ordinal":
        model = OrderedModel(y, x[:, 1:], distr="logit")
        found, scores = model.fit(method="bfgs", disp=False), np.arange(design.categories)
        return found.params, found.cov_params(), lambda p, x: model.predict(p, x[:, 1:]) @ scores
    if design.model == "categorical":
        model = sm.MNLogit(y, x)
        found = model.fit(disp=False)
        return (
            found.params.ravel("F"),
            found.cov_params(),
            lambda p, x: model.predict(p.reshape(3, -1, order="F"), x)[:, -1],
        )
    if design.model == "hurdle_lognormal":
        any_at_all, amounts = (
            sm.Logit(1 * (y > 0), x).fit(disp=False),
            sm.OLS(np.log(y[y > 0]), x[y > 0]).fit(),
        )
        blocks = (
            any_at_all.cov_params(),
            amounts.cov_params(),
            2 * amounts.scale**2 / amounts.df_resid,
        )
        return (
            np.hstack([any_at_all.params, amounts.params, amounts.scale]),
            block_diag(*blocks),
            lambda p, x: expit(x @ p[:3]) * np.exp(x @ p[3:6] + p[6] / 2),
        )
    if design.model == "negative_binomial_regression":
        found = sm.NegativeBinomial(y, x, exposure=size).fit(disp=False)
        return found.params, found.cov_params(), lambda p, x: np.exp(x @ p[:3])
    family = {"linear": sm.families.Gaussian, "logistic": sm.families.Binomial}.get(
        design.model, sm.families.Poisson
    )()
    robust = {"cov_type": "HC1"} if design.weighted else {}
    if design.clusters:
        robust = {"cov_type": "cluster", "cov_kwds": {"groups": people["g"]}}
    weights = (people["people"] / people["w"].mean()).to_numpy()
    found = sm.GLM(y / size, x, family, var_weights=weights).fit(**robust)
    return found.params, found.cov_params(), lambda p, x: family.fitted(x @ p)


def study(design, runs):
    """The share of intervals that hold, by finding and in all. A refused fit holds none."""
    held, widths, refused = [], [], 0
    for run in range(runs):
        try:
            found, width = one_run(design, run)
        except bm.BayesModelsError:
            refused += 1
            continue
        held.append(found)
        widths += [width] * bool(np.isfinite(width))
    shares = pd.DataFrame(held).sum() / runs
    width = np.mean(widths) if widths else np.nan
    return {**shares, "all": shares.mean(), "width": width, "refused": refused}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", default="", help="the designs whose description has this text")
    parser.add_argument("--part", default="1/1", help="as 1/2 and 2/2, for two processes")
    arguments = parser.parse_args()
    part, parts = map(int, arguments.part.split("/"))
    table = {}
    for design in [each for each in DESIGNS if arguments.only in str(each)][part - 1 :: parts]:
        table[str(design)] = found = study(design, arguments.runs)
        print(f"{design}: " + ", ".join(f"{n} {x:.3g}" for n, x in found.items()), flush=True)
    found = pd.DataFrame(table).T
    print(
        f"{len(found)} designs: {found['all'].mean():.1%} overall, {found['all'].min():.1%} at "
        f"least; at most {found['width'].max():.2f} times the peer's width"
    )


if __name__ == "__main__":
    main()
