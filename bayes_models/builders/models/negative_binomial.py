"""y ~ NegativeBinomial(r, theta): r successes and y failures in each row. Geometric has r = 1."""

from typing import TYPE_CHECKING

from bayes_models.builders import Statistics
from bayes_models.builders.models import binomial
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    pass

merge, build = binomial.merge, binomial.build


def statistics(rows: Rows) -> Statistics:
    return {"successes": rows.total(rows.values.get("r", 1.0)), "failures": rows.total(rows["y"])}
