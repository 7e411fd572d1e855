"""The table that compares two groups."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, unknown
from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.columns import label_text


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
