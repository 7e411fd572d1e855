"""Make a `Design` from a formula and a typed frame, and keep its names apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from bayes_models.errors import DataError, listing
from bayes_models.formula.design import LINK_OF_SUPPORT, Design, Predictor, SavedColumns
from bayes_models.formula.evaluation import MOST_COLUMNS, evaluate
from bayes_models.formula.matrix import Matrix
from bayes_models.formula.names import ALL_SLOPES, MAIN, main_of, prefix_of
from bayes_models.formula.parsing import Formula, RightSide, parse
from bayes_models.formula.terms.base import Term
from bayes_models.formula.wilkinson import Sum
from bayes_models.inputs.rows import BY, Array
from bayes_models.registry import ModelSpec
from bayes_models.registry.spec import SOFTMAX

#: No parameter may be called like a dimension of the draws, or like another key in ``priors=``.
_RESERVED = ("chain", "draw", "joint")


def make_design(
    spec: ModelSpec,
    formula: Formula,
    frame: pd.DataFrame,
    like: Design | None = None,
    categories: Sequence[str] = (),
) -> Design:
    """Evaluate the right-hand sides on a typed frame.

    ``like`` is the same formula's design on fewer rows. Its columns keep their labels.
    ``categories`` are the outcome's, if it has any.
    """
    predictors = _predictors(spec, formula, frame, categories)
    if like is not None:
        spelling = {
            label: column
            for predictor in like.predictors
            for matrix in (predictor.fixed, *(term.matrix for term in predictor.terms))
            for label, column in zip(matrix.recipe.labels, matrix.columns, strict=True)
            if f"I({label})" != column  # `_set_apart` decides on those afresh
        }
        predictors = [_respelt(predictor, spelling) for predictor in predictors]
    return Design(formula, frame, _with_free_axes(spec, _set_apart(spec, predictors)))


def restore_design(
    spec: ModelSpec,
    text: str,
    frame: pd.DataFrame,
    layout: Sequence[SavedColumns],
    categories: Sequence[str] = (),
) -> Design:
    """A saved design. The saved labels hold, however a later formulaic spells them."""
    formula, saved = parse(text), iter(layout)

    def restored(matrix: Matrix) -> tuple[Matrix, Array | None]:
        own = next(saved)
        if len(own.columns) != len(matrix.columns):
            raise DataError(f"{text} no longer gives the saved columns {listing(own.columns)}.")
        return replace(matrix, columns=tuple(own.columns)), own.prior_at

    predictors = []
    for predictor in _predictors(spec, formula, frame, categories):
        (fixed, prior_at), terms = restored(predictor.fixed), []
        for term in predictor.terms:
            matrix, at = restored(term.matrix)
            terms.append(replace(term, matrix=matrix, prior_at=at))
        predictors.append(replace(predictor, fixed=fixed, prior_at=prior_at, terms=tuple(terms)))
    return Design(formula, frame, _with_free_axes(spec, predictors))


def _predictors(
    spec: ModelSpec, formula: Formula, frame: pd.DataFrame, categories: Sequence[str]
) -> list[Predictor]:
    assert spec.family is not None
    predictors = [_predictor(spec, side, frame) for side in formula.sides]
    if spec.family.link != SOFTMAX:
        return predictors
    main, *others = predictors
    _refuse_for_each_category(spec, main, len(categories))

    def of_category(position: int, category: str) -> Predictor:
        terms = tuple(replace(term, prefix=prefix_of(MAIN, category)) for term in main.terms)
        parameter = main_of(position)
        return replace(main, parameter=parameter, terms=terms, link="logit", category=category)

    return [*(of_category(*each) for each in enumerate(categories[1:], 1)), *others]


def _refuse_for_each_category(spec: ModelSpec, main: Predictor, categories: int) -> None:
    if main.offsets is not None:
        raise DataError(
            f"{spec.name} has a predictor for each category, so an offset has no one meaning. "
            f"Make {main.offsets.columns[0]} an ordinary term."
        )
    if (count := (categories - 1) * len(main.fixed.columns)) > MOST_COLUMNS:
        raise DataError(
            f"With {categories} categories there would be {count:,} coefficients; the limit is "
            f"{MOST_COLUMNS:,}. Use fewer terms, or merge categories."
        )


def _predictor(spec: ModelSpec, side: RightSide, frame: pd.DataFrame) -> Predictor:
    assert spec.family is not None
    is_main = side.parameter == MAIN
    if is_main and spec.inputs[spec.outcome].kind == "label" and spec.family.link != SOFTMAX:
        # The family's own parameters take the intercept's place, declared as cutpoints or not.
        fixed = evaluate(side.fixed, frame, hide_intercept=True)
    elif side.fixed.products:
        fixed = evaluate(side.fixed, frame)
    else:
        raise DataError(f"The formula's fixed part, {side.fixed.text}, has no terms. Keep its 1.")
    link = spec.family.link if is_main else LINK_OF_SUPPORT[spec.parameters[side.parameter].support]
    terms = tuple(t for each in side.terms for t in each.make(frame, prefix_of(side.parameter)))
    return Predictor(
        side.parameter,
        fixed,
        terms,
        link=link,
        offsets=_offsets(side, frame),
        cutpoints=spec.family.cutpoints if is_main else None,
    )


def _offsets(side: RightSide, frame: pd.DataFrame) -> Matrix | None:
    for each in side.offsets:
        if each.is_category(frame) or each.width > 1:
            raise DataError(f"In offset({each.label}), give a single column of numbers.")
    if not side.offsets:
        return None
    text = " + ".join(f"offset({each.label})" for each in side.offsets)
    return evaluate(Sum(text, tuple((each,) for each in side.offsets)), frame)


def _respelt(predictor: Predictor, spelling: Mapping[str, str]) -> Predictor:
    def respelt(matrix: Matrix) -> Matrix:
        return replace(matrix, columns=tuple(spelling.get(name, name) for name in matrix.columns))

    terms = tuple(replace(term, matrix=respelt(term.matrix)) for term in predictor.terms)
    return replace(predictor, fixed=respelt(predictor.fixed), terms=terms)


def _set_apart(spec: ModelSpec, predictors: Sequence[Predictor]) -> list[Predictor]:
    """Spell a column ``x`` as ``I(x)`` where its coefficient's name would be another's."""
    taken = {*spec.parameters, *_RESERVED, *(each.prefix + ALL_SLOPES for each in predictors)}

    def apart(matrix: Matrix, prefix: str, suffix: str = "") -> Matrix:
        columns = []
        for column in matrix.columns:
            while prefix + column + suffix in taken:
                column = f"I({column})"
            taken.add(prefix + column + suffix)
            columns.append(column)
        return replace(matrix, columns=tuple(columns))

    found = []
    # The main predictor is last to choose: sigma_x is the slope of x in sigma's formula.
    for predictor in reversed(predictors):
        terms = tuple(
            replace(term, matrix=apart(term.matrix, term.prefix, f"|{term.factor}"))
            for term in predictor.terms
        )
        found.append(
            replace(predictor, fixed=apart(predictor.fixed, predictor.prefix), terms=terms)
        )
    return found[::-1]


def _with_free_axes(spec: ModelSpec, predictors: Sequence[Predictor]) -> tuple[Predictor, ...]:
    """PyMC and xarray keep dimensions and variables in one namespace, so an axis may give way."""
    taken = {*spec.parameters, *spec.inputs, *_RESERVED, MAIN, BY, "row"}
    taken |= {parameter.name for each in predictors for parameter in each.parameters}
    factors = {term.factor for each in predictors for term in each.terms}

    def with_free_axis(term: Term) -> Term:
        if term.factor not in taken:
            return term
        name = f"{term.factor}_level"
        while name in taken or name in factors:
            name += "_"
        return replace(term, axis_name=name)

    return tuple(replace(p, terms=tuple(map(with_free_axis, p.terms))) for p in predictors)
