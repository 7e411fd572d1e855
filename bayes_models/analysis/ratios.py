"""Ratios: ``exp`` of each slope, under the links for which that has a meaning."""

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import Predictor
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.problem import Problem
from bayes_models.reference.tails import Tails
from bayes_models.results.estimates import estimates
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: A ratio's posterior is skewed, so its median says more than its mean.
_COLUMNS = ["median", "lower", "upper", "mean", "sd"]


def ratios(fit: SampledPosterior, prob: float, draws: bool = False) -> pd.DataFrame | Array:
    """See `Fit.ratios`."""
    problem, design = fit.problem, fit.problem.design
    meanings = [(p, meaning(problem, p)) for p in (design.predictors if design else ())]
    kinds = [(predictor, *found) for predictor, found in meanings if found]
    if not kinds:
        link = f" with the {design.main.link} link. Use average_effects" if design else ""
        raise DataError(
            f"Ratios need a regression with a logit or log link, not {fit.model}{link}."
        )
    rows: dict[str, Array] = {}
    columns, notes = [], [sentence for _, _, sentence in kinds]
    for name in (each.coefficients[j] for each, _, _ in kinds for j in slope_columns(each)):
        for i, (group, _, run) in enumerate(fit.parts):
            labels = problem.parameters[name].labels(group)
            tails = fit.moments(i).ratios.get(name, Tails())
            # Under separation a draw may overflow. The quantiles are right regardless.
            with np.errstate(over="ignore", invalid="ignore"):
                columns.append(np.exp(run.draws[name]))
                found = tails.corrected(estimates(columns[-1], prob))
            rows |= zip(labels, found, strict=True)
            notes += tails.notes(f"the ratio for {labels[0]}")
    if draws:
        size = fit.draw_count
        return np.hstack([np.empty((size, 0)), *(each.reshape(size, -1) for each in columns)])
    if any(not term.is_smooth for predictor, _, _ in kinds for term in predictor.terms):
        notes.append("A ratio compares rows with the same group effects.")
    table = pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)[_COLUMNS]
    names = {name for _, name, _ in kinds}
    return noted(
        table.rename_axis(names.pop() if len(names) == 1 else "ratio"), dict.fromkeys(notes)
    )


def slope_columns(predictor: Predictor) -> list[int]:
    """The fixed columns but the intercept and a smooth's line, which means nothing on its own."""
    curved = {n for term in predictor.terms if isinstance(term, Smooth) for n in term.x.columns}
    return [
        j
        for j, product in enumerate(predictor.fixed.recipe.products)
        if product and not curved & {column for factor in product for column in factor.columns}
    ]


def meaning(problem: Problem, predictor: Predictor) -> tuple[str, str] | None:
    """What ``exp`` of a predictor's slope is called, and a sentence on what it multiplies."""
    spec, outcome = problem.spec, outcome_of(problem.spec)
    name = problem.rows.columns.get(outcome.name, outcome.name)
    if predictor.category is not None:
        first = problem.rows.levels[outcome.name][0]
        return "odds ratio", f"A ratio multiplies the odds of its category against {first}."
    if not predictor.is_main:
        own = predictor.parameter
        what = {"log": own, "logit": f"the odds of {'a zero' if own == ZERO else own}"}
        if predictor.link not in what:
            return None
        return "ratio", f"Those that start with {predictor.prefix} multiply {what[predictor.link]}."
    assert spec.family is not None
    if predictor.link == "log":
        kind, what_is = _under_log_link(problem, name)
    elif predictor.link == "logit":
        kind, what_is = "odds ratio", f"the odds of {name}"
        if predictor.cutpoints:
            what_is = f"the odds that {name} is above any given category"
        elif not outcome.discrete:
            what_is = f"the odds, mean / (1 - mean), of {name}"
    elif predictor.link == "cloglog" and predictor.cutpoints:
        sentence = f"A ratio divides the hazard that {name} stops at any given category."
        return "inverse hazard ratio", sentence
    elif predictor.link == "cloglog":
        kind, what_is = "hazard ratio", f"the hazard of {name}, -log(1 - probability)"
    else:
        return None
    return kind, f"A ratio multiplies {what_is}."


def _under_log_link(problem: Problem, name: str) -> tuple[str, str]:
    spec, discrete = problem.spec, outcome_of(problem.spec).discrete
    assert spec.family is not None
    part = ""
    if outcome_of(spec).has_own_zeros:
        part = " before zeros are added or cut off" if discrete else " where it is not zero"
    match spec.family.centre:
        case "rate":
            return "rate ratio", f"the hazard, so above 1 it shortens {name}"
        case "median":
            return "ratio of medians", f"the median of {name}{part}"
        case "scale":
            return "time ratio", f"every quantile of {name}; it is not a hazard ratio"
    return ("rate ratio" if discrete else "ratio of means"), f"the mean of {name}{part}"
