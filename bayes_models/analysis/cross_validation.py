"""How well a model predicts rows that it has not seen: LOO and K-fold, as ArviZ's results.

See Vehtari, Gelman and Gabry 2017, Statistics and Computing 27.
"""

import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO, ELPDDataLOOKFold

from bayes_models.analysis import psis
from bayes_models.analysis.log_likelihoods import Observations, distinct_rows, for_row_blocks
from bayes_models.analysis.populations import subgroup_columns
from bayes_models.analysis.refits import RunAll, held_out, predictive_densities
from bayes_models.analysis.row_values import in_row_order, places_by_group
from bayes_models.analysis.transformed import log_jacobians, required_transform
from bayes_models.errors import DataError
from bayes_models.inputs.merging import alike
from bayes_models.inputs.rows import BY, CLUSTER, Array
from bayes_models.inputs.settings import choice, whole
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.problem.problem import require_rows
from bayes_models.reference.density import count_of
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior
from bayes_models.sampling.run import Settings

#: Up to this many draws times rows, LOO keeps their log likelihoods and weights for ArviZ.
_MOST_KEPT = 20_000_000
#: The efficiency of the draws is taken from at most this many of the parameters' elements.
_MOST_ELEMENTS = 1000
#: Beyond this many refits, K-fold is the better use of the time.
_MOST_REFITS = 200
#: The draws from each chain of a fold's refit, if its rows' groups are still in the data.
_FOLD_DRAWS = 250


@dataclass(kw_only=True, repr=False)
class Loo(ELPDDataLOO):
    """ArviZ's result, with a few sentences below it."""

    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join([super().__str__().rstrip(), *self.notes])


@dataclass(kw_only=True, repr=False)
class KFold(ELPDDataLOOKFold):
    """ArviZ's result, with each observation's fold and a few sentences."""

    folds: Array
    #: Where whole groups are left out, each observation's. They are the units of ``se``.
    units: Array | None = None
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join([super().__str__().rstrip(), *self.notes])


def loo(fit: SampledPosterior) -> Loo:
    """See `Fit.loo`."""
    problem, rows = fit.problem, fit.problem.rows
    observations = _observations(problem, "LOO")
    shape = fit.draw_shape
    size, efficiency = shape[0] * shape[1], _efficiency(fit)
    keep = not rows.weighted and size * rows.count <= _MOST_KEPT
    each_part = [
        _smoothed_rows(part, fit.flat(i), observations.weights[places], efficiency, keep)
        for i, ((_, part, _), places) in enumerate(
            zip(fit.parts, places_by_group(rows), strict=True)
        )
    ]
    elpd, in_sample, pareto_k, *kept = (in_row_order(rows, x) for x in zip(*each_part, strict=True))
    at = observations.rows
    result = Loo(
        **_totals(elpd[at], in_sample[at], at, size),
        p_loo_i=_by_row(in_sample[at] - elpd[at], at, "p_loo_i"),
        pareto_k=_by_row(pareto_k[at], at, "pareto_k"),
        good_k=psis.good_k(size),
        warning=bool((pareto_k[at] > psis.good_k(size)).any()),
        notes=_weight_notes(problem, observations),
    )
    if keep:
        log_likelihood, log_weights = (
            trees.row_dataset(problem, each.T.reshape(*shape, -1)) for each in kept
        )
        if "log_likelihood" not in fit.idata.children:
            fit.idata["log_likelihood"] = log_likelihood
        result.log_weights = log_weights[problem.spec.outcome].transpose(trees.ROW, ...)
    return result


def _smoothed_rows(
    problem: Problem, values: Values, weights: Array, efficiency: float, keep: bool
) -> list[Array]:
    """Each row's elpd, its log predictive density in the fit and its Pareto k; and if they are to
    be kept, its log likelihoods and log weights. Rows that are alike are worked out once.
    """
    first, sets = distinct_rows(problem, weights)
    elpd, in_sample, pareto_k = np.empty((3, len(first)))
    kept = np.empty((2 * keep, len(first), count_of(values)))

    def use(some: slice, block: Array) -> None:
        own = weights[first[some], None]
        block = block if (own == 1).all() else block * own
        found = psis.smoothed(block, efficiency)
        elpd[some], pareto_k[some] = found.elpd, found.pareto_k
        in_sample[some] = psis.log_mean_exp(block)
        if keep:
            kept[0, some], kept[1, some] = block, found.log_weights

    for_row_blocks(problem, values, first, use)
    results = [elpd, in_sample, pareto_k, *kept]
    return results if len(first) == len(sets) else [each[sets] for each in results]


