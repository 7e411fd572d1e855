"""The table that compares two groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, NoReferenceError, unknown
from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.settings import probability
from bayes_models.reference.ranking import best_of, contrast_of
from bayes_models.results.estimates import estimates
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior


def positions(groups: tuple[str, ...], first: object, second: object) -> list[int]:
    """Where two different groups are."""
    labels = [label_text(first), label_text(second)]
    for label in labels:
        if label not in groups:
            raise DataError(unknown("group", label, groups))
    if labels[0] == labels[1]:
        raise DataError(f"Name two different groups; got {labels[0]!r} twice.")
    return [groups.index(label) for label in labels]


def contrast_table(rows: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """From the rows for the difference and, where it makes sense, the ratio."""
    ratio = np.array(rows.get("ratio", [np.nan] * 6))
    table = {"difference": rows["difference"], "ratio": ratio, "lift": ratio - [1, 0, 1, 1, 1, 0]}
    columns = [*ESTIMATES, "prob_greater"]
    return pd.DataFrame.from_dict(table, orient="index", columns=columns, dtype=float)


def best(
    result: SampledPosterior | ExactPosterior, parameter: str | None, lower_is_better: bool
) -> pd.DataFrame:
    """See `Fit.best`."""
    values, groups = _compared(result, parameter)
    sign = -1.0 if lower_is_better else 1.0
    if isinstance(result, ExactPosterior):
        chances, losses = best_of(values, sign)
    else:
        shortfall = (sign * values).max(axis=1, keepdims=True) - sign * values
        wins = (shortfall == 0) / (shortfall == 0).sum(axis=1, keepdims=True)
        chances, losses = wins.mean(axis=0), shortfall.mean(axis=0)
    columns = result.problem.rows.columns
    name = columns.get("by") or columns.get("group", "group")
    table = {"prob_best": chances, "expected_loss": np.maximum(losses, 0)}
    return pd.DataFrame(table, pd.Index(groups, name=name))


def contrast(
    result: SampledPosterior | ExactPosterior,
    group: object,
    baseline: object,
    parameter: str | None,
    prob: float,
) -> pd.DataFrame:
    """See `Fit.contrast`."""
    values, groups = _compared(result, parameter)
    at = positions(groups, group, baseline)
    if isinstance(result, ExactPosterior):
        tail = (1 - probability(prob)) / 2
        return contrast_table(contrast_of(values[at[0]], values[at[1]], [tail, 0.5, 1 - tail]))
    a, b = values[:, at].T
    rows = {"difference": a - b} | ({"ratio": a / b} if min(a.min(), b.min()) > 0 else {})
    return contrast_table(
        {k: [*estimates(x[None], prob)[0], np.mean(a > b)] for k, x in rows.items()}
    )


def _compared(
    result: SampledPosterior | ExactPosterior, parameter: str | None
) -> tuple[Any, tuple[str, ...]]:
    chosen, groups = result.compared(parameter)
    if isinstance(result, SampledPosterior):
        draws = np.stack([run.draws[chosen.name] for run in result.runs], axis=-1)
        return draws.reshape(-1, len(groups)), groups
    if result.problem.rows.groups is None:
        raise NoReferenceError(
            f"The elements of {chosen.name} are not independent. Compare them on a bm.fit."
        )
    return result[chosen.name], groups
