"""A family's log likelihood on a problem's rows, as a function of its predictors and parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice
from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.interface import family_builder_of
from bayes_models.builders.values import family_values
from bayes_models.compile.machine_code import Code
from bayes_models.compile.pieces import compiled_piece
from bayes_models.compile.routine import Routine, as_data
from bayes_models.formula.design import LINK_OF_SUPPORT, design_of
from bayes_models.inputs.rows import WEIGHTS, Array
from bayes_models.problem import Problem
from bayes_models.registry import ModelSpec

if TYPE_CHECKING:
    from bayes_models.compile.graphs import Graph

#: The design's rows are taken in blocks of about this size, which fit in the processor's cache.
_BLOCK_BYTES, _FEWEST_ROWS, _MOST_ROWS = 2**18, 512, 4096
#: Gauss-Hermite quadrature for a standard normal.
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(4)
#: A family's first use compiles this many forms, which is all that two parameters can need.
_FORMS_AHEAD = 4
_compiled_families: set[str] = set()


def may_have_predictor(problem: Problem) -> list[str]:
    """The family's parameters that a formula can be given for."""
    return [
        name
        for name, each in problem.spec.parameters.items()
        if each.prior and each.support in LINK_OF_SUPPORT and not (each.per or each.between)
    ]


def _main_predictors(problem: Problem) -> list[str]:
    return [each.parameter for each in design_of(problem.rows).predictors if each.is_main]


