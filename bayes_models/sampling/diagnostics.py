"""Judge a run by ArviZ's R-hat and effective sample sizes, and by the sampler's statistics.

R-hat and ESS are the rank-normalised ones of Vehtari et al. (2021), Bayesian Analysis 16. The
Bayesian fraction of missing information (BFMI) is that of Betancourt (2016), arXiv:1604.00695.
"""

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.sampling.run import Diagnostics

ENOUGH_ESS = 400
MIXING = ("ess_bulk", "ess_tail", "r_hat")
#: ArviZ takes a millisecond for each element: for many groups, longer than the sampling.
MOST_EXAMINED = 32
#: Beyond these, a problem makes a run untrustworthy. The last two are shares of the draws.
_WORST_R_HAT, _WORTHLESS, _MOST_DIVERGING = 1.05, 0.02, 0.02
#: ArviZ's own limit.
_LEAST_BFMI = 0.3
#: Trajectories are capped on purpose, so a share of them may reach the greatest tree depth.
_MOST_CUT_SHORT = 0.1


def mixing_of(draws: Array) -> Array:
    """`MIXING` for (chain, draw) or (chain, draw, level) draws, one row for each level.

    These are ArviZ's numbers. Its estimators are handed the draws' normal scores, since it would
    spend most of its time ranking the draws again for each.
    """
    half, rows = draws.shape[1] // 2, []
    with np.errstate(all="ignore"):
        for each in np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0):
            even = np.hstack([each[:, :half], each[:, -half:]], dtype=np.float64)
            lower, median, upper = np.quantile(even, [0.05, 0.5, 0.95])
            scores, folded = _normal_scores(even), _normal_scores(np.abs(even - median))
            series = np.array([scores, even <= lower, even <= upper])
            bulk, *tails = array_stats.ess(series, method="mean")
            # R-hat needs two chains, so the halves of a single one stand for them.
            both = np.array([scores, folded]).reshape(2, max(len(each), 2), -1)
            r_hats = array_stats.rhat(both, method="split")
            rows.append([bulk, min(tails), max(r_hats)] if np.isfinite(median) else [np.nan] * 3)
    return np.array(rows, np.float64)


def _normal_scores(values: Array) -> Array:
    """The normal quantile of each value's rank. Ties share their mean rank."""
    order = np.argsort(values, axis=None)
    ordered, scores = values.ravel()[order], np.empty(values.size)
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    counts = np.diff(starts, append=values.size)
    ranks = starts + (counts + 1) / 2
    scores[order] = np.repeat(ndtri((ranks - 3 / 8) / (values.size + 1 / 4)), counts)
    return scores.reshape(values.shape)


def examined(draws: Array) -> Array:
    """The positions of the elements to diagnose: all, or of a long vector the most suspect.

    Suspicion is by what takes one pass over the draws: how alike successive draws and their
    distances from the mean are, and how far the chains' means and spreads lie apart.
    """
    series = draws.reshape(*draws.shape[:2], -1)
    if series.shape[2] <= MOST_EXAMINED:
        return np.arange(series.shape[2])
    signs = []
    for start in range(0, series.shape[2], 256):
        values, found = series[..., start : start + 256], []
        for _ in ("the values", "their distances from the mean"):
            values = values - values.mean(axis=(0, 1))
            variance = np.einsum("cdk,cdk->k", values, values)
            found.append(np.einsum("cdk,cdk->k", values[:, 1:], values[:, :-1]) / variance)
            found.append(values.mean(axis=1).var(axis=0) / variance)
            values = np.abs(values)
        signs.append(found)
    worst_first = np.argsort(-np.nan_to_num(np.hstack(signs), nan=np.inf), axis=1)
    return np.unique(worst_first[:, : MOST_EXAMINED // len(worst_first)])


def diagnose(
    problem: Problem, draws: Values, statistics: Values
) -> tuple[Diagnostics, Values, bool]:
    """The diagnostics of the sampled parameters, the `mixing_of` those that were examined whole,
    and whether stronger settings could help.

    Any problem is reported. A grave one also makes the run untrustworthy, and one that a short run
    alone does not explain makes it improvable.
    """
    names, mixing, labels = problem.sampled, {}, []
    for name in names:
        chosen, all_labels = examined(draws[name]), problem.parameters[name].labels()
        mixing[name] = mixing_of(draws[name][..., chosen] if draws[name].ndim > 2 else draws[name])
        labels += [all_labels[i] for i in chosen]
    bulk, tail, r_hat = np.concatenate([mixing[name] for name in names]).T
    ess = np.nan_to_num(np.minimum(bulk, tail))
    r_hat = np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf)
    total, length = statistics["diverging"].size, statistics["diverging"].shape[1]
    divergences = int(statistics["diverging"].sum())
    stuck = [name for name in names if (np.ptp(draws[name], axis=1) == 0).any()]
    # Among many parameters, some pass 1.01 by chance alone.
    many = [len(mixing[name]) > 1 or len(names) > 30 for name in names]
    limit = np.repeat(np.where(many, 1.02, 1.01), [len(mixing[name]) for name in names])
    worst, least = int(np.argmax(r_hat - limit)), int(ess.argmin())

    problems = []
    if stuck:
        problems.append(f"A chain is stuck: {stuck[0]} never moves in it.")
    if r_hat[worst] > limit[worst]:
        problems.append(
            f"The chains disagree about {labels[worst]} (R-hat {r_hat[worst]:.3f}, above "
            f"{limit[worst]}). Ask for more draws; if that does not help, use narrower priors."
        )
    if ess[least] < ENOUGH_ESS:
        problems.append(
            f"The draws of {labels[least]} are worth only {ess[least]:.0f} independent ones, "
            f"fewer than {ENOUGH_ESS}, so its estimates are rough. Ask for more draws."
        )
    # A trajectory that is cut short is still a valid move, so it matters only if mixing is poor.
    if problems and (cut_short := statistics["reached_max_treedepth"].mean()) > _MOST_CUT_SHORT:
        problems.append(
            f"{cut_short:.0%} of the trajectories were cut short at the greatest tree depth, which "
            "slows the chains. Narrower priors or a simpler model allow longer steps."
        )
    if divergences:
        problems.append(
            f"{divergences:,} of {total:,} draws diverged, so a part of the posterior may be "
            "missed. Narrower priors or a simpler model usually cure this."
        )
    if low_bfmi := (bfmi := array_stats.bfmi(statistics["energy"]).min()) < _LEAST_BFMI:
        problems.append(
            f"A chain changes its energy too slowly (BFMI {bfmi:.2f}, below {_LEAST_BFMI}), so the "
            "posterior's tails may be missed. Narrower priors on the scales usually cure this."
        )
    # A short run has a high R-hat and a low ESS however well it mixes.
    slack = 10 * max(1 / length - 1 / 1000, 0)
    trustworthy = not (
        stuck
        or r_hat.max() > _WORST_R_HAT + 2 * slack
        or bulk.min() < min(_WORTHLESS * total, ENOUGH_ESS)
        or divergences > _MOST_DIVERGING * total
    )
    improvable = bool(
        stuck
        or divergences
        or low_bfmi
        or (r_hat > limit + slack).any()
        or ess.min() < min(ENOUGH_ESS, total / 10)
    )
    found = Diagnostics(problems, trustworthy, float(r_hat.max()), float(ess.min()), divergences)
    whole = {n: x for n, x in mixing.items() if len(x) == problem.parameters[n].size}
    return found, whole, improvable
