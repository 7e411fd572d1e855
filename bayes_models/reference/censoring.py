"""Times that some rows were not watched until."""

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values


def watched_as_before(rows: Rows, times: Array) -> Values:
    """A row that was censored is watched until that time again, and the others to the end."""
    limit = np.where(rows["censored"], rows["y"], np.inf)
    return {"y": np.minimum(times, limit), "censored": (times > limit).astype(float)}


def limits(rows: Rows) -> Array:
    """For a predictor of the log time, a censored row gains as it rises without end."""
    return rows["censored"]
