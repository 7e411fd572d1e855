"""A Gaussian process by its Fourier series.

The Matern spectral density of order nu is a Student's t density with ``2 nu`` degrees of freedom,
whose scale is one over the length scale (Stein 1999, Interpolation of Spatial Data, section 2.7).
Each wave takes the share of the variance that lies within one step of frequency.
"""

import numpy as np
import scipy

from bayes_models.formula.terms.gp import GaussianProcess
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.terms.base import TermReference

_FREEDOM = 5


class Reference(TermReference[GaussianProcess]):
    def sds(self, values: Values) -> Array:
        term, frequencies = self.term, self.term.basis.frequencies
        sd, length = values[term.sd][:, None], values[term.lengthscale][:, None]
        shares = scipy.stats.t.pdf(frequencies * length, _FREEDOM) * length * frequencies[1]
        constant, waves = shares[:, :1], shares[:, 1:].repeat(2, axis=1)
        return sd * np.sqrt(np.hstack([constant, waves, np.ones((len(sd), 2))]))
