"""Group effects, ``(columns | factor)``, as in lme4 (Bates et al. 2015, J. Stat. Softw. 67).

With two bars they are uncorrelated. That is a claim about the intercepts where the other columns
are zero, so unlike the correlated model it changes when a column is shifted.
"""

from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Self

import numpy as np
import pandas as pd
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Token

from bayes_models.errors import DataError
from bayes_models.formula.aliases import as_written
from bayes_models.formula.evaluation import evaluate
from bayes_models.formula.terms.base import Scale, Term, WrittenTerm, itself
from bayes_models.formula.wilkinson import Sum, read_sum
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Parameter
from bayes_models.priors import Prior, make_prior

MOST_COLUMNS, MOST_UNCORRELATED_COLUMNS = 6, 30
#: A column whose mean is more than this many sds from zero has its zero far outside the data.
_FAR = 4.0


@dataclass(frozen=True, kw_only=True)
class GroupTerm(Term):
    """Each column has an sd of its own, and if ``correlated`` each pair has a correlation."""

    kind = "group"

    #: The columns of the data whose labels, joined by colons, name a row's group.
    grouping: tuple[str, ...]
    correlated: bool = True

    @property
    def effects(self) -> list[str]:
        return [f"{self.prefix}{column}|{self.factor}" for column in self.matrix.columns]

    @property
    def sds(self) -> list[str]:
        """The standard deviation of each column's effects."""
        return [f"sd({effect})" for effect in self.effects]

    @property
    def scales(self) -> list[Scale]:
        return [Scale(itself, (sd,)) for sd in self.sds]

    @property
    def correlations(self) -> dict[tuple[int, int], str]:
        if not self.correlated:
            return {}
        pairs = combinations(enumerate(self.prefix + name for name in self.matrix.columns), 2)
        return {(i, j): f"cor({a},{b}|{self.factor})" for (i, a), (j, b) in pairs}

    @property
    def intercept_priors(self) -> list[str]:
        if self.matrix.has_intercept and self.correlations:
            return [self.sds[0], self.correlation_prior]
        return []

    @property
    def notes(self) -> list[str]:
        if self.correlated or not self.matrix.has_intercept:
            return []
        slopes = zip(self.matrix.columns[1:], self.matrix.values.T[1:], strict=True)
        return [
            f"With ||, the intercepts of {self.factor} are independent of their slopes at {name} = "
            f"0, which is far from the data. That can hide differences between the slopes. Write "
            f"center({name}), or use one bar."
            for name, values in slopes
            if abs(values.mean()) > _FAR * values.std() > 0
        ]

    def parameters(self) -> list[Parameter]:
        groups = (self.axis,)
        return [
            *(Parameter(name, "positive") for name in self.sds),
            *(Parameter(name, "correlation", "latent") for name in self.correlations.values()),
            *(Parameter(name, "real", "latent", groups) for name in self.effects),
        ]

    def default_priors(self, unit: float) -> dict[str, Prior]:
        priors = {}
        for name, values in zip(self.sds, self.matrix.values.T, strict=True):
            spread = values.std() if np.ptp(values) else abs(values[0]) or 1.0
            priors[name] = make_prior("HalfStudentT", 4, unit / spread)
        if self.correlations:
            priors[self.correlation_prior] = make_prior("LKJ", 1)
        return priors

    def on(self, frame: pd.DataFrame) -> Self:
        index, labels = group_index(frame, self.grouping)
        levels = tuple(dict.fromkeys([*self.levels, *labels]))
        index = pd.Index(levels).get_indexer(labels)[index]
        return replace(self, levels=levels, index=index, matrix=self.matrix.on(frame))


