"""A time to an event, where some rows were not watched until it happened."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column
from bayes_models.inputs.kinds import InputSpec
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.outcomes.base import DataSets, Encoded, Outcome
from bayes_models.outcomes.pictures import CURVE_POINTS, Curves, Picture
from bayes_models.threads import for_each

#: The flag that is 1 where the event had not happened by the time recorded.
CENSORED = "censored"
#: The argument that may stand in for it, and is 1 where the event was seen.
EVENT = "event"
#: Survival is checked at these quantiles of the times at which events were seen.
_CHECKED_AT = (0.1, 0.25, 0.5, 0.75, 0.9)
#: Data sets that are censored at once.
_DATA_SETS = 100


class CensoredTime(Outcome):
    """A right-censored time in each row.

    The recorded times mix events with ends of follow-up, so their mean or maximum says little
    about the model. The predictive check compares Kaplan-Meier curves instead: that of the data,
    with those of simulated data sets that were censored as the data were.
    """

    @property
    def discrete(self) -> bool:
        return self.spec.inputs[self.name].kind == "count"

    def censored(self, rows: Rows) -> Array:
        return rows[CENSORED] == 1

    @property
    def aliases(self) -> dict[str, str]:
        return {} if EVENT in self.spec.inputs else {EVENT: CENSORED}

    def encode(
        self, given: Mapping[str, object], table: pd.DataFrame | None, earlier: Rows | None
    ) -> Encoded:
        inputs, named = dict(given), [name for name in (*self.aliases, CENSORED) if name in given]
        if len(named) > 1:
            raise DataError(
                f"{EVENT}= and {CENSORED}= say the same thing, each the other way round. Give one."
            )
        if not named:
            return Encoded(inputs)
        (name,), value = named, inputs.pop(named[0])
        column = value if isinstance(value, Column) else Column.of(name, value, table)
        flags = _flags(column)
        if name == CENSORED:
            return Encoded({**inputs, CENSORED: column})
        opposite = pd.Series(1 - flags, column.series.index)
        coded = replace(column, series=opposite, written=column.series)
        return Encoded({**inputs, CENSORED: coded}, aliases={CENSORED: EVENT})

    def check_whole(self, rows: Rows) -> None:
        """Rows without events put a bound on a rate, but say nothing of a shape or a spread."""
        if self.spec.family and self.spec.parameters and not rows.weights @ ~self.censored(rows):
            raise DataError(
                f"There are no events: all {rows.count:,} rows are censored, so {self.spec.name} "
                f"has no times to learn from. Check that {EVENT}= is 1 where the event was seen, "
                f'or {CENSORED}= where it was not. "exponential_regression" can bound the rate.'
            )

    @property
    def conditions(self) -> dict[str, InputSpec]:
        return {name: each for name, each in super().conditions.items() if name != CENSORED}

    def uncensored(self, rows: Rows) -> Rows:
        values = {**rows.values, CENSORED: np.zeros(rows.count)}
        return replace(rows, values=values, constants={**rows.constants, CENSORED: 0.0})

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        return super().placeholder(given, rows, asked) + 1

    def difference(self, rows: Rows, other: Outcome, other_rows: Rows) -> str | None:
        if found := super().difference(rows, other, other_rows):
            return found
        if not np.array_equal(self.censored(rows), other.censored(other_rows)):
            return f"they take different rows as censored. Give both the same {CENSORED}="
        return None

    def observed(self, rows: Rows) -> DataSets:
        return {**super().observed(rows), CENSORED: rows[CENSORED][None]}

    def as_observed(self, rows: Rows, simulated: Array, rng: np.random.Generator) -> DataSets:
        times, censored = rows[self.name], self.censored(rows)
        is_cut = np.zeros(simulated.shape, bool)
        if not censored.any():
            return {self.name: simulated, CENSORED: is_cut}
        strata = _strata(rows, simulated)
        each_stratum = [_follow_up(times[stratum], censored[stratum]) for stratum in strata]
        back, starts = np.argsort(np.concatenate(strata)), range(0, len(simulated), _DATA_SETS)
        generators = dict(zip(starts, rng.spawn(len(starts)), strict=True))

        def censor(start: int) -> None:
            some = simulated[start : start + _DATA_SETS]
            ends = np.hstack([draw(len(some), generators[start]) for draw in each_stratum])
            ends = ends.take(back, axis=1)
            np.greater(some, ends, out=is_cut[start : start + _DATA_SETS])
            np.minimum(some, ends, out=some)

        for_each(censor, starts)
        return {self.name: simulated, CENSORED: is_cut}

    def statistics(self, rows: Rows, data: DataSets) -> dict[str, Array]:
        times, censored = rows[self.name], self.censored(rows)
        if not censored.any():
            return super().statistics(rows, data)
        quantiles = np.quantile(times if censored.all() else times[~censored], _CHECKED_AT)
        digits = 3
        while len({f"{t:.{digits}g}" for t in quantiles}) < len(set(quantiles)):
            digits += 1
        checked = np.unique([float(f"{t:.{digits}g}") for t in quantiles])
        labels = [f"survival at {time:.{max(digits, 9)}g}" for time in checked]
        return dict(zip(labels, self._survival(data, checked).T, strict=True))

    def picture(self, rows: Rows, simulated: DataSets) -> Picture:
        if not self.censored(rows).any():
            return super().picture(rows, simulated)
        times = rows[self.name]
        x = np.linspace(min(times.min(), 0), times.max(), CURVE_POINTS)
        return Curves(
            rows.columns.get(self.name, self.name),
            "survival (Kaplan-Meier)",
            x,
            self._survival(self.observed(rows), x)[0],
            self._survival(simulated, x),
        )

    def _survival(self, data: DataSets, at: Array) -> Array:
        """As (data set, time)."""
        pairs = zip(data[self.name], data[CENSORED], strict=True)
        return np.array([kaplan_meier(times, flags == 1, at) for times, flags in pairs])


def _flags(column: Column) -> Array:
    """0 and 1, with NaN where a value is missing. Other codes mean too many things to guess."""
    what = "the event was seen" if column.name == EVENT else "the event had not yet happened"
    cure = f"{column.name}= must be 1 or True where {what}, and else 0 or False."
    status = f"data[{column.source!r}]" if column.source else "status"
    flags = column.flags(f'{cure} For labels, pass a comparison: {EVENT}={status} == "dead".')
    column.refuse(
        (flags != 0) & (flags != 1) & ~np.isnan(flags),
        f"but {cure} If 2 marks an event, as in R's survival package, pass {EVENT}={status} == 2, "
        "or make a column of that.",
    )
    return flags


def kaplan_meier(times: Array, censored: Array, at: Array) -> Array:
    """The estimated chance of lasting beyond each of ``at`` (Kaplan and Meier 1958, JASA 53)."""
    sample = scipy.stats.CensoredData.right_censored(times, censored)
    return scipy.stats.ecdf(sample).sf.evaluate(at)


def _follow_up(times: Array, censored: Array) -> Callable[[int, np.random.Generator], Array]:
    """What draws when the watch on each row would have ended, as (data set, row).

    For a censored row that is known. For a row with an event it is only known to be no earlier
    than the event, and is drawn, given that, from the Kaplan-Meier estimate in which censoring is
    the event. This is the conditional bootstrap of Davison and Hinkley 1997, Bootstrap Methods
    and their Application, section 3.5.
    """
    possible = np.unique(times[censored])
    still_watched = kaplan_meier(times, ~censored, possible)
    watched_until_event = np.append(1.0, still_watched)[possible.searchsorted(times[~censored])]

    def draw(count: int, rng: np.random.Generator) -> Array:
        # Invert the survival function at a uniform draw below its value at the event.
        levels = rng.random((count, len(watched_until_event))) * -watched_until_event
        ends = np.tile(times, (count, 1))
        ends[:, ~censored] = np.append(possible, np.inf)[(-still_watched).searchsorted(levels)]
        return ends

    return draw


def _strata(rows: Rows, simulated: Array) -> list[Array]:
    """Sets of rows within which follow-up can be taken as unrelated to the time of the event.

    Censoring may depend on the predictors, as when one arm of a trial is followed for longer. That
    bends a pooled Kaplan-Meier curve, and the simulated curves must bend with it. So rows are
    ranked by their simulated times, and cut into sets of about 2 sqrt(n) rows.
    """
    groups = rows[BY] if rows.groups else np.zeros(rows.count, int)
    typical = np.median(simulated[:: max(len(simulated) // 200, 1)], axis=0)
    order = np.lexsort((typical, groups))
    each_group = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return [
        stratum
        for group in each_group
        for stratum in np.array_split(group, max(math.isqrt(len(group)) // 2, 1))
    ]
