"""The reference of ``waves(x)``."""

import numpy as np

from bayes_models.reference.terms.base import TermReference


class Reference(TermReference):
    def sds(self, values):
        height, decay = (values[name][:, None] for name in self.term.own)
        return height / (1 + decay * np.arange(1, 4))
