"""Odds ratios and rate ratios."""

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.rows import Array
from bayes_models.reference.tails import Tails
from bayes_models.results.estimates import estimates
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: The links under which ``exp`` of a slope is a ratio, and its name for the main predictor.
_NAMES = {"logit": "odds ratio", "log": "rate ratio"}


def ratios(fit: SampledPosterior, prob: float) -> pd.DataFrame:
    """See `Fit.ratios`."""
    design = fit.problem.design
    predictors = [each for each in (design.predictors if design else ()) if each.link in _NAMES]
    if design is None or not predictors:
        raise DataError(f"Ratios need a regression with a logit or log link, not {fit.model}.")
    slopes = [name for each in predictors for name in each.coefficients[each.has_intercept :]]
    rows: dict[str, Array] = {}
    notes = []
    for name in slopes:
        for i, (group, _, run) in enumerate(fit.parts):
            labels = fit.problem.parameters[name].labels(group)
            tails = fit.moments(i).ratios.get(name, Tails())
            # Under separation a draw may overflow. The quantiles are right regardless.
            with np.errstate(over="ignore", invalid="ignore"):
                found = tails.corrected(estimates(np.exp(run.draws[name]), prob))
            rows |= zip(labels, found, strict=True)
            notes += tails.notes(f"the ratio for {labels[0]}")
    table = pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)
    only_main = len(predictors) == 1 and predictors[0] is design.main
    return noted(table.rename_axis(_NAMES[design.main.link] if only_main else "ratio"), notes)
