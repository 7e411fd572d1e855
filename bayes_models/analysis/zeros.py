"""The chance of a zero, where a comparison's predictor is not in a formula for it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_models.analysis.quantities import Quantity
from bayes_models.formula.design import Design, design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.reference.density import outcome
from bayes_models.reference.distributions.zeros import Hurdle
from bayes_models.results.sampled import SampledPosterior


def shared_zero_notes(quantity: Quantity, names: Iterable[str]) -> list[str]:
    """A sentence on those of some compared predictors that cannot move the chance of a zero."""
    problem, design = quantity.problem, quantity.problem.design
    if design is None or not outcome_of(problem.spec).has_own_zeros or quantity.kind != "mean":
        return []
    if not (shared := sorted(set(names) - _predictors_of_zero(design))):
        return []
    return [
        f"This model gives every value of {' and '.join(shared)} the same chance of a zero, so "
        f'only the size of the other outcomes differs. If it may not, fit "{ZERO} ~ '
        f'{" + ".join(shared)}" too.'
    ]


@dataclass(frozen=True)
class OwnZeros:
    """What turns each level's mean under a shared chance of zero into that under its own."""

    #: As (draw, level).
    factors: Array
    note: str


def own_chances_of_zero(fit: SampledPosterior, name: str, levels: pd.Series) -> OwnZeros | None:
    """For a hurdle whose ``zero`` has no formula: as if each level of a column had its own.

    An arm of a test mostly wins by how many visitors buy, which one shared chance would hide. A
    hurdle's likelihood is that of the zeros times that of the other values (Cragg 1971,
    Econometrica 39), so nothing need be refitted: each level's chance has a beta posterior.
    """
    problem, design = fit.problem, design_of(fit.problem.rows)
    prior, values = problem.priors.get(ZERO), fit.flat()
    if prior is None or prior.family != "Beta" or not design.covariates.get(name):
        return None
    if not isinstance(outcome(problem, problem.rows.take(slice(1)), values), Hurdle):
        return None
    weights, is_zero = problem.rows.weights, problem.rows[problem.spec.outcome] == 0
    chances = []
    for level in levels:
        rows = np.asarray(design.frame[name] == level)
        if not rows.any():
            return None
        zeros, others = weights[rows & is_zero].sum(), weights[rows & ~is_zero].sum()
        rng = np.random.default_rng([fit.seed, 4, *label_text(level).encode()])
        chances.append(rng.beta(prior["alpha"] + zeros, prior["beta"] + others, len(values[ZERO])))
    note = (
        f"Each {name} has its own chance of a zero here, from its own rows, though the fit has one "
        f'for all. Fit "{ZERO} ~ {name}" too, and predictions and effects will also allow for that.'
    )
    return OwnZeros((1 - np.stack(chances, axis=1)) / (1 - values[ZERO][:, None]), note)


def _predictors_of_zero(design: Design) -> set[str]:
    found: set[str] = set()
    for side in design.formula.sides:
        if side.parameter == ZERO:
            factors = [*side.fixed.factors, *(f for term in side.terms for f in term.factors)]
            found = {name for factor in factors for name in factor.columns}
            found |= {name for term in side.terms for name in term.grouping}
    return found
