"""What each parameter means, in words that are true of its term."""

import re
from typing import TYPE_CHECKING

import numpy as np

from bayes_models.formula.design import Design, Predictor
from bayes_models.inputs.columns import label_text
from bayes_models.problem import Problem

if TYPE_CHECKING:
    from bayes_models.formula.wilkinson import Product

_SEE_INSTEAD = "see the fitted curve or the average effects"


def meanings(problem: Problem) -> dict[str, str]:
    """A phrase for each parameter that has one."""
    found = {}
    for name, declared in problem.spec.parameters.items():
        if first := declared.description.partition(". ")[0].rstrip("."):
            found[name] = first[0].lower() + first[1:]
    if design := problem.design:
        for predictor in design.predictors:
            scale = _scale(problem, design, predictor)
            for j, name in enumerate(predictor.coefficients):
                found[name] = _coefficient(design, predictor, j, scale)
    return found


def _scale(problem: Problem, design: Design, predictor: Predictor) -> str:
    """What the predictor is a linear model of."""
    family = problem.spec.family
    if predictor is not design.main or family is None:
        quantity = predictor.parameter
    elif predictor.link == "logit":
        return "the log odds"
    else:
        quantity = f"the {family.centre} of {design.formula.outcome.label}"
        quantity = "the rate of events" if family.centre == "rate" else quantity
    prefix = {"identity": "", "log": "the log of ", "logit": "the log odds of "}
    return prefix.get(predictor.link, f"the {predictor.link} of ") + quantity


def _coefficient(design: Design, predictor: Predictor, j: int, scale: str) -> str:
    products = predictor.fixed.recipe.products
    product = products[j]
    typical = ", in a typical group" if predictor.terms else ""
    if not product:
        others = " where every other term is zero" if len(products) > 1 else ""
        return f"{scale}{others}{typical}"
    if len(product) > 1:
        first, *rest = (factor.label for factor in product)
        return f"an interaction, which lets the effect of {first} on {scale} vary with {_and(rest)}"

    (factor,) = product
    siblings = [k for k, each in enumerate(products) if each == product]
    category = factor.is_category(design.frame)
    if len(siblings) > 1 and not category:
        return (
            f"one of the {len(siblings)} weights that make up {factor.label}, with no meaning on "
            f"its own; {_SEE_INSTEAD}"
        )
    related = [each for each in products if each != product and _overlap(product, each)]
    if not all(_is_interaction_of(product, each) for each in related):
        return (
            f"the coefficient of {factor.label}, which cannot change while the other terms in "
            f"{_and(list(factor.columns))} stay fixed; {_SEE_INSTEAD}"
        )
    where = typical
    if partners := list(dict.fromkeys(f.label for each in related for f in each if f != factor)):
        where = f", with {_and(partners)} at zero or at the baseline{typical}"
    if category:
        return _level(design, predictor, j, siblings, scale) + where
    if factor.is_column:
        return f"the change in {scale} for one unit more of {factor.label}{where}"
    if np.isin(predictor.fixed.values[:, j], (0, 1)).all():
        return f"the difference in {scale} where {factor.label} is 1 and not 0{where}"
    return f"the change in {scale} when {factor.label} rises by 1{where}"


def _level(design: Design, predictor: Predictor, j: int, siblings: list[int], scale: str) -> str:
    """Of one column of a category, which is an indicator unless other contrasts were asked for."""
    (factor,) = predictor.fixed.recipe.products[j]
    block = predictor.fixed.values[:, siblings]
    level = re.search(r"\[T\.(.*)\]$", predictor.fixed.recipe.labels[j], re.DOTALL)
    if not np.isin(block, (0, 1)).all() or block.sum(axis=1).max() > 1:
        return f"one of the contrasts in {scale} among the levels of {factor.label}"
    baseline = np.flatnonzero(~block.any(axis=1))
    if level is None or not len(baseline):
        return f"{scale} at this level of {factor.label}, where every other term is zero"
    other = "its baseline"
    if (factor.coded or factor).is_column:
        other = label_text(design.frame[factor.columns[0]].iloc[baseline[0]])
    return f"the difference in {scale} when {factor.label} is {level[1]} and not {other}"


def _overlap(one: "Product", other: "Product") -> bool:
    """Whether two terms read a column of the data in common."""
    columns = {name for factor in one for name in factor.columns}
    return any(name in columns for factor in other for name in factor.columns)


def _is_interaction_of(single: "Product", other: "Product") -> bool:
    """Whether ``other`` is ``single`` times factors that read other columns."""
    rest = tuple(factor for factor in other if factor not in single)
    return len(rest) < len(other) and not _overlap(single, rest)


def _and(names: list[str]) -> str:
    return " and ".join(names)
