"""Named columns of a design, made by formulaic."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array


@dataclass(frozen=True)
class Matrix:
    """Named columns, and formulaic's record of how to make them from new rows."""

    values: Array
    columns: tuple[str, ...]
    recipe: Any

    def take(self, index: Array | slice) -> "Matrix":
        """Some of the rows."""
        return replace(self, values=self.values[index])


def evaluate(terms: Any, frame: pd.DataFrame) -> Matrix:
    """The finite float64 columns of vetted terms, or of a recipe."""
    from bayes_models.formula.parsing import CONTEXT

    options = {} if hasattr(terms, "encoder_state") else {"output": "numpy", "na_action": "ignore"}
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # formulaic would code a level that it has not seen as the baseline.
            warnings.simplefilter("error", DataMismatchWarning)
            made = terms.get_model_matrix(frame, context=CONTEXT, **options)
            values = np.asarray(made, dtype=np.float64).reshape(len(frame), -1)
    except Exception as error:
        cause = error.__cause__ or error
        raise DataError(f"Cannot evaluate {getattr(terms, 'formula', terms)}: {cause}") from None
    names = tuple(name.replace("`", "") for name in made.model_spec.column_names)
    if not np.isfinite(values.sum()):
        for name, each in zip(names, values.T, strict=True):
            Column(f"The term {name}", pd.Series(each, frame.index)).refuse(
                ~np.isfinite(each), "but it must be finite. Change the transform or drop the row."
            )
    return Matrix(values, names, made.model_spec)
