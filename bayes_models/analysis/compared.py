"""The quantity by which groups are compared: their expected outcome, or a parameter."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_models.errors import DataError, unknown
from bayes_models.formatting import number
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import SUPPORTS, Parameter, Values
from bayes_models.problem import Problem
from bayes_models.reference.density import completed, in_chunks
from bayes_models.reference.simulation import expected

#: Stands in for an expected outcome that overflows, so that draws can still be subtracted.
_HUGE = 1e150


@dataclass(frozen=True)
class Line:
    """``shift + scale * parameter``, or ``shift + scale / parameter``."""

    parameter: str
    shift: float = 0.0
    scale: float = 1.0
    reciprocal: bool = False

    def __call__(self, values: Values) -> Array:
        x = values[self.parameter]
        return self.shift + self.scale * (1 / np.maximum(x, 1 / _HUGE) if self.reciprocal else x)


@dataclass(frozen=True)
class Compared:
    """A quantity that has one value in each group."""

    #: As a reader should see it, such as "expected outcome" or "sigma".
    name: str
    groups: tuple[str, ...]
    #: The parameter, if the quantity is one.
    parameter: str | None
    #: The quantity in terms of one parameter, if it is that simple.
    line: Line | None
    #: If it is not, the rows over which the expected outcome is averaged.
    rows: Rows | None = None

    def evaluate(self, problem: Problem, values: Values) -> Array:
        """Its value at each point."""
        if self.line is not None:
            return self.line(values)
        assert self.rows is not None
        return _average_expected(problem, self.rows, values)


def grouped_parameter(problem: Problem, name: str | None) -> tuple[Parameter, tuple[str, ...]]:
    """A parameter that differs between groups (by default the first), and the groups."""
    groups = problem.rows.groups
    choices = {n: p for n, p in problem.parameters.items() if bool(p.axes) != bool(groups)}
    if not choices:
        raise DataError('There are no groups to compare. Fit with by="column".')
    if name is not None and name not in choices:
        raise DataError(unknown("parameter", name, choices))
    chosen = choices[name or next(iter(choices))]
    return chosen, groups or chosen.levels or ()


def compared(problem: Problem, parameter: str | None) -> Compared:
    """The named parameter; or with ``by=``, the expected outcome.

    Where that is known in advance or is not a number, it is the first parameter. So it is for
    the levels within one model, whose parameter is their own mean, rate or share.
    """
    chosen, groups = grouped_parameter(problem, parameter)
    itself = Compared(chosen.name, groups, chosen.name, Line(chosen.name))
    pooled = any(each.axes for each in problem.parameters.values()) and not problem.spec.family
    if parameter or pooled or not problem.rows.groups or problem.spec.reference_source is None:
        return itself
    if outcome_of(problem.spec).categories(problem.rows) is not None:
        return itself
    rows, setting = _common_rows(problem)
    if problem.spec.family:
        return Compared(f"expected outcome{setting}", groups, None, None, rows)
    points = _trial_points(problem)
    means = _average_expected(problem, rows, points)
    if np.ptp(means) == 0:
        return itself
    line = _as_line(points, means)
    if line is not None and line == Line(line.parameter):
        return Compared(
            f"expected outcome{setting} ({line.parameter})", groups, line.parameter, line
        )
    return Compared(f"expected outcome{setting}", groups, None, line, rows)


def _common_rows(problem: Problem) -> tuple[Rows, str]:
    """The same rows for every group; and words for them."""
    spec, rows, outcome = problem.spec, problem.rows, outcome_of(problem.spec)
    setting = outcome.per_unit(rows)
    if spec.family:
        return rows, f"{setting}, averaged over all rows"
    values = {outcome.name: 0.0}
    for name in list(spec.inputs)[1:]:
        if name == outcome.size:
            values[name] = 1.0
        elif name in rows.constants or name in rows.levels:
            values[name] = rows.constants.get(name, 0)
        else:
            values[name] = 1.0 if problem.streamed else float(rows[name].mean())
    if spec.ordered:
        values["time"], setting = rows.count, f"{setting} at the end of the series"
    levels = {name: each for name, each in rows.levels.items() if name != BY}
    row = Rows({name: np.array([value]) for name, value in values.items()}, 1, levels)
    return row, setting + _varying_inputs(problem, row)


def _varying_inputs(problem: Problem, row: Rows) -> str:
    """Words for the inputs that differ between rows and matter, such as a known shape."""
    points, size = _trial_points(problem), outcome_of(problem.spec).size
    means, words = _average_expected(problem, row, points), ""
    for name in list(problem.spec.inputs)[1:]:
        if name != size and name not in problem.rows.constants:
            other = replace(row, values={**row.values, name: 2 * row[name]})
            if not np.array_equal(means, _average_expected(problem, other, points)):
                words += f" at {name} = {number(row[name][0])}"
    return words


def _average_expected(problem: Problem, rows: Rows, values: Values) -> Array:
    """Per trial or unit of exposure."""
    shares = rows.weights / (rows.weights @ outcome_of(problem.spec).sizes(rows))
    with np.errstate(all="ignore"):
        means = [expected(problem, some, rows) @ shares for some in in_chunks(values, rows.count)]
    return np.clip(np.nan_to_num(np.concatenate(means), nan=_HUGE), -_HUGE, _HUGE)


def _trial_points(problem: Problem) -> Values:
    """Unrelated values of the parameters, spread over their ranges."""
    rng, values = np.random.default_rng(0), {}
    for name, parameter in problem.parameters.items():
        if parameter.source is None:
            lower, upper = np.clip(SUPPORTS[parameter.support], -2, 2)
            values[name] = lower + (upper - lower) * rng.uniform(0.05, 0.95, 12)
    return completed(problem, values)


def _as_line(points: Values, means: Array) -> Line | None:
    """The expected outcome as a rising line in one parameter or its reciprocal, if it is one.

    It is for most models: theta, 1 / rate, r / theta - r. An exact posterior then has its marginal.
    """
    for name, x in points.items():
        if np.allclose(x, means, rtol=1e-12, atol=0):
            return Line(name)
        for reciprocal in (False, True) if x.min() > 0 else (False,):
            scale, shift = np.polyfit(1 / x if reciprocal else x, means, 1)
            # Rounding must not leave a shift of 1e-16 beside waits of 1e-20.
            line = Line(name, scale * round(shift / scale, 9) if scale else 0.0, scale, reciprocal)
            if scale > 0 and np.allclose(line(points), means, rtol=1e-8, atol=0):
                return line
    return None