def with_advice(result: Loo) -> Loo:
    """Warn of unreliable rows, as ArviZ does, and name the cure."""
    if not result.warning:
        return result
    bad = len(np.unique(result.pareto_k[trees.ROW][result.pareto_k > result.good_k]))
    advice = (
        f"LOO is unreliable for {bad:,} row{'s' * (bad > 1)} with a Pareto k above "
        f"{result.good_k:.2f}. refit=True fits the model again without each; or use kfold."
    )
    warnings.warn(advice, skip_file_prefixes=(str(Path(__file__).parents[1]),))
    return replace(result, notes=[*result.notes, advice])


def refitted(fit: SampledPosterior, result: Loo, run_all: RunAll) -> Loo:
    """With exact values for the rows whose Pareto k is too high.

    Their k is then 0, as in brms, and their log weights are missing, as in ArviZ's ``reloo``.
    """
    observations = Observations.of(fit.problem.rows)
    is_bad = result.pareto_k > result.good_k
    bad = np.flatnonzero(is_bad)
    _, first, same = np.unique(observations.rows[bad], return_index=True, return_inverse=True)
    if not len(first):
        return result
    if len(first) > _MOST_REFITS:
        raise DataError(
            f"{len(first):,} rows have a high Pareto k; the limit on refits is {_MOST_REFITS}. "
            "Use kfold."
        )
    chains, draws = fit.draw_shape
    folds = list(bad[first, None])
    scores, notes = held_out(fit, observations, folds, Settings(draws, None, chains), run_all)
    elpd, in_sample = result.elpd_i.to_numpy().copy(), (result.elpd_i + result.p_loo_i).to_numpy()
    elpd[bad] = np.concatenate(scores)[same]
    weights = result.log_weights
    count = f"{len(first):,} row{'s' * (len(first) > 1)}"
    return replace(
        result,
        **_totals(elpd, in_sample, observations.rows, result.n_samples),
        p_loo_i=_by_row(in_sample - elpd, observations.rows, "p_loo_i"),
        pareto_k=result.pareto_k.where(~is_bad, 0.0),
        log_weights=None if weights is None else weights.where(~is_bad),
        warning=False,
        notes=[*result.notes, f"{count} with a high Pareto k: exact, by refitting.", *notes],
    )


