"""Whether the model fits, in sentences: the data against data sets simulated from the fit.

These are posterior predictive checks (Gelman et al., Bayesian Data Analysis, third edition, section
6.3). They err towards finding nothing, since the model was fitted to the same data.
"""

from dataclasses import dataclass

import numpy as np

from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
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
        checked.append(words)
        if min(np.mean(tied | (simulated > seen)), np.mean(tied | (simulated < seen))) < _RARE:
            ends = np.quantile(simulated, [0.025, 0.975])
            is_share = label.startswith(("share", "survival"))
            unit, sign = (100, "%") if is_share else (1, "")
            spread = unit * (np.ptp(ends) or abs(seen - ends[0]))
            value, low, high = (number(unit * x, 10 * spread) + sign for x in (seen, *ends))
            expected = low if low == high else f"{low} to {high}"
            misfits.append(f"For {name}, the {words} is {value}; the model expects {expected}.")
    if varying_predictors(fit.problem):
        patterns, found = _patterns(sample)
        checked, misfits = checked + patterns, misfits + found
    part = f" (on {sample.note})" if sample.note else ""
    return Adequacy(listed(_shortened(checked)) + part, misfits)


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
    problem, residuals = sample.whole.problem, quantile_residuals(sample)
    amounts = [name for name, levels in varying_predictors(problem).items() if not levels]
    checked = ["trend along each numeric predictor"] * bool(amounts)
    found = [
        f"The model is too high at some values of {name} and too low at others. A curve in it, "
        "or a more flexible one, may fit better."
        for name in amounts[:_MOST_PREDICTORS]
        if _varies(residuals, sample.frame[name].to_numpy(np.float64))
    ]
    if not sample.outcome.discrete:
        checked.append("evenness of the scatter")
        if _varies(np.abs(residuals), fitted_values(sample).to_numpy()):
            found.append(
                f"The scatter of {outcome_name(problem)} around the predictions is wider in some "
                "parts of the data, and narrower in others, than the model allows."
            )
    return checked, found


def _varies(values: Array, along: Array) -> bool:
    """Whether the data's values, the first row, differ between bins as the simulations' do not."""
    index = bins(along, _BINS)
    centred = values - values.mean(axis=1, keepdims=True)
    seen, *simulated = (totals_by(index, centred) ** 2 / np.maximum(np.bincount(index), 1)).sum(
        axis=1
    )
    return index.max() > 0 and bool(np.mean(np.array(simulated) >= seen) < _RARE)
