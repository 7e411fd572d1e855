"""The log likelihood of each observation at each draw, a few rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_models.errors import DataError
from bayes_models.inputs.merging import alike
from bayes_models.inputs.rows import Array, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import count_of, in_chunks, pointwise
from bayes_models.threads import for_each

#: The most observations that frequencies may stand for.
MOST_OBSERVATIONS = 20_000_000
#: Draws times rows that are worked on at once.
_CELLS = 250_000


@dataclass(frozen=True)
class Observations:
    """What cross-validation leaves out one at a time.

    A row is as many observations as its frequency. Each has the row's sampling weight.
    """

    #: The row that each is in.
    rows: Array
    #: For each row, the weight of one of its observations.
    weights: Array

    @classmethod
    def of(cls, rows: Rows) -> Observations:
        """In the order of the rows."""
        frequency = rows.frequency
        if (total := frequency.sum()) > max(MOST_OBSERVATIONS, rows.count):
            raise DataError(
                f"The frequencies stand for {total:,.0f} observations; the limit for leaving them "
                f"out is {MOST_OBSERVATIONS:,}. Use a sample of them."
            )
        each = np.divide(rows.weights, frequency, out=np.ones(rows.count), where=frequency > 0)
        return cls(np.repeat(np.arange(rows.count), frequency.astype(int)), each)


def rows_stand_alone(problem: Problem) -> bool:
    """Whether a row's likelihood is the same whichever rows come with it."""
    return outcome_of(problem.spec).independent_rows and not problem.spec.ordered


def distinct_rows(problem: Problem, weights: Array) -> tuple[Array, Array]:
    """The first of each set of rows with the same weighted likelihood, and each row's set."""
    rows, design = problem.rows, problem.design
    if not rows_stand_alone(problem):
        return np.arange(rows.count), np.arange(rows.count)
    own = [
        values for name, values in rows.unweighted().values.items() if name not in rows.constants
    ]
    return alike([*own, *(x for _, x in design.frame.items())] if design else own, weights)


def for_row_blocks(
    problem: Problem, values: Values, places: Array, use: Callable[[slice, Array], None]
) -> None:
    """For a problem without ``by=``: ``use`` gets each slice of ``places``, with the log likelihood
    of those rows as (row, draw). It may be called from several threads.
    """
    if not rows_stand_alone(problem):
        chunks = [pointwise(problem, some) for some in in_chunks(values, problem.rows.count)]
        use(slice(None), np.concatenate(chunks).T[places])
        return
    step = max(_CELLS // count_of(values), 1)

    def work(start: int) -> None:
        some = slice(start, start + step)
        part = problem.with_rows(problem.rows.take(places[some]))
        use(some, np.ascontiguousarray(pointwise(part, values).T))

    for_each(work, range(0, len(places), step))
