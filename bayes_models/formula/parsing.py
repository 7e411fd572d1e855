"""Split a formula into its outcome and its right-hand sides. Nothing in it is run here."""

import ast
import importlib
import inspect
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations

from formulaic.errors import FormulaicError

from bayes_models.errors import DataError
from bayes_models.formula import terms
from bayes_models.formula.aliases import aliased_column, as_written, with_aliases
from bayes_models.formula.expressions import Expression, read_expression
from bayes_models.formula.names import MAIN
from bayes_models.formula.terms.base import WrittenTerm
from bayes_models.formula.wilkinson import Sum, read_sum, summands

LONGEST = 20_000


@dataclass(frozen=True)
class RightSide:
    """What one linear predictor is made of."""

    #: `MAIN`, or the family parameter to the left of ``~``.
    parameter: str
    fixed: Sum
    terms: tuple[WrittenTerm, ...]
    #: What is inside each ``offset()``: a known part of the predictor.
    offsets: tuple[Expression, ...] = ()

    @property
    def factors(self) -> list[Expression]:
        """Those with coefficients or effects."""
        return [*self.fixed.factors, *(each for term in self.terms for each in term.factors)]


@dataclass(frozen=True)
class Formula:
    """``outcome ~ fixed + (terms | g) + ...``, and perhaps more such as ``sigma ~ x``."""

    #: As it was given. Several formulas are joined by semicolons.
    text: str
    outcome: Expression
    #: The outcome's first.
    sides: tuple[RightSide, ...]

    @property
    def terms(self) -> list[WrittenTerm]:
        """The terms with effects of their own, on all the right-hand sides."""
        return [term for side in self.sides for term in side.terms]

    @cached_property
    def factors(self) -> list[Expression]:
        """Every factor on the right-hand sides, but for the grouping columns."""
        fixed = [factor for side in self.sides for factor in side.fixed.factors]
        of_terms = [factor for term in self.terms for factor in term.factors]
        offsets = [each for side in self.sides for each in side.offsets]
        return list(dict.fromkeys([*fixed, *of_terms, *offsets]))

    @property
    def explanatory_columns(self) -> list[str]:
        """The columns whose effect is estimated: not those that only an offset or a group reads."""
        factors = [each for side in self.sides for each in side.fixed.factors]
        factors += [each for term in self.terms for each in term.factors]
        return list(dict.fromkeys(name for factor in factors for name in factor.columns))

    @property
    def grouping(self) -> list[str]:
        """The columns that define groups."""
        return list(dict.fromkeys(name for term in self.terms for name in term.grouping))

    @property
    def columns(self) -> list[str]:
        """The columns that the right-hand sides read, as the formula spells them."""
        names = [name for factor in self.factors for name in factor.columns]
        return list(dict.fromkeys([*names, *self.grouping]))

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The columns that the outcome is made of."""
        return self.outcome.columns

    def jumps_in(self, column: str) -> bool:
        """Whether some term is a step function of this column."""
        return any(column in factor.steps for factor in self.factors)


def parse(given: object) -> Formula:
    """Read the ``formula=`` argument: one formula, a list, or text with semicolons between."""
    parts = given if isinstance(given, list | tuple) else [given]
    text = "; ".join(map(str, parts))
    formulas = [each.split("~") for each in with_aliases(text[:LONGEST]).split(";") if each.strip()]
    is_text = all(isinstance(part, str) for part in parts) and len(text) <= LONGEST
    if not is_text or {len(sides) for sides in formulas} != {2}:
        raise DataError(
            'formula must be text such as "y ~ x + (1 | g)", or a list such as ["y ~ x", '
            f'"sigma ~ x"], of at most {LONGEST:,} characters; got {text[:200]!r}.'
        )
    try:
        (left, right), *others = formulas
        outcome = _outcome(left.strip())
        sides = [_right_side(MAIN, right)]
        sides += [_right_side(_parameter(left.strip()), right) for left, right in others]
    except DataError as error:
        raise DataError(as_written(str(error))) from None
    except (FormulaicError, SyntaxError, RecursionError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else str(error).partition("\n")[0]
        if "Missing operator" in reason:
            reason = "Put + between terms, and a name with spaces in `back quotes`."
        raise DataError(f"Cannot read the formula {text!r}: {as_written(reason)}") from None
    return Formula(text, outcome, tuple(sides))


def with_side(formula: Formula, parameter: str, added: Sequence[str]) -> Formula:
    """With terms added to a parameter's formula. If it has none, it starts from the outcome's.

    There an ``offset()`` becomes a term with a slope, since the parameter has another link.
    """
    texts = [each.strip() for each in with_aliases(formula.text).split(";") if each.strip()]
    places = {side.parameter: i for i, side in enumerate(formula.sides)}
    if parameter not in places:
        right = " ".join(
            f"{sign} {summand.replace('offset', 'I', 1) if _offset(sign, summand) else summand}"
            for sign, summand in summands(texts[0].partition("~")[2])
        )
        places[parameter] = len(texts)
        texts.append(f"{parameter} ~ {right.strip().removeprefix('+').strip()}")
    texts = [as_written(each) for each in texts]
    texts[places[parameter]] += "".join(f" + {term}" for term in added)
    return parse(texts)


def _outcome(text: str) -> Expression:
    """The left of ``~`` is one column or arithmetic, with or without ``I()``."""
    if not text:
        raise DataError("formula needs exactly one outcome to the left of ~.")
    if braced := re.fullmatch(r"\{(.*)\}", text, re.DOTALL):
        return read_expression(braced[1])
    if not text.isidentifier():
        if ":" in text and not re.search("['\"]", text):
            raise DataError(f"For a product as the outcome, write I({text.replace(':', ' * ')}).")
        match ast.parse(text, mode="eval").body:
            # Elsewhere a + b can mean two outcomes, or successes and failures.
            case ast.BinOp(left, ast.Add(), right) if not any(map(_is_number, (left, right))):
                raise DataError(
                    f"formula needs exactly one outcome to the left of ~. For the sum, write "
                    f"I({text}); for successes in trials, give the trials as n=."
                )
            case ast.BinOp(op=ast.BitOr(), right=ast.Call() | ast.BinOp()):
                raise DataError(
                    f"Cannot read the outcome {text}: trials, exposure and censoring are the "
                    "arguments n=, exposure= and censored=."
                )
    return read_expression(text)


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant)


def _parameter(text: str) -> str:
    name = aliased_column(text)
    if name is None:
        raise DataError(
            f"Only the first formula has an outcome. A later one starts with the name of a "
            f"parameter, as sigma ~ x, and its link is implied; got {text} ~."
        )
    return name


def _right_side(parameter: str, text: str) -> RightSide:
    fixed: list[str] = []
    found: list[WrittenTerm] = []
    offsets: list[Expression] = []
    if not text.strip():
        raise DataError("The formula has nothing to the right of ~. For no predictors, write ~ 1.")
    for sign, summand in summands(text):
        if offset := _offset(sign, summand):
            if offset in offsets:
                raise DataError(f"The formula has {summand} twice. Leave one out.")
            offsets.append(offset)
            continue
        written = [term for kind in _kinds() for term in kind.read(summand)]
        if not written:
            fixed.append(f"{sign} {summand}")
        elif "-" in sign:
            raise DataError(f"The term {summand} can only be added, not taken away.")
        found += written
    for first, second in combinations(found, 2):
        if problem := first.clash(second):
            raise DataError(problem)
    fixed += [f"+ {each}" for term in found for each in term.fixed]
    fixed_part = read_sum(" ".join(fixed).strip().removeprefix("+"))
    return RightSide(parameter, fixed_part, tuple(found), tuple(offsets))


def _offset(sign: str, summand: str) -> Expression | None:
    """What is inside ``offset()``, if that is the whole summand."""
    if not re.match(r"offset\s*\(", summand) or ":" in summand:
        return None
    match ast.parse(summand, mode="eval").body:
        case ast.Call(args=[inside], keywords=[]):
            if "-" in sign:
                raise DataError(f"To subtract it, write + offset(-({ast.unparse(inside)})).")
            return read_expression(ast.unparse(inside))
        case ast.Call():
            raise DataError(f"In {summand}, offset() takes one column or expression.")
    return None


@cache
def _kinds() -> list[type[WrittenTerm]]:
    """The kinds of term: those that the files in ``terms`` define."""
    for module in pkgutil.iter_modules(terms.__path__):
        importlib.import_module(f"{terms.__name__}.{module.name}")
    kinds = WrittenTerm.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
    return [kind for kind in kinds if not inspect.isabstract(kind)]