def kfold(fit: SampledPosterior, k: int, by: object, seed: int, run_all: RunAll) -> KFold:
    """See `Fit.kfold`."""
    problem = fit.problem
    observations = _observations(problem, "K-fold validation")
    rng = np.random.default_rng(whole("seed", seed, 0, 2**128))
    folds, units, words = _folds(problem, observations, whole("k", k, 2, 10_000), by, rng)
    members = [np.flatnonzero(folds == i) for i in range(folds.max() + 1)]
    chains, draws = fit.draw_shape
    # A new group's density is a mean over its population too, which takes more draws.
    fewer = units is None and problem.rows.count >= 1000
    settings = Settings(min(draws, _FOLD_DRAWS) if fewer else draws, None, chains)
    scores, notes = held_out(fit, observations, members, settings, run_all)
    elpd, in_sample = np.empty(len(folds)), np.empty(problem.rows.count)
    elpd[np.concatenate(members)] = np.concatenate(scores)
    for i, places in enumerate(places_by_group(problem.rows)):
        part, weights = fit.parts[i][1], observations.weights[places]
        first, sets = distinct_rows(part, weights)
        values = {name: each[:: draws // settings.draws] for name, each in fit.flat(i).items()}
        in_sample[places] = predictive_densities(part, values, first, weights[first])[sets]
    at = observations.rows
    return KFold(
        **_totals(elpd, in_sample[at], at, chains * settings.draws, units),
        units=units,
        p_kfold_i=_by_row(in_sample[at] - elpd, at, "p_kfold_i"),
        n_folds=len(members),
        folds=folds,
        good_k=None,  # type: ignore[arg-type]  # as in ArviZ's own
        warning=False,
        notes=[*words, *_weight_notes(problem, observations), *notes],
    )


def _folds(
    problem: Problem, observations: Observations, k: int, by: object, rng: np.random.Generator
) -> tuple[Array, Array | None, list[str]]:
    """Each observation's fold, and its group if whole groups are left out, as clusters are.

    Single observations are dealt out in turn, in each group of the fit's own by=.
    """
    rows, at = problem.rows, observations.rows
    if by is None and CLUSTER in rows.survey:
        by = rows.columns.get(CLUSTER, CLUSTER)
    if by is None:
        if k > len(at):
            raise DataError(f"k is {k:,}, but there are only {len(at):,} rows. Give at most that.")
        order = np.lexsort(
            (rng.random(len(at)), rows[BY][at] if rows.groups else np.zeros(len(at)))
        )
        return np.argsort(order) % k, None, []
    labels = {rows.columns.get(name, name): rows[name] for name in rows.levels if name != BY}
    table = pd.DataFrame(labels, range(rows.count))
    if problem.design:
        frame = problem.design.frame
        table = frame.assign(**{name: x for name, x in labels.items() if name not in frame})
    columns = subgroup_columns(by, table, problem.index_digest)
    first, sets = alike((column.iloc[at] for column in columns), np.zeros(len(at), int))
    name = " and ".join(str(column.name) for column in columns)
    if len(first) < 2:
        raise DataError(f"{name} is the same in all rows, so no group can be left out.")
    words = f"Each fold holds whole groups of {name}, so this is about predicting new groups."
    return (rng.permutation(len(first)) % k)[sets], sets, [words]


def on_scale[T: (Loo, KFold)](problem: Problem, result: T, scale: str | None) -> T:
    """With ``scale="outcome"``, as densities of the column that the outcome was made from."""
    if scale is None or choice("scale", scale, ("outcome", "fitted")) == "fitted":
        return result
    if (transform := required_transform(problem)) is None:
        return result
    observations = Observations.of(problem.rows)
    terms = (log_jacobians(problem) * observations.weights)[observations.rows]
    elpd = result.elpd_i.to_numpy() + terms
    units = result.units if isinstance(result, KFold) else None
    totals = _totals(elpd, elpd, observations.rows, result.n_samples, units)
    totals["p"] = result.p
    note = f"The densities are those of {transform.column} itself."
    return replace(result, **totals, notes=[*result.notes, note])


def _observations(problem: Problem, purpose: str) -> Observations:
    require_rows(problem, purpose)
    observations = Observations.of(problem.rows)
    if len(observations.rows) < 2:
        raise DataError(f"{purpose} leaves out rows, so it needs several. Give one row per trial.")
    return observations


def _efficiency(fit: SampledPosterior) -> float:
    """ArviZ's default: the mean effective size of the parameters' draws, as a share of them."""
    chains, draws = fit.draw_shape
    if chains == 1:
        return 1.0
    each = [x.reshape(chains, draws, -1) for run in fit.runs for x in run.draws.values()]
    step = -(-sum(x.shape[2] for x in each) // _MOST_ELEMENTS)
    some = np.concatenate([x[..., ::step] for x in each], axis=2, dtype=float)
    sizes = array_stats.ess(some, chain_axis=0, draw_axis=1, method="mean")
    return float(np.nanmean(sizes) / (chains * draws))


def by_units(result: KFold) -> KFold:
    """With one ``elpd_i`` for each group that was left out whole, since its rows err together."""
    if result.units is None:
        return result
    sums = np.bincount(result.units, result.elpd_i.to_numpy())
    return replace(
        result, elpd_i=_by_row(sums, np.arange(len(sums)), "elpd_i"), n_data_points=len(sums)
    )


def _totals(
    elpd: Array, in_sample: Array, rows: Array, draws: int, units: Array | None = None
) -> dict[str, Any]:
    """The fields that all of ArviZ's results have."""
    independent = elpd if units is None else np.bincount(units, elpd)
    return {
        "elpd": float(elpd.sum()),
        "se": float(np.sqrt(len(independent) * independent.var(ddof=1))),
        "p": float((in_sample - elpd).sum()),
        "n_samples": draws,
        "n_data_points": len(elpd),
        "scale": "log",
        "elpd_i": _by_row(elpd, rows, "elpd_i"),
    }


def _by_row(values: Array, rows: Array, name: str) -> xr.DataArray:
    return xr.DataArray(values, {trees.ROW: rows}, [trees.ROW], name)


def _weight_notes(problem: Problem, observations: Observations) -> list[str]:
    notes = []
    if (problem.rows.frequency > 1).any():
        notes.append("A row is as many observations as its frequency, each left out on its own.")
    if (observations.weights != 1).any():
        notes.append("Each observation's log density is multiplied by its weight.")
    return notes
