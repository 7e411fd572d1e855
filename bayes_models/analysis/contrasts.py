"""Which group or level is best, and how far one is above another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bayes_models.analysis.compared import compared
from bayes_models.analysis.group_posteriors import Draws, Groups, groups_of
from bayes_models.analysis.heavy_tails import tails_of
from bayes_models.analysis.levels import (
    LevelMeans,
    LevelOptions,
    is_of_levels,
    level_means,
    what_to_compare,
    why_no_ratio,
)
from bayes_models.analysis.tables import crossed
from bayes_models.errors import DataError, NoReferenceError, listing, unknown
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import BY, Array
from bayes_models.inputs.settings import probability
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import SUPPORTS
from bayes_models.problem import Problem
from bayes_models.reference.tails import Tails, side_by_side
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: A quantity that could be negative has a ratio if it is positive down to this quantile.
_RARELY = 0.001
_NEAR_ZERO = "the baseline could be arbitrarily near zero"


@dataclass(frozen=True)
class _Comparison:
    """Groups or levels, and the posterior of the quantity by which they are compared."""

    labels: pd.Index
    #: The quantity, as a reader should see it.
    name: str
    #: With an element for each label. None where the draws are to speak for themselves.
    tails: Tails | None
    #: The posterior for the labels at some positions.
    among: Callable[[Sequence[int]], Groups]
    #: Whether the quantity could be negative, whatever the posterior says.
    signed: bool
    notes: Sequence[str] = ()
    #: Why no ratio is given; empty if one is.
    no_ratio: str = ""
    #: In place of ``tails``, those of every label and of their differences, if they are known.
    known: Tails | None = None
    #: The labels whose values are not estimable from the data.
    lacking: frozenset[str] = frozenset()


def _comparisons(
    result: SampledPosterior | ExactPosterior,
    parameter: str | None,
    options: LevelOptions,
    labels: Sequence[object] = (),
) -> tuple[list[_Comparison], pd.Index | None]:
    """One for each stratum, and the strata's labels if there are several."""
    problem = result.problem
    parameter = what_to_compare(problem, parameter, labels)
    if is_of_levels(problem, parameter):
        if isinstance(result, SampledPosterior):
            found = level_means(result, parameter, options, labels)
            return _of_levels(found), found.strata
        if parameter is not None or outcome_of(problem.spec).categories(problem.rows):
            raise NoReferenceError("A regression's levels and categories are compared on a bm.fit.")
    if options.given:
        raise DataError(f"{options.given[0]}= is for the levels of a regression. Leave it out.")
    quantity, columns = compared(problem, parameter), problem.rows.columns
    terms = problem.design.terms if problem.design and not problem.rows.groups else ()
    notes = [
        f"Name {term.factor!r} in place of the parameter to compare expected outcomes."
        for term in terms
        if parameter in term.effects and term.factor in design_of(problem.rows).frame
    ]
    own = quantity.parameter and problem.parameters[quantity.parameter]
    comparison = _Comparison(
        pd.Index(quantity.groups, name=columns.get(BY) or columns.get("group", "group")),
        quantity.name,
        result.tails(quantity.parameter),
        partial(groups_of, result, quantity),
        SUPPORTS[own.support][0] < 0 if own else _is_real(problem),
        notes,
        why_no_ratio(problem) if parameter is None else "",
    )
    return [comparison], None


def _is_real(problem: Problem) -> bool:
    return problem.spec.inputs[problem.spec.outcome].kind == "real"


def _of_levels(found: LevelMeans) -> list[_Comparison]:
    def among(draws: Array, which: Sequence[int]) -> Draws:
        return Draws(lambda i: draws[:, which[i]], len(which))

    return [
        _Comparison(
            found.labels,
            found.name,
            None,
            partial(among, draws),
            _is_real(found.quantity.problem),
            [*found.notes, *found.cautions],
            found.no_ratio,
            found.known_tails,
            frozenset(found.labels[lacking]),
        )
        for draws, lacking in zip(np.moveaxis(found.draws, 2, 0), found.lacking.T, strict=True)
    ]


