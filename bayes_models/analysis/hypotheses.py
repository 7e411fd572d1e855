"""A planned comparison, such as ``(B + C) / 2 > A``. The text is parsed, and never run."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.analysis.averages import regression_design
from bayes_models.analysis.contrasts import with_one_number
from bayes_models.analysis.levels import LevelOptions, level_means, what_to_compare
from bayes_models.analysis.tables import crossed, judged
from bayes_models.errors import DataError, unknown
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.aliases import aliased_column, as_written, with_aliases
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import probability
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

_LONGEST = 1000
_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
}
_FUNCTIONS: dict[str, np.ufunc] = {"abs": np.abs, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
_FORM = (
    'Write one comparison by > or <, such as "(B + C) / 2 > A", of names, numbers, + - * / ** and '
    f"{', '.join(_FUNCTIONS)}. A name such as `arm[T.b]` or `2020` goes in back quotes."
)


def hypothesis(
    fit: SampledPosterior, text: str, options: LevelOptions, prob: float, draws: bool
) -> pd.DataFrame | Array:
    """See `Fit.hypothesis`."""
    probability(prob)
    left, relation, right = _parsed(text)
    names = [
        name
        for side in (left, right)
        for node in ast.walk(side)
        if isinstance(node, ast.Name) and (name := aliased_column(node.id)) is not None
    ]
    if not names:
        raise DataError(f"The hypothesis {text!r} compares only numbers. {_FORM}")
    strata, notes, lacking = None, [], np.zeros(1, bool)
    if options.at is None:
        if options.given:
            raise DataError(f"{options.given[0]}= is for adjusted means. Name their column as at=.")
        values = {name: fit.draws(name)[:, None] for name in names}
    else:
        regression_design(fit)
        column, options = _compared_column(options)
        name = what_to_compare(fit.problem, column, ())
        found = level_means(fit, name, with_one_number(fit.problem, column, options))
        for strange in (name for name in names if name not in found.labels):
            raise DataError(unknown(f"level of {column}", strange, found.labels))
        places = found.labels.get_indexer(names)
        values = {name: found.draws[:, i] for name, i in zip(names, places, strict=True)}
        strata, lacking = found.strata, found.lacking[places].any(axis=0)
        notes = [
            f"Each level of {column} stands for its {found.name}.",
            *found.notes,
            *found.cautions,
        ]
    with np.errstate(all="ignore"):
        first, second = _value(left, values), _value(right, values)
        differences = np.subtract(first, second)
    if np.isnan(differences).any():
        raise DataError(
            f"In some draws {text!r} has no value, as for the log of a negative number."
        )
    if draws:
        return differences
    estimates, causes = judged(differences, prob, "this difference", lacking=lacking)
    table = pd.DataFrame(estimates, crossed(strata, pd.Index([text])), ESTIMATES)
    table["prob"] = np.where(lacking, np.nan, relation(first, second).mean(axis=0))
    what = "The left side less the right. prob is the posterior probability that the claim holds."
    return noted(table, [what, *notes, *causes])


def _compared_column(options: LevelOptions) -> tuple[str, LevelOptions]:
    """The column whose levels are named, and the options with what else ``at=`` sets."""
    at = options.at
    if isinstance(at, str):
        return at, replace(options, at=None)
    if isinstance(at, Mapping) and len(free := [n for n, x in at.items() if x is None]) == 1:
        others = {name: value for name, value in at.items() if value is not None}
        return free[0], replace(options, at=others or None)
    raise DataError(
        'at must name the column whose levels are compared, as at="arm"; or to set others too, as '
        f'{{"arm": None, "age": 60}}; got {at!r}.'
    )


def _parsed(text: object) -> tuple[ast.expr, Callable[..., Array], ast.expr]:
    if isinstance(text, str) and len(text) <= _LONGEST:
        try:
            match ast.parse(with_aliases(text).strip(), mode="eval").body:
                case ast.Compare(left, [relation], [right]) if type(relation) in _OPERATORS:
                    return left, _OPERATORS[type(relation)], right
        except SyntaxError, ValueError, RecursionError, MemoryError:
            pass
    raise DataError(f"Cannot read the hypothesis {str(text)[:200]!r}. {_FORM}")


def _value(node: ast.expr, values: Mapping[str, Array]) -> Array | float:
    match node:
        case ast.Constant(int() | float() as number) if abs(number) < 1e300:
            return float(number)
        case ast.Name(alias) if (name := aliased_column(alias)) is not None:
            return values[name]
        case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](_value(operand, values))
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](_value(left, values), _value(right, values))
        case ast.Call(ast.Name(function), [argument], []) if function in _FUNCTIONS:
            return _FUNCTIONS[function](_value(argument, values))
    raise DataError(f"Cannot read {as_written(ast.unparse(node))} in the hypothesis. {_FORM}")
