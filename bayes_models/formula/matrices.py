"""The former name of `Design.on`."""

from bayes_models.formula.design import Design

design_on = Design.on
