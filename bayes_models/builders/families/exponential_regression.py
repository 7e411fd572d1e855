"""y ~ Exponential(rate exp(eta)): the likelihood of the uncensored events over the time at risk."""

from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Statistics
from bayes_models.builders.families import poisson_regression
from bayes_models.builders.shared.predictor import collapsed
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    from bayes_models.formula.design import RegressionRows

build, working = poisson_regression.build, poisson_regression.working


def baseline(rows: Rows) -> float:
    return float(np.log(((1 - rows["censored"]).sum() + 0.5) / (rows["y"].sum() or 1.0)))


def statistics(rows: "RegressionRows") -> Statistics:
    design, total = collapsed(rows)
    return {**design, "events": total(1 - rows["censored"]), "exposure": total(rows["y"])}
