"""log(y) ~ Normal(mu, sigma)"""

from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Statistics
from bayes_models.builders.models import normal
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    pass

merge, build, starts = normal.merge, normal.build, normal.starts


def statistics(rows: Rows) -> Statistics:
    return normal.moments(rows, np.log(rows["y"]))
