"""Group effects, ``(columns | factor)``, as in lme4 (Bates et al. 2015, J. Stat. Softw. 67)."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.formula.matrix import evaluate
from bayes_models.formula.terms.base import Scale, Term
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Axis, Parameter
from bayes_models.priors import Prior, make_prior


@dataclass(frozen=True, kw_only=True)
class GroupTerm(Term):
    """Each column has an sd of its own, and each pair a correlation."""

    kind = "group"

    #: The columns of the data whose labels, joined by colons, name a row's group.
    grouping: tuple[str, ...]

    @property
    def effects(self) -> list[str]:
        return [f"{self.prefix}{column}|{self.factor}" for column in self.matrix.columns]

    @property
    def sds(self) -> list[str]:
        """The standard deviation of each column's effects."""
        return [f"sd({effect})" for effect in self.effects]

    @property
    def scales(self) -> list[Scale]:
        return [Scale(_itself, (sd,)) for sd in self.sds]

    @property
    def correlations(self) -> dict[tuple[int, int], str]:
        pairs = combinations(enumerate(self.prefix + name for name in self.matrix.columns), 2)
        return {(i, j): f"cor({a},{b}|{self.factor})" for (i, a), (j, b) in pairs}

    def parameters(self) -> list[Parameter]:
        groups = (Axis(self.factor, self.levels),)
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
            priors[self.correlation_prior] = make_prior("LKJ", 2)
        return priors

    def on(self, frame: pd.DataFrame) -> Self:
        index, labels = group_index(frame, self.grouping)
        levels = tuple(dict.fromkeys([*self.levels, *labels]))
        index = pd.Index(levels).get_indexer(labels)[index]
        return replace(self, levels=levels, index=index, matrix=evaluate(self.matrix.recipe, frame))


def _itself[T](sd: T) -> T:
    return sd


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
