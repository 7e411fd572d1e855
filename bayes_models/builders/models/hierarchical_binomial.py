"""y ~ Binomial(n, theta[group]) and theta ~ Beta, with theta integrated out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_models.builders import Statistics, pm
from bayes_models.builders.shared.special import log_rising
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model


def statistics(rows: Rows) -> Statistics:
    successes = rows.total(rows["y"], "group")
    return {"successes": successes, "failures": rows.total(rows["n"], "group") - successes}


def _updated(data: Statistics, mean: Any, concentration: Any) -> tuple[Any, Any]:
    return mean * concentration + data["successes"], (1 - mean) * concentration + data["failures"]


def build(model: "Model", data: Statistics) -> None:
    mean, concentration = model.parameter("mean"), model.parameter("concentration")
    model.likelihood(
        log_rising(mean * concentration, data["successes"])
        + log_rising((1 - mean) * concentration, data["failures"])
        - log_rising(concentration, data["successes"] + data["failures"])
    )
    model.recovered("theta", lambda: pm.Beta.dist(*_updated(data, mean, concentration)))


def recover(data: Statistics, values: Values, rng: np.random.Generator) -> Values:
    mean, concentration = values["mean"][..., None], values["concentration"][..., None]
    return {"theta": rng.beta(*_updated(data, mean, concentration))}
