"""A penalised spline: every weight has the same sd."""

import numpy as np

from bayes_models.formula.terms.spline import Spline
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.terms.base import TermReference


class Reference(TermReference[Spline]):
    def sds(self, values: Values) -> Array:
        return np.outer(values[self.term.sd], np.ones(len(self.term.matrix.columns)))