def _stacked(tables: Sequence[pd.DataFrame], strata: pd.Index | None) -> pd.DataFrame:
    """The strata's tables, one below the other."""
    notes = dict.fromkeys(note for table in tables for note in table.attrs["notes"])
    values, first = np.vstack(tables), tables[0]
    return noted(pd.DataFrame(values, crossed(strata, first.index), first.columns), notes)


def best(
    result: SampledPosterior | ExactPosterior,
    parameter: str | None,
    lower_is_better: bool,
    options: LevelOptions | None = None,
) -> pd.DataFrame:
    """See `Fit.best`."""
    options = with_one_number(result.problem, parameter, options or LevelOptions())
    comparisons, strata = _comparisons(result, parameter, options)
    return _stacked([_best(each, lower_is_better) for each in comparisons], strata)


def with_one_number(problem: Problem, name: str | None, options: LevelOptions) -> LevelOptions:
    """Unless a category is named, ordered ones count by their scores. Others have no one number."""
    categories = outcome_of(problem.spec).categories(problem.rows)
    if not categories or options.category is not None or options.kind != "mean":
        return options
    if not is_of_levels(problem, what_to_compare(problem, name, ())):
        return options
    if design_of(problem.rows).main.cutpoints is None:
        raise DataError(
            f"Say which category of {problem.rows.columns[problem.spec.outcome]} should be likely, "
            f"as category={categories[-1]!r}."
        )
    return replace(options, kind="score")


def _best(comparison: _Comparison, lower_is_better: bool) -> pd.DataFrame:
    if comparison.lacking:
        cause = next(note for note in comparison.notes if note.startswith("The data have no"))
        raise DataError(
            f"{listing(sorted(comparison.lacking))} cannot be ranked. {cause.partition('. ')[0]}. "
            "Give its coefficients a prior of your own, or compare where there are data, by at= "
            "or data=."
        )
    groups, tails = comparison.among(range(len(comparison.labels))), comparison.tails
    if tails is None:
        tails = _tails_of_draws(groups, comparison.known)
    tails = tails.negated() if lower_is_better else tails
    # A loss is unbounded if the group itself may be far down, or any other far up.
    far_up = np.less_equal(tails.upper, 1)
    unbounded = np.less_equal(tails.lower, 1) | (far_up.sum() - far_up > 0)
    chances, losses = groups.best(-1.0 if lower_is_better else 1.0, far_up & ~unbounded)
    losses = np.where(unbounded, np.inf, np.maximum(losses, 0))
    if len(chances) == 1:
        losses, unbounded = np.zeros(1), np.zeros(1, bool)

    notes = [f"The best group has the {'low' if lower_is_better else 'high'}est {comparison.name}."]
    notes += comparison.notes
    if unbounded.any():
        notes.append(
            f"An expected loss is infinite, since some posterior has no finite mean: "
            f"{tails.cause}. Go by prob_best and by contrasts."
        )
    table = pd.DataFrame({"prob_best": chances, "expected_loss": losses}, comparison.labels)
    return noted(table, [*notes, *groups.notes])


def _tails_of_draws(groups: Groups, known: Tails | None) -> Tails:
    assert isinstance(groups, Draws)
    if known:
        return side_by_side([known], groups.count)
    return tails_of(np.stack([groups.draws_of(i) for i in range(groups.count)], axis=1))


def contrast(
    result: SampledPosterior | ExactPosterior,
    group: object,
    baseline: object,
    parameter: str | None,
    prob: float,
    options: LevelOptions | None = None,
) -> pd.DataFrame:
    """See `Fit.contrast`."""
    probability(prob)
    each, strata = _comparisons(result, parameter, options or LevelOptions(), (group, baseline))
    return _stacked([_contrast(one, group, baseline, prob) for one in each], strata)


