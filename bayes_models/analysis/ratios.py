"""Ratios: ``exp`` of each slope, under the links for which that has a meaning."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.analysis.support import gaps_of
from bayes_models.analysis.tables import judged
from bayes_models.analysis.transformed import transform_of
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import Predictor, design_of
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.problem import Problem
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
            f"Ratios need a logit or log link, or an outcome such as log(y), not {fit.model}{link}."
        )
    rows: dict[str, Array] = {}
    columns, notes, log_base = [], [sentence for _, _, sentence in kinds], _log_base(problem)
    for predictor, j in ((each, j) for each, _, _ in kinds for j in slope_columns(each)):
        name = predictor.coefficients[j]
        unit = log_base if log_base and predictor.is_main else 1.0
        for i, (group, _, _) in enumerate(fit.parts):
            (label,) = problem.parameters[name].labels(group)
            own = (g for g in gaps_of(fit, i) if g.predictor.parameter == predictor.parameter)
            gaps = [gap for gap in own if gap.coefficients[j]]
            # Under separation a draw may overflow. The quantiles are right regardless.
            with np.errstate(over="ignore"):
                columns.append(np.exp(unit * fit.draws(label)))
            rows[label], causes = judged(
                columns[-1], prob, f"the ratio for {label}", None, bool(gaps)
            )
            notes += [*causes, *(f"{label}: {gap.note()}" for gap in gaps)]
    if draws:
        return np.column_stack([np.empty((fit.draw_count, 0)), *columns])
    if any(not term.is_smooth for predictor, _, _ in kinds for term in predictor.terms):
        notes.append("A ratio compares rows with the same group effects.")
    if any(len(p.fixed.recipe.products[j]) > 1 for p, _, _ in kinds for j in slope_columns(p)):
        notes.append(
            "Beside an interaction, a ratio holds where its partners are zero or at their "
            "baseline. contrast gives the ratio of two averages."
        )
    table = pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)[_COLUMNS]
    if log_base:
        table["percent_change"] = 100 * (table["median"] - 1)
    names = {name for _, name, _ in kinds}
    return noted(
        table.rename_axis(names.pop() if len(names) == 1 else "ratio"), dict.fromkeys(notes)
    )


def _log_base(problem: Problem) -> float | None:
    """If the outcome is a logarithm, and the link the identity: the natural log of its base."""
    transform = transform_of(problem)
    if transform is None or design_of(problem.rows).main.link != "identity":
        return None
    shapes = [step.shape for step in transform.steps]
    if [shape for shape in shapes if shape != "line"] != ["log"]:
        return None
    outer = replace(transform, steps=transform.steps[shapes.index("log") + 1 :])
    return float(np.diff(outer.inverse(np.array([0.0, 1.0])))[0])


def slope_columns(predictor: Predictor) -> list[int]:
    """The fixed columns but the intercept and the parts of a smooth's line.

    That line, and each level's height where it starts at zero, mean nothing on their own.
    """
    smooths = [term for term in predictor.terms if isinstance(term, Smooth)]
    curved = {name for term in smooths for name in term.x.columns}
    products = predictor.fixed.recipe.products
    reads = [{name for factor in product for name in factor.columns} for product in products]
    lines = [set(product) for product, own in zip(products, reads, strict=True) if own & curved]
    return [
        j
        for j, product in enumerate(products)
        if product and not any(set(product) <= line for line in lines)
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
    if (success := problem.rows.success) is not None:
        name = f"{name} = {success}"
    if (transform := transform_of(problem)) and _log_base(problem):
        shapes = [step.shape for step in transform.steps]
        zero = replace(transform, steps=transform.steps[: shapes.index("log") + 1])
        shift = -float(zero.inverse(np.array([-np.inf]))[0])
        what_is = f"the median of {transform.column}" + (f" + {shift:g}" if shift else "")
        return "ratio", f"A ratio multiplies {what_is}; percent_change is 100 (median - 1)."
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
    design = design_of(problem.rows)
    assert spec.family is not None
    part = ""
    if outcome_of(spec).has_own_zeros:
        part = " before zeros are added or cut off" if discrete else " where it is not zero"
    match spec.family.centre:
        case "rate":
            return "rate ratio", f"the hazard, so above 1 it shortens {name}"
        case "median":
            return "ratio of medians", f"the median of {name}{part}"
        case "scale" if any(p.fixed.columns[1:] or p.terms for p in design.predictors[1:]):
            return "ratio of scales", f"the scale of {name}: the time by which 63% have the event"
        case "scale":
            return "time ratio", f"every quantile of {name}; it is not a hazard ratio"
    return ("rate ratio" if discrete else "ratio of means"), f"the mean of {name}{part}"
