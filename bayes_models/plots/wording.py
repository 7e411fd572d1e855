"""What each parameter means, in words that are true of its term."""

import re
from typing import TYPE_CHECKING

import numpy as np

from bayes_models.formula.design import Design, Predictor
from bayes_models.formula.terms.group import GroupTerm
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.columns import label_text
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.successes import Successes
from bayes_models.problem import Problem
from bayes_models.results.description import subject

if TYPE_CHECKING:
    from bayes_models.formula.wilkinson import Product

_SEE_INSTEAD = "see the fitted curve or the average effects"
_OF_LINK = {"identity": "", "log": "the log of ", "logit": "the log odds of "}


def titled(what: str, problem: Problem, *notes: str) -> str:
    """A plot's title: what it shows, and on a second line any notes and the model."""
    remarks = [re.sub(r"^ \((.*)\)$", r"\1", note) for note in notes if note]
    return f"{what[0].upper()}{what[1:]}\n{'; '.join([*remarks, subject(problem)])}"


def outcome_name(problem: Problem) -> str:
    """As the user wrote it, or in the reader's words."""
    name, design = problem.spec.outcome, problem.design
    if design is None:
        return problem.captioned(problem.rows.columns.get(name, name))
    return problem.captioned(re.sub(r"^I\(([^()]*)\)$", r"\1", design.formula.outcome.label))


def is_yes_or_no(problem: Problem) -> bool:
    """Whether each row is a single trial."""
    outcome = outcome_of(problem.spec)
    if not isinstance(outcome, Successes) or outcome.trials is None:
        return False
    return bool(np.all(problem.rows.compact(outcome.trials) == 1))


def has_known_errors(problem: Problem) -> bool:
    """Whether each row came with a standard error, as in a meta-regression."""
    return "se" in problem.spec.inputs and "se" not in problem.rows.defaulted


def success_name(problem: Problem) -> str:
    """The event whose chance a model of successes gives."""
    name, success = outcome_name(problem), problem.rows.success
    return f"{name} = {success}" if success is not None else name


def expected_name(problem: Problem, parameter: str | None = None) -> str:
    """The expected outcome per trial or unit of exposure, or else a parameter, as for an axis."""
    outcome, rows, name = outcome_of(problem.spec), problem.rows, outcome_name(problem)
    if parameter:
        return f"the parameter {parameter}"
    if outcome.categories(rows):
        return f"chance of each category of {name}"
    if isinstance(outcome, Successes):
        return f"chance of {success_name(problem)}" + " per trial" * (not is_yes_or_no(problem))
    return f"expected {name}{outcome.per_unit(rows, problem.captioned)}"


def listed(names: list[str], word: str = "and") -> str:
    """As "a, b and c"."""
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def meanings(problem: Problem) -> dict[str, str]:
    """A phrase for each parameter that has one."""
    found = {}
    for name, declared in problem.spec.parameters.items():
        if first := declared.description.partition(". ")[0].rstrip("."):
            words = first[0].lower() + first[1:]
            found[name] = words.replace(f"({problem.spec.outcome})", f"({outcome_name(problem)})")
    if has_known_errors(problem):
        found |= {
            n: f"{found[n]} beyond the known ones" for n in found.keys() & {"sigma", "sigma2"}
        }
    if design := problem.design:
        for predictor in design.predictors:
            scale = scale_of(problem, predictor)
            for j, name in enumerate(predictor.coefficients):
                found[name] = _coefficient(design, predictor, j, scale)
            for term in predictor.terms:
                if isinstance(term, GroupTerm):
                    found |= _of_groups(term, scale)
                elif isinstance(term, Smooth):
                    found |= _of_smooth(term, scale)
    return found


def scale_of(problem: Problem, predictor: Predictor) -> str:
    """What the predictor is a linear model of."""
    family, outcome, name = problem.spec.family, outcome_of(problem.spec), outcome_name(problem)
    link = _OF_LINK.get(predictor.link, f"the {predictor.link} of ")
    if family is None or not predictor.is_main:
        return link + predictor.parameter
    if categories := outcome.categories(problem.rows):
        if predictor.category is not None:
            return f"the log odds of {predictor.category} against {categories[0]}"
        if predictor.link == "logit":
            return f"the log odds of a higher category of {name}"
        return f"the latent score behind {name} ({predictor.link} link)"
    if isinstance(outcome, Successes):
        return link + "the chance of " * (predictor.link != "logit") + success_name(problem)
    if predictor.link == "logit":
        link = "the logit of "
    quantity = "the rate of events" if family.centre == "rate" else f"the {family.centre} of {name}"
    if outcome.has_own_zeros:
        aside = " (before zeros are added or cut off)" if outcome.discrete else " (if above zero)"
        quantity += aside
    return link + quantity


def _of_groups(term: GroupTerm, scale: str) -> dict[str, str]:
    found, columns = {}, term.matrix.columns
    for j, sd in enumerate(term.sds):
        if j == 0 and term.matrix.has_intercept:
            slopes = [*dict.fromkeys(f.label for each in term.matrix.recipe.products for f in each)]
            what = scale + f", with {listed(slopes)} at zero or at the baseline" * bool(slopes)
        else:
            what = f"the coefficient of {columns[j]}"
        found[sd] = f"how much the levels of {term.factor} differ in {what}"
    for (i, j), name in term.correlations.items():
        found[name] = (
            f"the correlation, over the levels of {term.factor}, between their effects on "
            f"{columns[i]} and {columns[j]}"
        )
    return found


def _of_smooth(term: Smooth, scale: str) -> dict[str, str]:
    found = dict.fromkeys(
        term.hyperparameters, f"the distance in {term.x.label} over which the curve changes course"
    )
    found[term.sd] = f"how far the curve {term.name} tends to bend, in {scale}"
    return found


def _coefficient(design: Design, predictor: Predictor, j: int, scale: str) -> str:
    products = predictor.fixed.recipe.products
    product = products[j]
    smooths = [term for term in predictor.terms if isinstance(term, Smooth)]
    typical = ", in a typical group" if len(smooths) < len(predictor.terms) else ""
    if not product:
        alone = len(products) == 1 and not smooths and predictor.offsets is None
        return f"{scale}{'' if alone else ' where every other term is zero'}{typical}"
    for smooth in smooths:
        if _overlap(product, smooth.call.factors):
            return (
                f"a part of the curve in {smooth.x.label}, with no meaning on its own; "
                f"{_SEE_INSTEAD}"
            )
    if len(product) > 1:
        first, *rest = (factor.label for factor in product)
        return (
            f"an interaction, which lets the effect of {first} on {scale} vary with {listed(rest)}"
        )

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
            f"{listed(list(factor.columns))} stay fixed; {_SEE_INSTEAD}"
        )
    where = typical
    if partners := list(dict.fromkeys(f.label for each in related for f in each if f != factor)):
        where = f", with {listed(partners)} at zero or at the baseline{typical}"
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
