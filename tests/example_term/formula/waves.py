"""``waves(x)``: a straight line, and sines whose heights fall off at a rate that is estimated.

It has what a smooth or a Gaussian process needs: one level, many columns, sds that are a function
of several parameters, an unpenalised part, and dates.
"""

import ast
from dataclasses import dataclass, replace

import numpy as np

from bayes_models.formula.aliases import as_written
from bayes_models.formula.evaluation import values_of
from bayes_models.formula.expressions import Expression, read_expression
from bayes_models.formula.matrix import Matrix
from bayes_models.formula.terms.base import Scale, Term, WrittenTerm
from bayes_models.parameters import Parameter
from bayes_models.priors import make_prior

FREQUENCIES = (1.0, 2.0, 3.0)


@dataclass(frozen=True)
class Sines:
    """The `Recipe` of the columns."""

    x: Expression
    labels = ("sine1", "sine2", "sine3")
    hides_intercept = False

    @property
    def products(self):
        return ((self.x,),) * len(self.labels)

    def values_on(self, frame):
        return np.sin(np.outer(values_of(self.x, frame), FREQUENCIES))


def falling(height, decay, frequency):
    return height / (1 + decay * frequency)


class Waves(Term):
    kind = "waves"
    is_smooth = True

    @property
    def own(self):
        return f"{self.prefix}height", f"{self.prefix}decay"

    @property
    def effects(self):
        return [self.prefix + name for name in self.matrix.columns]

    @property
    def scales(self):
        return [Scale(falling, self.own, (frequency,)) for frequency in FREQUENCIES]

    def parameters(self):
        effects = [Parameter(name, "real", "latent", (self.axis,)) for name in self.effects]
        return [*(Parameter(name, "positive") for name in self.own), *effects]

    def default_priors(self, unit):
        height, decay = self.own
        return {height: make_prior("HalfNormal", unit), decay: make_prior("LogNormal", 0, 0.5)}

    def on(self, frame):
        return replace(self, index=np.zeros(len(frame), int), matrix=self.matrix.on(frame))


class WrittenWaves(WrittenTerm):
    @classmethod
    def read(cls, summand):
        if not summand.startswith("waves("):
            return []
        x = read_expression(ast.unparse(ast.parse(summand, mode="eval").body.args[0]))
        return [cls(text=as_written(summand), factors=(x,), dates=x.columns, fixed=(x.code,))]

    def make(self, frame, prefix):
        recipe = Sines(self.factors[0])
        matrix = Matrix(recipe.values_on(frame), recipe.labels, recipe)
        return [Waves("waves", ("all",), np.zeros(len(frame), int), matrix, prefix)]
