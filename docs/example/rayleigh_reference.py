from scipy import stats


def outcome(rows, values):
    return stats.rayleigh(scale=values["scale"])
