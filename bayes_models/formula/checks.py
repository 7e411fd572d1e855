"""Refuse a formula that cannot be fitted as written, for this model or on these rows."""

from collections.abc import Iterable

import pandas as pd

from bayes_models.errors import DataError, listing, unknown
from bayes_models.formula.design import LINK_OF_SUPPORT
from bayes_models.formula.evaluation import count_levels
from bayes_models.formula.expressions import Expression
from bayes_models.formula.parsing import Formula
from bayes_models.inputs.columns import label_text
from bayes_models.registry import ModelSpec


def check_parameters(spec: ModelSpec, formula: Formula) -> None:
    """Each formula after the first must be for another of the family's own parameters."""
    possible = [
        name
        for name, each in spec.parameters.items()
        if each.prior and each.support in LINK_OF_SUPPORT and not (each.per or each.between)
    ]
    named = [side.parameter for side in formula.sides[1:]]
    for name in named:
        twin = spec.parameters.get(name)
        if twin and (source := twin.square_of or twin.square_root_of):
            raise DataError(f"{name} follows from {source}: write the formula as {source} ~ ...")
        if not possible:
            raise DataError(
                f"{spec.name} takes one formula: it has no other parameter to give one to."
            )
        if name not in possible:
            raise DataError(
                "The first formula is the outcome's, and any other is a parameter's. "
                + unknown("parameter", name, possible)
            )
        if named.count(name) > 1:
            raise DataError(f"{name} has two formulas. Put their terms in one.")


def check_continues(first: Formula, further: Formula) -> None:
    """Further rows may keep the outcome under another name, and nothing else may change."""
    is_renamed = first.outcome.is_column and further.outcome.is_column
    if further.sides != first.sides or not (is_renamed or further.outcome == first.outcome):
        raise DataError(f"Further rows keep the formula {first.text}. Leave out formula=.")


def check_factors(factors: Iterable[Expression], frame: pd.DataFrame) -> None:
    """A category needs two levels, and can only be compared with a level that it has."""
    for factor in factors:
        if factor.is_category(frame) and count_levels(factor, frame) < 2:
            coded = factor.coded or factor
            only = repr(label_text(frame[coded.columns[0]].iloc[0]))
            raise DataError(
                f"The category {coded.label!r} is constant: it has only "
                f"{f'the level {only}' if coded.is_column else 'one level'}. "
                "Leave it out of the formula."
            )
        for name, value in factor.equalities:
            is_text = isinstance(frame[name].dtype, pd.CategoricalDtype)
            if is_text and not isinstance(value, str):
                raise DataError(
                    f"In {factor.label}, {name} is a category, so put its level in quotes: one of "
                    f"{listing(frame[name].cat.categories)}."
                )
            if not is_text and isinstance(value, str):
                raise DataError(f"In {factor.label}, {name} holds numbers: leave out the quotes.")
            if is_text and value not in frame[name].cat.categories:
                problem = unknown("level", value, frame[name].cat.categories)
                raise DataError(f"In {factor.label}: {problem}")