@dataclass(frozen=True)
class Likelihood:
    """The routine takes each of the ``predictors`` on some rows, then each of the ``parameters``.

    A family is compiled once for each set of its parameters that have formulas, so that the others
    stay single numbers and cost nothing for each row.
    """

    code: Code
    predictors: list[str]
    #: For each parameter, the lengths of the routine's inputs that hold it.
    parameters: Mapping[str, list[int]]
    rows: ReducedRows

    @property
    def designs(self) -> dict[str, DesignRows]:
        """Each predictor's arrays, on the rows that the routine takes."""
        return {self.predictors[0]: self.rows.design, **self.rows.design.others}

    @classmethod
    def of(cls, problem: Problem, designs: Mapping[str, DesignRows]) -> "Likelihood":
        """``designs`` has each predictor's arrays on all the rows. The family may merge some."""
        spec, builder = problem.spec, family_builder_of(problem.spec)
        predictors = _main_predictors(problem) + [x for x in spec.parameters if x in designs]
        others = {name: designs[name] for name in predictors[1:]}
        design = replace(designs[predictors[0]], others=others)
        rows = ReducedRows(design, {name: problem.rows[name] for name in spec.inputs})
        shortcut = builder.log_likelihood
        if builder.statistics:
            reduced = builder.statistics(problem.rows, design)
            if reduced.allows_formulas or not others:
                rows = reduced
            else:
                shortcut = None
        data = {name: as_data(x[:1]) for name, x in {**rows.each_row, **rows.once}.items()}
        shapes = {
            name: problem.parameters[name].shape if each.per or each.between else ()
            for name, each in spec.parameters.items()
            if each.prior and name not in predictors
        }
        sizes = {name: [math.prod(shape)] for name, shape in shapes.items()}
        if spec.family and (name := spec.family.cutpoints):
            sizes[name] = [1] * shapes[name][0]
        code = _compiled(
            spec, shortcut or builder.distribution, bool(shortcut), predictors, shapes, data
        )
        return cls(code, predictors, sizes, rows)

    @classmethod
    def compile_other_forms(cls, problem: Problem) -> None:
        """Those with the fewest formulas, on two of the problem's rows, once in a process."""
        possible = may_have_predictor(problem)
        if problem.spec.token not in _compiled_families and possible:
            few = problem.with_rows(problem.rows.take(slice(2)))
            ones = DesignRows(np.ones((1, few.rows.count)))
            sets = (x for size in range(len(possible) + 1) for x in combinations(possible, size))
            for names in islice(sets, _FORMS_AHEAD):
                cls.of(few, dict.fromkeys([*_main_predictors(problem), *names], ones))
            _compiled_families.add(problem.spec.token)

    def on(self, start: int, count: int) -> Routine:
        """The routine for some rows. What counts once goes with the first of them."""
        data = {name: x[start : start + count] for name, x in self.rows.each_row.items()}
        data |= {name: x[:0] if start else x for name, x in self.rows.once.items()}
        lengths = [count] * len(self.predictors) + list(chain(*self.parameters.values()))
        return Routine.of_graph(self.code, lengths, data, 1 + sum(lengths))

    def blocks(self, columns: int) -> list[tuple[int, int]]:
        """The first row and the length of each block, for a design with this many columns."""
        count = self.rows.design.count
        size = min(max(_BLOCK_BYTES // 8 // max(columns, 1), _FEWEST_ROWS), _MOST_ROWS)
        return [(start, min(size, count - start)) for start in range(0, count, size)]


def _compiled(
    spec: ModelSpec,
    function: Callable[[Tensors, Tensors], Tensor],
    is_log_likelihood: bool,
    predictors: list[str],
    shapes: Mapping[str, tuple[int, ...]],
    data: Mapping[str, Array],
) -> Code:
    """``function`` is the builder's ``log_likelihood``, or else its ``distribution``."""
    cutpoints = spec.family and spec.family.cutpoints

    def make() -> "Graph":
        from bayes_models.compile.graphs import Graph

        etas = {name: pt.dvector() for name in predictors}
        free, shaped = [*etas.values()], {}
        for name, shape in shapes.items():
            if name == cutpoints:
                # As single numbers, so that picking one out leaves the graph elementwise.
                elements = [pt.dscalar() for _ in range(shape[0])]
                free, shaped[name] = free + elements, pt.stack(elements)
            else:
                free.append(pt.dvector() if shape else pt.dscalar())
                shaped[name] = free[-1].reshape(shape) if len(shape) > 1 else free[-1]
        symbols = {name: pt.vector(dtype=x.dtype.name) for name, x in data.items()}
        made = function(symbols, family_values(spec, shaped, etas))
        if not is_log_likelihood:
            weights = [symbols[name] for name, each in spec.inputs.items() if each.kind == WEIGHTS]
            made = pt.mul(pm.logp(made, symbols[spec.outcome]), 1, *weights).sum()
        return Graph(free, symbols, [made], differentiate=True)

    structure = [
        predictors,
        [(name, each.support, each.square_of) for name, each in spec.parameters.items()],
        [(name, x if len(x) > 1 or name == cutpoints else len(x)) for name, x in shapes.items()],
        [(name, x.dtype.kind) for name, x in data.items()],
    ]
    return compiled_piece(function, str(structure), make, registration=spec.token)


class RowDerivatives:
    """A likelihood on all of its rows at once, averaged over normal noise in the main predictor.

    With the predictor's own posterior sd as the noise, these are the derivatives of a variational
    normal approximation (Opper and Archambeau 2009, Neural Computation 21). For a group with no
    events that lies much nearer the posterior than the approximation at the mode does.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self._routine = likelihood.on(0, likelihood.rows.design.count)

    def _at(self, etas: Array, parameters: Array) -> tuple[float, Array]:
        found = self._routine(np.concatenate([etas.ravel(), parameters])[None])[0]
        return found[0], found[1 : 1 + etas.size].reshape(etas.shape)

    def averaged(self, etas: Array, noise: Array, parameters: Array) -> tuple[float, Array, Array]:
        """The log likelihood, and as (predictor, row) its first derivatives and minus its second.

        The last are zero where they would be negative.
        """
        total, scores, weights = 0.0, np.zeros_like(etas), np.zeros_like(etas)
        for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
            moved = etas.copy()
            moved[0] += node * noise
            height, slopes = self._at(moved, parameters)
            total, scores = total + weight * height, scores + weight * slopes
            # Stein's lemma gives the average second derivative from the first.
            weights[0] -= weight * node * slopes[0] / noise
        for i in range(1, len(etas)):
            step = 1e-3 * np.eye(len(etas))[i, :, None]
            up, down = (self._at(etas + sign * step, parameters)[1][i] for sign in (1, -1))
            weights[i] = (down - up) / 2e-3
        return total, scores, np.maximum(np.nan_to_num(weights), 0)