@dataclass(frozen=True, kw_only=True)
class WrittenGroup(WrittenTerm):
    """``(1 + x | g)`` or ``(1 + x || g)``. ``(1 | a/b)`` is two terms, for ``a`` and ``a:b``."""

    columns: Sum
    correlated: bool

    @classmethod
    def read(cls, summand: str) -> list[Self]:
        parts = split_at_bars(summand)
        if not parts:
            return []
        left, *between, right = parts
        if between not in ([], [""]):
            raise DataError(
                f"Cannot read {summand}: add each group term on its own, as (1 + x | g), or for "
                "uncorrelated effects (1 + x || g)."
            )
        bars = "||" if between else "|"
        columns, groupings = read_sum(left), [each for each in read_sum(right).products if each]
        if not groupings or not all(f.is_column for each in groupings for f in each):
            raise DataError(f"Groups are named by columns, as g, a:b or a/b; got {right.strip()}.")
        if not columns.products:
            raise DataError(f"The group term {summand} has no terms. Keep its intercept.")
        return [
            cls(
                text=as_written(f"({left.strip()} {bars} {':'.join(f.code for f in each)})"),
                factors=tuple(columns.factors),
                grouping=tuple(factor.columns[0] for factor in each),
                columns=columns,
                correlated=not between,
            )
            for each in groupings
        ]

    def make(self, frame: pd.DataFrame, prefix: str) -> list[Term]:
        most = MOST_COLUMNS if self.correlated else MOST_UNCORRELATED_COLUMNS
        matrix = evaluate(self.columns, frame, most)
        index, levels = group_index(frame, self.grouping)
        factor = ":".join(self.grouping)
        term = GroupTerm(factor, levels, index, matrix, prefix, grouping=self.grouping)
        return [replace(term, correlated=self.correlated)]

    def clash(self, other: WrittenTerm) -> str | None:
        if not isinstance(other, WrittenGroup) or set(self.grouping) != set(other.grouping):
            return None
        mine, theirs = (set(map(frozenset, each.columns.products)) for each in (self, other))
        if not mine & theirs:
            return None
        both, groups = f"{self.text} and {other.text}", self.text.rpartition("| ")[2][:-1]
        if mine & theirs != {frozenset()} or mine == theirs:
            return f"{both} give the same effect twice. Keep it in one of them."
        first, second = sorted((self.columns, other.columns), key=lambda each: len(each.products))
        slopes = second.text.removeprefix("1 +").strip()
        return (
            f"{both} each have an intercept, written or not. Write ({first.text} + {slopes} | "
            f"{groups}), or for uncorrelated effects ({first.text} | {groups}) + (0 + {slopes} | "
            f"{groups})."
        )


def split_at_bars(summand: str) -> list[str]:
    """``(a | b)`` as ``a`` and ``b``. Nothing, unless it is one pair of brackets around bars."""
    depth, bars = 0, []
    for token in tokenize(summand):
        if depth == 0 and (token.token != "(" or token.source_start > 0):
            return []
        if token.kind is Token.Kind.CONTEXT:
            depth += 1 if token.token in "([" else -1
        elif token.kind is Token.Kind.OPERATOR and depth == 1:
            span = range(token.source_start, token.source_end + 1)
            bars += [i for i in span if summand[i] == "|"]
    if depth or not bars:
        return []
    return [summand[start + 1 : end] for start, end in pairwise([0, *bars, len(summand) - 1])]


def group_index(frame: pd.DataFrame, names: tuple[str, ...]) -> tuple[Array, tuple[str, ...]]:
    """Each row's group, and the groups' labels."""
    index, levels = Column(names[0], frame[names[0]]).labels()
    for name in names[1:]:
        inner, labels = Column(name, frame[name]).labels()
        pairs, index = np.unique(index * len(labels) + inner, return_inverse=True)
        levels = tuple(f"{levels[p // len(labels)]}:{labels[p % len(labels)]}" for p in pairs)
    if len(set(levels)) < len(levels):
        raise DataError(f"Labels with ':' make the groups of {':'.join(names)} ambiguous. Rename.")
    return index, levels
