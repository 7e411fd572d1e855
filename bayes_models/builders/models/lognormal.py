"""log(y) ~ Normal(mu, sigma)"""

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pm
from bayes_models.builders.models import normal
from bayes_models.inputs.rows import Rows

merge, build, starts = normal.merge, normal.build, normal.starts


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.LogNormal.dist(values["mu"], values["sigma"])


def statistics(rows: Rows) -> Statistics:
    return normal.moments(rows, np.log(rows["y"]))
