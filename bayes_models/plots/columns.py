"""What the options ``x=`` and ``by=`` of a plot name, and how it is cut into sets of rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_models.analysis.populations import for_each_row
from bayes_models.errors import DataError, unknown
from bayes_models.formatting import number
from bayes_models.inputs.columns import Column, label_text
from bayes_models.inputs.rows import BY, Array
from bayes_models.plots.sample import Sample
from bayes_models.problem import Problem

#: A number with at most this many values splits the rows value by value.
FEW_VALUES = 6


@dataclass(frozen=True)
class Split:
    """Labelled sets of a sample's rows."""

    name: str
    labels: tuple[str, ...]
    #: Each row's position in ``labels``.
    index: Array

    def sets(self) -> list[tuple[str, Array]]:
        """The label and the rows of each set that has any."""
        found = pd.Series(self.index).groupby(self.index).indices
        return [(self.labels[i], rows) for i, rows in sorted(found.items())]


def plotted_column(sample: Sample, given: object, option: str) -> pd.Series:
    """A named column of the model, or any values for the fitted rows, on the sample's rows."""
    problem = sample.whole.problem
    if isinstance(given, str):
        known = _columns(problem)
        if given not in known:
            raise DataError(
                f"{unknown('column', given, known)} For one that the model does not use, pass its "
                f"values: {option}=data[{given!r}]."
            )
        return known[given].iloc[sample.places].rename(given)
    table = (
        problem.design.frame if problem.design else pd.DataFrame(index=range(problem.rows.count))
    )
    # Only a regression knows the index of its rows.
    values = (
        given if problem.design and isinstance(given, pd.Series) else np.ravel(np.asarray(given))
    )
    column = for_each_row(option, values, table, problem.index_digest)
    column.refuse(column.series.isna().to_numpy(), "a missing value. Fill it in.")
    name = given.name if isinstance(given, pd.Series) else None
    return column.series.iloc[sample.places].rename(option if name is None else str(name))


def _columns(problem: Problem) -> dict[str, pd.Series]:
    rows, design = problem.rows, problem.design
    found = {
        rows.columns.get(name, name): pd.Series(pd.Categorical.from_codes(rows[name], levels))
        for name, levels in rows.levels.items()
        if name != problem.spec.outcome
    }
    if design is not None:
        levels = design.covariates
        for name, column in design.table.items():
            found[str(name)] = column.astype("category") if levels.get(str(name)) else column
    return found


def own_groups(problem: Problem) -> str | None:
    """The name that ``by=`` of a plot takes for the groups of a fit with ``by=``."""
    return problem.rows.columns.get(BY, BY) if problem.rows.groups else None


def lines_by(problem: Problem, by: object) -> object:
    """What has a line for each level. A fit with ``by=`` has no line but those of its groups."""
    own = own_groups(problem)
    if own is not None and by is not None and not (isinstance(by, str) and by == own):
        raise DataError(f"This fit has its own line for each {own}. Leave out by=.")
    return own or by


def is_amount(column: pd.Series) -> bool:
    """Whether it holds numbers or dates, as opposed to labels."""
    return column.dtype.kind in "iufM"


def split_by(sample: Sample, by: object) -> Split:
    """The rows by level, or by thirds of a number. Without ``by`` they are one set."""
    if by is None:
        return Split("", ("",), np.zeros(sample.rows.count, int))
    column = plotted_column(sample, by, "by")
    name = str(column.name)
    if not is_amount(column) or column.nunique() <= FEW_VALUES:
        index, labels = Column(name, column).labels()
        return Split(name, labels, index)
    index = bins(column.rank(method="dense").to_numpy(), 3)
    ranges = column.groupby(index).agg(["min", "max"]).to_numpy()
    spread = 0.0 if column.dtype.kind == "M" else float(np.ptp(column))
    ends = [dict.fromkeys(value_text(x, spread) for x in pair) for pair in ranges]
    return Split(name, tuple(" to ".join(pair) for pair in ends), index)


def value_text(value: object, spread: float) -> str:
    """A value of a column, with the digits that the column's range calls for."""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return f"{pd.Timestamp(value):%Y-%m-%d}"
    if isinstance(value, float | np.floating) and value != round(value):
        value = float(number(float(value), spread / 10))
    return label_text(value)


def bins(x: Array, count: int) -> Array:
    """Each value's bin, of at most ``count`` that are about equally full. Ties stay together."""
    distinct = np.unique(x)
    if len(distinct) <= count:
        return distinct.searchsorted(x)
    cuts = np.quantile(x, np.arange(1, count) / count, method="lower")
    return np.unique(cuts[cuts < distinct[-1]]).searchsorted(x)


def totals_by(index: Array, values: Array) -> Array:
    """Sums over the last axis, which runs over rows, within each bin."""
    flat = values.reshape(-1, values.shape[-1])
    sums = [np.bincount(index, each, index.max() + 1) for each in flat]
    return np.reshape(sums, (*values.shape[:-1], -1))
