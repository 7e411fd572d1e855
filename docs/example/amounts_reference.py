import numpy as np
from scipy import stats


def outcome(rows, values):
    return stats.gamma(values["shape"], scale=np.exp(values["eta"]) / values["shape"])
