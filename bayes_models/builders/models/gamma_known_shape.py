"""y ~ Gamma(shape, rate): each y is the wait for ``shape`` events."""

from typing import TYPE_CHECKING

from bayes_models.builders import Statistics
from bayes_models.builders.models import poisson
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    pass

merge, build = poisson.merge, poisson.build


def statistics(rows: Rows) -> Statistics:
    return {"events": rows.total(rows["shape"]), "exposure": rows.total(rows["y"])}
