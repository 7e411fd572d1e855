"""y ~ Exponential(rate): the likelihood of the uncensored events over the time at risk."""

from typing import TYPE_CHECKING

from bayes_models.builders import Statistics
from bayes_models.builders.models import poisson
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    pass

merge, build = poisson.merge, poisson.build


def statistics(rows: Rows) -> Statistics:
    return {"events": rows.total(rows["censored"] == 0), "exposure": rows.total(rows["y"])}
