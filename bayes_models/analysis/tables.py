"""What the summary tables share: their index, and their estimates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_models.analysis.heavy_tails import tails_of
from bayes_models.inputs.rows import Array
from bayes_models.reference.tails import Tails
from bayes_models.results.estimates import estimates


def crossed(outer: pd.Index | None, inner: pd.Index | None) -> pd.Index | None:
    """Each entry of one index, once for each of the other. None stands for no index."""
    if outer is None or inner is None:
        return inner if outer is None else outer
    tiled = inner[np.tile(np.arange(len(inner)), len(outer))]
    parts = [outer.repeat(len(inner)), tiled]
    return pd.MultiIndex.from_arrays(
        [x.get_level_values(i) for x in parts for i in range(x.nlevels)]
    )


def index_of(columns: Sequence[pd.Series]) -> pd.Index | None:
    """An index with a level for each column."""
    levels = [pd.Index(np.asarray(column), name=column.name) for column in columns]
    return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else next(iter(levels), None)


def judged(
    draws: Array, prob: float, what: str, known: Tails | None = None, lacking: Array | bool = False
) -> tuple[Array, list[str]]:
    """As `summarised`, without the means and sds that heavy tails rule out; and a note on those.

    Those that are ``lacking`` in data have none either, for a reason that the caller gives.
    The draws are judged unless their tails are ``known``.
    """
    tails = known or tails_of(np.where(lacking, 0.0, draws))
    found = tails.corrected(summarised(draws, prob))
    found[np.broadcast_to(lacking, found.shape[:-1]), :2] = np.nan
    return found, tails.notes(what)


def summarised(draws: Array, prob: float) -> Array:
    """`ESTIMATES` on a last axis, in place of the first, which runs over draws."""
    with np.errstate(over="ignore", invalid="ignore"):
        return estimates(draws[None], prob).reshape(*draws.shape[1:], -1)
