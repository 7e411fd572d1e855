"""Whether the model fits, in sentences: the data against data sets simulated from the fit.

These are posterior predictive checks (Gelman et al., Bayesian Data Analysis, third edition, section
6.3). They err towards finding nothing, since the model was fitted to the same data.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_models.analysis.r_squared import r_squared
from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
from bayes_models.outcomes.count import Count
from bayes_models.outcomes.measurement import Measurement
from bayes_models.plots.columns import bins, totals_by, varying_predictors
from bayes_models.plots.residuals import fitted_values, quantile_residuals
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import is_yes_or_no, listed, outcome_name
from bayes_models.results.sampled import SampledPosterior

#: The data are unlike the simulations if fewer than this share of them are as extreme, on one side.
_RARE = 0.005
_BINS, _MOST_PREDICTORS = 6, 12
_WORDS = {"mean": "average", "sd": "spread (sd)", "min": "lowest value", "max": "highest value"}


@dataclass(frozen=True)
class Adequacy:
    """What was compared, and each way in which the data stand out."""

    checked: str
    misfits: list[str]
    #: Bayesian R squared, for a regression of a measurement or a count.
    explained: float | None


def adequacy(fit: SampledPosterior) -> Adequacy:
    """Of the outcome's own test quantities, and of the residuals' pattern in a regression."""
    sample = Sample.of(fit, 10_000, 400)
    outcome, name = sample.outcome, outcome_name(fit.problem)
    observed = outcome.statistics(sample.rows, outcome.observed(sample.rows))
    checked, misfits = [], []
    for label, simulated in outcome.statistics(sample.rows, sample.simulated).items():
        (seen,), words = observed[label], _WORDS.get(label, label)
        tied = np.isclose(simulated, seen, rtol=1e-13, atol=0)
        if tied.all() or (is_yes_or_no(fit.problem) and label != "mean"):
            continue
        # A rounded measurement is zero now and then, as it is any other value.
        if (
            label == "share of zeros"
            and not simulated.any()
            and not outcome.discrete
            and seen < 0.1
        ):
            continue
        checked.append(words)
        if min(np.mean(tied | (simulated > seen)), np.mean(tied | (simulated < seen))) < _RARE:
            ends = np.quantile(simulated, [0.025, 0.975])
            is_share = label.startswith(("share", "survival"))
            unit, sign = (100, "%") if is_share else (1, "")
            spread = unit * (np.ptp(ends) or abs(seen - ends[0]))
            value, low, high = (
                number(unit * x, 10 * spread).removesuffix(".0") + sign for x in (seen, *ends)
            )
            expected = low if low == high else f"{low} to {high}"
            misfits.append(f"For {name}, the {words} is {value}; the model expects {expected}.")
    if varying_predictors(fit.problem):
        patterns, found = _patterns(sample)
        checked, misfits = checked + patterns, misfits + found
    part = f" (on {sample.note})" if sample.note else ""
    return Adequacy(listed(_shortened(checked)) + part, misfits, _explained(sample))


def _explained(sample: Sample) -> float | None:
    problem, outcome = sample.whole.problem, sample.outcome
    if not varying_predictors(problem) or problem.rows.groups:
        return None
    if not isinstance(outcome, Count | Measurement):
        return None
    share = float(np.median(r_squared(sample.fit, draws=True)))
    return share if np.isfinite(share) else None


def _shortened(checked: list[str]) -> list[str]:
    """Runs such as "survival at 5" and "survival at 9" as one item."""
    for start, whole in (
        ("survival at", "survival over time"),
        ("share of", "share of each category"),
    ):
        if sum(each.startswith(start) for each in checked) > 1:
            checked = [whole, *(each for each in checked if not each.startswith(start))]
    return [f"the {each}" for each in checked]


def _patterns(sample: Sample) -> tuple[list[str], list[str]]:
    """What was checked of the residuals, and what was found."""
    problem, outcome = sample.whole.problem, sample.outcome
    name, predictors = outcome_name(problem), varying_predictors(problem)
    if outcome.categories(sample.rows):
        data_sets = np.vstack([sample.y, sample.simulated[outcome.name]])
        chances = np.clip(sample.fitted, 0.02, 0.98)
        residuals = [
            (((data_sets == j) - sample.fitted[:, j]) / np.sqrt(p * (1 - p))).astype(np.float32)
            for j, p in enumerate(chances.T)
        ]
    else:
        residuals = [quantile_residuals(sample)]
    along = {
        column: pd.factorize(values)[0] if predictors[column] else bins(values.to_numpy(), _BINS)
        for column in list(predictors)[:_MOST_PREDICTORS]
        for values in [sample.frame[column]]
    }
    checked = ["trend along each predictor"]
    found = [
        f"The predictions are too high at some values of {column} and too low at others."
        for column, index in along.items()
        if _varies(residuals, index)
    ]
    fitted = bins(fitted_values(sample).to_numpy(), _BINS)
    if not found and len(predictors) > 1 and _varies(residuals, fitted):
        found.append(
            "The predictions are too high for some combinations of the predictors and too low for "
            "others. An interaction may be missing."
        )
    if not outcome.discrete:
        checked.append("evenness of the scatter")
        if _varies([np.abs(residuals[0])], fitted):
            found.append(
                f"The scatter of {name} around the predictions is wider in some parts of the data, "
                "and narrower in others, than the model allows."
            )
    if not (outcome.categories(sample.rows) or is_yes_or_no(problem)):
        checked.append("number of rows far from their prediction")
        if far := _outliers(sample):
            found.append(
                f"In {far:,} row{'s' * (far > 1)}, {name} is further from the prediction than the "
                "model can explain."
            )
    return checked, found


def _varies(residuals: list[Array], index: Array) -> bool:
    """Whether the data's residuals, the first row, differ between bins as simulated ones do not."""
    counts, squares = np.maximum(np.bincount(index), 1), 0.0
    for each in residuals:
        sums = totals_by(index, each - each.mean(axis=1, keepdims=True))
        squares = squares + (sums**2 / counts).sum(axis=1)
    seen, *simulated = np.atleast_1d(squares)
    return index.max() > 0 and bool(np.mean(np.array(simulated) >= seen) < _RARE)


def _outliers(sample: Sample) -> int:
    """How many rows are further out, in sds of their simulations, than almost any simulated one."""
    values = np.vstack([sample.y, sample.simulated[sample.outcome.name]])
    gaps = np.abs(values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
    return int(np.sum(gaps[0] > np.quantile(gaps[1:].max(axis=1), 1 - _RARE)))
