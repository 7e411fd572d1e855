"""Named columns of a design."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from bayes_models.formula.names import INTERCEPT
from bayes_models.inputs.rows import Array

if TYPE_CHECKING:
    from bayes_models.formula.wilkinson import Product


class Recipe(Protocol):
    """How columns were made, so that new rows can get the same. See `evaluation`."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The formula's own spelling of each column."""

    @property
    def products(self) -> tuple["Product", ...]:
        """The term that each column belongs to."""

    @property
    def hides_intercept(self) -> bool:
        """Whether the columns are meant for beside an intercept that is not among them."""

    def values_on(self, frame: pd.DataFrame) -> Array:
        """The columns for a typed frame, with the fitted levels, means and knots."""

    def of_columns(self, kept: Array) -> "Recipe":
        """For the columns of some of its terms, which ``kept`` marks."""


@dataclass(frozen=True)
class Matrix:
    """Named columns of finite float64 numbers."""

    values: Array
    columns: tuple[str, ...]
    recipe: Recipe

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.columns[:1] == (INTERCEPT,)

    def take(self, index: Array | slice) -> "Matrix":
        """Some of the rows."""
        return replace(self, values=self.values[index])

    def reads(self, name: str) -> Array:
        """Which columns depend on this column of the data."""
        products = self.recipe.products
        return np.array([any(name in f.columns for f in each) for each in products], bool)

    def reading(self, name: str) -> "Matrix":
        """Only those columns."""
        kept = self.reads(name)
        columns = tuple(compress(self.columns, kept))
        return Matrix(self.values[:, kept], columns, self.recipe.of_columns(kept))

    def on(self, frame: pd.DataFrame) -> "Matrix":
        """The same columns for new rows."""
        return replace(self, values=self.recipe.values_on(frame))
