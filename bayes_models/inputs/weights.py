"""What a regression's rows stand for: repeated observations, or a survey's sample.

A family has one input, `WEIGHTS`, which multiplies each row's log likelihood. Users never give it.
They say what they mean, by the arguments here, and it is worked out from those.
"""

from dataclasses import replace

import numpy as np

from bayes_models.errors import DataError
from bayes_models.inputs.kinds import InputSpec
from bayes_models.inputs.rows import (
    CLUSTER,
    FREQUENCY,
    SAMPLING_WEIGHTS,
    STRATA,
    WEIGHTS,
    Array,
    Rows,
)

ROW_INPUTS = {
    each.name: each
    for each in (
        InputSpec(FREQUENCY, FREQUENCY, "How many times each row counts."),
        InputSpec(SAMPLING_WEIGHTS, "nonnegative", "A survey's weights, on any scale."),
        InputSpec(CLUSTER, "label", "The units that were sampled whole, or whose rows are alike."),
        InputSpec(STRATA, "label", "The parts of the population that were each sampled apart."),
    )
}


def with_weights(rows: Rows, trials: Array | float) -> Rows:
    """The rows with the weights of their likelihood.

    Sampling weights are scaled to add up to the number of observations, in each group of ``by=``.
    """
    given = [name for name in (FREQUENCY, SAMPLING_WEIGHTS) if name in rows.values]
    if WEIGHTS not in rows.values or not given:
        return rows
    weights = rows.values.get(FREQUENCY, np.ones(rows.count))
    if SAMPLING_WEIGHTS in given:
        observations = weights * trials * (rows[SAMPLING_WEIGHTS] > 0)
        total = rows.total(observations * rows[SAMPLING_WEIGHTS])
        scale = rows.total(observations) / np.where(total > 0, total, 1)
        weights = weights * rows[SAMPLING_WEIGHTS] * rows.each(scale)
    if rows.count and not weights.any():
        raise DataError(f"{' or '.join(given)} is 0 in every row, so nothing is left to fit.")
    return replace(
        rows,
        values={**rows.values, WEIGHTS: weights},
        constants={name: x for name, x in rows.constants.items() if name != WEIGHTS},
        defaulted=tuple(name for name in rows.defaulted if name != WEIGHTS),
        weighted=True,
    )
