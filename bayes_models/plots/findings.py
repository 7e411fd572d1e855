"""What was modelled and what was found, in sentences for a reader who is no statistician."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.analysis.transformed import transform_of
from bayes_models.formatting import number
from bayes_models.formula.design import Predictor
from bayes_models.formula.matrix import Matrix
from bayes_models.formula.terms.group import GroupTerm
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.category import Category
from bayes_models.outcomes.censored import CensoredTime
from bayes_models.outcomes.successes import Successes
from bayes_models.plots.columns import own_groups, split_by, value_text, varying_predictors
from bayes_models.plots.curves import curve_points
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import (
    expected_name,
    has_known_errors,
    is_yes_or_no,
    listed,
    meanings,
    outcome_name,
    scale_of,
    success_name,
)
from bayes_models.problem import Problem
from bayes_models.results.description import amount, group_counts, group_terms, smooth_terms
from bayes_models.results.sampled import SampledPosterior

_MOST_COMPARED, MOST_PREDICTORS, MOST_GROUPS = 4, 12, 4


@dataclass(frozen=True)
class Finding:
    """Sentences about one predictor or one factor."""

    about: str
    sentences: list[str]


def what_was_modelled(problem: Problem) -> list[str]:
    """The data, the outcome and the predictors of a regression."""
    design, rows, outcome = problem.design, problem.rows, outcome_of(problem.spec)
    if design is None:
        return []
    name, predictors = outcome_name(problem), list(varying_predictors(problem))
    named = predictors[:MOST_PREDICTORS]
    named += [f"{len(predictors) - len(named)} more"] * (len(predictors) > len(named))
    counted = f", which count as {amount(rows.weights.sum())} by their weights" * rows.weighted
    relation = f"how {name} goes with {listed(named)}" if predictors else name
    found = [f"The model describes {relation}, from {rows.count:,} rows of data{counted}."]
    if isinstance(outcome, Category):
        labels = outcome.categories(rows)
        order = ", from lowest to highest" * outcome.ordered
        shown = listed(list(labels)) if len(labels) <= 12 else f"{labels[0]} to {labels[-1]}"
        found.append(f"It gives the chance of each category of {name}{order}: {shown}.")
    elif is_yes_or_no(problem):
        found.append(
            f"Each row is a yes or a no, and it gives the chance of {success_name(problem)}."
        )
    elif outcome.has_own_zeros:
        found.append(f"It allows for zeros that arise in another way than the rest of {name}.")
    if (censored := outcome.censored(rows)).any():
        events, cut = (amount(rows.weights[each].sum()) for each in (~censored, censored))
        found.append(
            f"The event was seen in {events} rows. In the other {cut} it had not happened by the "
            f"{name} recorded, and they count as lasting at least that long."
        )
    if offsets := [each.label for side in design.formula.sides for each in side.offsets]:
        found.append(f"It takes the part that {listed(offsets)} plays as known (an offset).")
    if has_known_errors(problem):
        found.append("Each row has a known standard error, and a more precise row counts for more.")
    if curved := [term.x.label for term in smooth_terms(problem) if isinstance(term, Smooth)]:
        found.append(
            f"The data choose the shape of the curve in {listed([*dict.fromkeys(curved)])}."
        )
    if groups := [f"{name} ({count:,} of them)" for name, count in group_counts(problem).items()]:
        found.append(
            f"It allows for rows being alike if they have the same {listed(groups, 'or')}."
        )
    for predictor in design.predictors:
        if not predictor.is_main and (columns := _columns_of(problem, predictor)):
            found.append(f"It lets {_parameter(problem, predictor)} change with {listed(columns)}.")
    if rows.groups:
        found.append(f"Each {own_groups(problem)} was fitted on its own.")
    return found


def _columns_of(problem: Problem, predictor: Predictor) -> list[str]:
    """The columns of the data that one linear predictor reads."""
    read = _read_by(predictor.fixed, *(term.matrix for term in predictor.terms))
    return [name for name in varying_predictors(problem) if name in read]


def _read_by(*matrices: Matrix) -> set[str]:
    return {n for m in matrices for each in m.recipe.products for f in each for n in f.columns}


def _parameter(problem: Problem, predictor: Predictor) -> str:
    words = meanings(problem).get(predictor.parameter, "").partition(";")[0]
    if words.startswith("the chance"):
        return words
    return predictor.parameter + (f" ({words})" if words else "")


@dataclass(frozen=True)
class _Compared:
    """What is compared: its name, and what `average_predictions` is asked for."""

    name: str
    options: dict[str, Any]
    is_chance: bool = False

    def difference(self, first: Array, second: Array) -> str:
        """How the draws ``second`` compare with ``first``."""
        factor, sign, unit = (100, "%", " percentage points") if self.is_chance else (1, "", "")
        lower, upper = factor * np.quantile(second - first, [0.025, 0.975])
        spread = (upper - lower) / 4
        after, before = (_rounded(factor * np.median(x), spread) for x in (second, first))
        low, high = (_rounded(abs(x), spread) for x in (lower, upper))
        if lower <= 0 <= upper:
            interval = f"{low} lower to {high} higher, so the direction is not settled"
        else:
            interval = f"{low} to {high}" if lower > 0 else f"{high} to {low}"
        # Of the numbers as written, so that a reader who subtracts them gets the same.
        gap = float(after.replace(",", "")) - float(before.replace(",", ""))
        way = f"{_rounded(abs(gap), spread)}{unit} {'higher' if gap > 0 else 'lower'}"
        way = way if gap else "much the same"
        return f"is about {after}{sign} against {before}{sign}: {way} (95% range: {interval})"


def _rounded(value: float, spread: float) -> str:
    """To the first or second digit of its uncertainty, with thousands marked."""
    if not 0 < spread < np.inf or not 1e-5 < abs(value) < 1e15:
        return number(value, 10 * spread)
    # A little above the value, so that 0.0999 gets no more digits than 0.1.
    digits = -int(np.floor(np.log10(min(spread / 2, 1.001 * abs(value)))))
    return f"{round(value, digits):,.{max(digits, 0)}f}"


def _outcome_quantity(problem: Problem) -> _Compared:
    outcome, name = outcome_of(problem.spec), expected_name(problem)
    if isinstance(outcome, Category | Successes):
        return _Compared(f"the {name}", {}, is_chance=True)
    if transform := transform_of(problem):
        kind = "mean" if transform.is_line else "median"
        words = "expected" if transform.is_line else "typical (median)"
        return _Compared(f"the {words} {transform.column}", {"kind": kind, "scale": "outcome"})
    if isinstance(outcome, CensoredTime) and outcome.censored(problem.rows).any():
        # The mean would rest on times far beyond the end of follow-up.
        return _Compared(f"the typical (median) {name}", {"kind": "median"})
    return _Compared(f"the expected {name}", {})


def compared_rows(fit: SampledPosterior) -> Sample:
    """The rows that `main_effects` averages over."""
    return Sample.of(fit, 10_000, 4000 if fit.problem.rows.weights.sum() <= 2000 else 1000)


def main_effects(fit: SampledPosterior) -> list[Finding]:
    """For each predictor, the average prediction at some of its values against others."""
    problem, design = fit.problem, fit.problem.design
    if design is None:
        return []
    sample = compared_rows(fit)
    asked = [(_outcome_quantity(problem), list(varying_predictors(problem)))]
    for predictor in design.predictors:
        if not predictor.is_main:
            options, is_chance = {"parameter": predictor.parameter}, predictor.link == "logit"
            quantity = _Compared(_parameter(problem, predictor), options, is_chance)
            asked.append((quantity, _columns_of(problem, predictor)))
    split = split_by(sample, own_groups(problem))
    found = []
    for name in list(varying_predictors(problem))[:MOST_PREDICTORS]:
        for group, rows in split.sets()[:MOST_GROUPS]:
            sentences = [
                sentence
                for quantity, columns in asked
                if name in columns
                for sentence in _comparisons(sample, rows, name, quantity)
            ]
            about = f"{name}, where {split.name} is {group}" if group else name
            found.append(Finding(about, sentences + _interactions(problem, name)))
    return found + _differences_between_groups(fit)


def _comparisons(sample: Sample, rows: Array, name: str, quantity: _Compared) -> list[str]:
    problem, design = sample.whole.problem, sample.whole.problem.design
    assert design is not None
    levels, column = design.covariates[name], sample.frame[name].iloc[rows]
    values, remark = _values_to_compare(sample, rows, name, quantity)
    draws = sample.averages(rows, {name: values}, every=True, **quantity.options)
    if np.allclose(draws, draws[:, :1], rtol=1e-12, atol=0):
        return [f"In this model it has no bearing on {quantity.name}."]
    if levels:
        texts = [label_text(each) for each in values]
    else:
        shown = pd.to_datetime(values, unit="D") if name in design.dates else values
        texts = [value_text(each, np.ptp(column)) for each in shown]
    outcome, sentences = sample.outcome, []
    for i in range(1, len(values)):
        parts = {quantity.name: 0}
        if isinstance(outcome, Category) and not quantity.options:
            labels, gaps = outcome.categories(sample.rows), (draws[:, i] - draws[:, 0]).mean(axis=0)
            chosen = (len(labels) - 1, 0) if outcome.ordered else (gaps.argmax(), gaps.argmin())
            parts = {
                f"the chance that {outcome_name(problem)} is {labels[j]}": int(j) for j in chosen
            }
        first, *others = (
            f"{words} {quantity.difference(draws[:, 0, j], draws[:, i, j])}."
            for words, j in parts.items()
        )
        opening = f"With {name} at {texts[i]} rather than {texts[0]}{remark}, {first}"
        sentences.append(" ".join([opening, *(f"T{each[1:]}" for each in others)]))
    slopes = [term for term in group_terms(problem) if name in _read_by(term.matrix)]
    if slopes and not quantity.options.get("parameter") and draws.shape[1:] == (2, 1):
        # These groups' own slopes are known better than that of the population they came from.
        typical = sample.averages(
            rows, {name: values}, every=True, groups="zero", **quantity.options
        )[..., 0]
        factors = listed([*dict.fromkeys(term.factor for term in slopes)])
        sentences.append(
            f"That is for these groups. For a typical {factors} in the wider population, it "
            f"{quantity.difference(typical[:, 0], typical[:, 1])}."
        )
    return sentences


def _values_to_compare(
    sample: Sample, rows: Array, name: str, quantity: _Compared
) -> tuple[Array, str]:
    """A baseline and then the others, with words for how they were chosen.

    They are the levels; or the quartiles of an amount; or where that would say too little, as with
    many levels or a curve that turns, the places of the lowest and the highest prediction.
    """
    design = sample.whole.problem.design
    assert design is not None
    levels, grid = design.covariates[name], curve_points(sample, name, rows)
    if levels and len(levels) <= _MOST_COMPARED:
        return grid, ""
    coarse = Sample(sample.whole, sample.places, 100, "")
    some = rows[:: max(len(rows) // 50, 1)]
    curve = coarse.averages(some, {name: grid}, **quantity.options)[..., -1].mean(axis=0)
    extremes = grid[[curve.argmin(), curve.argmax()]]
    if levels:
        return extremes, f" (two of its {len(levels):,} levels, chosen for lying far apart)"
    column = sample.frame[name].to_numpy(np.float64)[rows]
    steps = np.diff(curve)
    one_curve = not isinstance(sample.outcome, Category) or sample.outcome.ordered
    if one_curve and min(steps[steps > 0].sum(), -steps[steps < 0].sum()) > 0.15 * np.ptp(curve):
        nearest = column[np.abs(column[:, None] - extremes).argmin(axis=0)]
        values = nearest if nearest[0] != nearest[1] else extremes
        return values, " (where the fitted curve is highest and lowest)"
    for share in (0.25, 0.05, 0):
        values = np.quantile(column, [share, 1 - share], method="nearest")
        if values[0] < values[1]:
            break
    return values, ""


def _interactions(problem: Problem, name: str) -> list[str]:
    assert problem.design is not None
    partners: dict[str, None] = {}
    for predictor in problem.design.predictors:
        for matrix in (predictor.fixed, *(term.matrix for term in predictor.terms)):
            for product in matrix.recipe.products:
                columns = [each for factor in product for each in factor.columns]
                if name in columns and len(product) > 1:
                    partners |= dict.fromkeys(each for each in columns if each != name)
    return [f"That is an average: it may differ with {listed(list(partners))}."] * bool(partners)


def _differences_between_groups(fit: SampledPosterior) -> list[Finding]:
    """Of the outcome's own formula. About two thirds of a normal population are within one sd."""
    problem, design = fit.problem, fit.problem.design
    assert design is not None
    found: dict[str, list[str]] = {}
    for predictor in () if problem.rows.groups else design.predictors:
        for term in predictor.terms:
            if predictor.is_main and isinstance(term, GroupTerm):
                for j, sd in enumerate(term.sds):
                    sentence = _spread(
                        problem, predictor, term, j, fit.quantiles(sd, [0.025, 0.5, 0.975])
                    )
                    found.setdefault(term.factor, []).append(sentence)
    return [Finding(factor, sentences) for factor, sentences in found.items()]


def _spread(problem: Problem, predictor: Predictor, term: GroupTerm, j: int, sd: Array) -> str:
    scale, columns, by = scale_of(problem, predictor), term.matrix.columns, ""
    if j > 0 or not term.matrix.has_intercept:
        scale = f"the effect of {columns[j]} on {scale}"
    else:
        for logged, ratio in (("the log odds", "the odds"), ("the log of ", "")):
            if scale.startswith(logged):
                scale, sd, by = ratio + scale.removeprefix(logged), np.exp(sd), " a factor of"
        if columns[1:]:
            scale += f" where {listed(list(columns[1:]))} is zero"
    lower, middle, upper = (_rounded(x, min((sd[2] - sd[0]) / 4, sd[1] - sd[0])) for x in sd)
    return (
        f"In {scale}, about two in three of these groups are within{by} {middle} of the typical "
        f"one (95% range: {lower} to {upper})."
    )