def contrast_of(found: LevelMeans, level: str, baseline: str, prob: float) -> pd.DataFrame:
    """As `contrast`, from means that are at hand."""
    tables = [_contrast(each, level, baseline, prob) for each in _of_levels(found)]
    return _stacked(tables, found.strata)


def contrast_draws(
    fit: SampledPosterior,
    group: object,
    baseline: object,
    parameter: str | None,
    options: LevelOptions,
) -> Array:
    """With one column for each row that `contrast` gives."""
    columns = []
    for comparison in _comparisons(fit, parameter, options, (group, baseline))[0]:
        pair = comparison.among(_positions(tuple(comparison.labels), group, baseline))
        assert isinstance(pair, Draws)
        ratios = pair.ratios * (np.nan if _why_no_ratio(comparison, pair) else 1)
        columns += [pair.differences, ratios, ratios - 1]
    return np.stack(columns, axis=1)


def _why_no_ratio(comparison: _Comparison, pair: Groups) -> str:
    lowest = pair.quantiles(_RARELY).min()
    if not comparison.no_ratio and (lowest < 0 or (comparison.signed and lowest == 0)):
        return "the values may be zero or negative"
    return comparison.no_ratio


def _contrast(
    comparison: _Comparison, group: object, baseline: object, prob: float
) -> pd.DataFrame:
    at = _positions(tuple(comparison.labels), group, baseline)
    pair, (first, second) = comparison.among(at), comparison.labels[at]
    notes = [f"{first} against {second}, by the {comparison.name}.", *comparison.notes]

    gap, tails = _tails_of_contrast(comparison, pair, at)
    difference, causes = gap.corrected(pair.difference(prob)), gap.notes("the difference")
    ratio = np.full(len(ESTIMATES), np.nan)
    why = _why_no_ratio(comparison, pair)
    if not why:
        floor = pair.quantiles(0.5)[1] / 10 if comparison.signed else 0.0
        ratio = tails.corrected(pair.ratio(prob, floor))
        if (tails.missing, tails.cause) == (gap.missing, gap.cause):
            causes = tails.notes("the difference, the ratio and the lift")
        else:
            causes += tails.notes("the ratio and the lift")

    rows = {"difference": difference, "ratio": ratio, "lift": ratio - [1, 0, 1, 1, 1]}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)
    table["prob_greater"] = np.where(table["median"].isna(), np.nan, pair.chance_above())
    if comparison.lacking & {first, second}:
        table[["mean", "sd", "prob_greater"]], causes = np.nan, []
    causes += [f"There is no ratio or lift, since {why}."] if why else []
    return noted(table, [*notes, *causes, *pair.notes])


def _tails_of_contrast(comparison: _Comparison, pair: Groups, at: list[int]) -> tuple[Tails, Tails]:
    """Of the difference, and of the ratio."""
    if comparison.tails is None:
        assert isinstance(pair, Draws)
        return comparison.known or tails_of(pair.differences), tails_of(pair.ratios)
    a, b = (comparison.tails.at(i) for i in at)
    # A normal mean has some density at zero. That counts only within about 4.6 sds of it.
    is_near = comparison.signed and pair.quantiles(_RARELY)[1] < pair.quantiles(0.5)[1] / 3
    near_zero = Tails(1, 1) if is_near else Tails(upper=b.zero)
    return a.minus(b), a.plus(Tails(near_zero.lower, near_zero.upper, cause=_NEAR_ZERO))


def _positions(groups: tuple[str, ...], first: object, second: object) -> list[int]:
    labels = [label_text(first), label_text(second)]
    for label in labels:
        if label not in groups:
            raise DataError(unknown("group", label, groups))
    if labels[0] == labels[1]:
        raise DataError(f"Name two different groups; got {labels[0]!r} twice.")
    return [groups.index(label) for label in labels]
