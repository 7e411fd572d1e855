"""An exact posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayes_models.analysis.contrasts import contrast_table, positions
from bayes_models.errors import BayesModelsError, DataError, NoReferenceError
from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.settings import choice, probability, refuse_if_too_many, whole
from bayes_models.problem import Problem
from bayes_models.problem.continuation import extended, rows_to_predict
from bayes_models.problem.problem import require_rows
from bayes_models.reference import solving
from bayes_models.reference.distributions.base import Distribution, Shifted, Stack
from bayes_models.reference.propriety import check_posterior, solves_together
from bayes_models.reference.ranking import best_of, contrast_of
from bayes_models.reference.simulation import require_proper
from bayes_models.reference.solution import Solution
from bayes_models.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Posterior(Result):
    """The result of `bm.exact`. ``post["theta"]`` is a marginal, with SciPy's methods.

    Attributes
    ----------
    method
        ``"conjugate"``, ``"enumeration"`` or ``"quadrature"``.
    error
        The estimated error of quadrature, in a probability; 0 otherwise.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = replace(problem, notes=(*problem.notes, *check_posterior(problem)))
        grouped = problem.rows.groups is not None
        together = solving.closed_form(problem) if grouped and solves_together(problem) else None
        solutions = [together] if together else [solution for _, solution in self._parts]
        self.method, self.error = solutions[0].method, max(each.error for each in solutions)
        self._marginals: Mapping[str, Any] = solutions[0].marginals
        if grouped and not together:
            self._marginals = {
                n: Stack([s.marginals[n] for s in solutions]) for n in problem.parameters
            }

    @cached_property
    def _parts(self) -> Sequence[tuple[Problem, Solution]]:
        return [(part, solving.solve(part)) for part in self.problem.split()]

    def __getitem__(self, label: str) -> Any:
        """The marginal of a summary row; or, by a parameter's name, those of all its rows."""
        if label in self._marginals:
            return self._marginals[label]
        name, *indexes = self.locate(label)
        marginal = self._marginals[name]
        for index in indexes:
            marginal = marginal if index is None else marginal[index]
        return marginal

    def __contains__(self, label: object) -> bool:
        return label in self._marginals or label in self._index

    def __iter__(self) -> Any:
        return iter(self.labels)

    def quantiles(self, label: str, levels: Any) -> Any:
        """Posterior quantiles of one summary row."""
        return self[label].ppf(levels)

    def summary(self, prob: float = 0.95, *, interval: str = "eti") -> pd.DataFrame:
        """``mean``, ``sd``, ``lower``, ``median`` and ``upper`` for each parameter, unrounded.

        The interval is equal-tailed, or with ``interval="hdi"`` the shortest.
        """
        tail = (1 - probability(prob)) / 2
        choice("interval", interval, ("eti", "hdi"))
        if (prob, interval) not in self._summaries:
            parts = [
                np.array([m.mean(), m.std(), m.ppf(tail), m.ppf(0.5), m.ppf(1 - tail)]).reshape(
                    5, -1
                )
                for m in self._marginals.values()
            ]
            table = pd.DataFrame(np.hstack(parts).T, self.labels, ESTIMATES)
            if interval == "hdi":
                table[["lower", "upper"]] = [self[label].hdi(prob) for label in self.labels]
            self._summaries[prob, interval] = table
        return self._summaries[prob, interval].copy()

    @cached_property
    def _summaries(self) -> dict[tuple[float, str], pd.DataFrame]:
        return {}

    def prob(self, label: str, lower: float = -np.inf, upper: float = np.inf) -> float:
        """The probability that a parameter lies from ``lower`` to ``upper``."""
        return self[label].prob(lower, upper)

    def sample(self, size: int = 4000, seed: int | None = None) -> pd.DataFrame:
        """Independent joint draws, one column for each summary row."""
        refuse_if_too_many(
            whole("size", size, 1, 2**31) * len(self.labels), "The draws", "Ask for fewer."
        )
        rng = np.random.default_rng(seed)
        drawn = [solving.draw(part, solution, size, rng) for part, solution in self._parts]
        columns = [
            each[name].reshape(size, -1) for name in self.problem.parameters for each in drawn
        ]
        return pd.DataFrame(np.hstack(columns), columns=self.labels)

    @cached_property
    def log_evidence(self) -> float:
        """The log probability of the data under the priors. Refused if one is improper."""
        return sum(solving.log_evidence(part, solution) for part, solution in self._parts)

    def predictive(
        self, data: Any = None, *, population: float | None = None, **inputs: Any
    ) -> Any:
        """The distribution of a new outcome: ``predictive(n=10)``, ``predictive(exposure=5)``.

        Parameters
        ----------
        data
            For a regression, one new row.
        population
            The trials, or the exposure, of a finite population that the data are a part of. The
            result is then its total, the observed part included.

        With ``by=``, a dict of such distributions by group.
        """
        found = [self._predictive(*part, data, population, inputs) for part in self._parts]
        groups = self.problem.rows.groups
        return dict(zip(groups, found, strict=True)) if groups else found[0]

    def prior_predictive(self, data: Any = None, **inputs: Any) -> Distribution:
        """The distribution of an outcome under the priors alone, which must be proper."""
        require_proper(self.problem, "The prior predictive")
        part = self.problem.split()[0]
        return self._predictive(part, solving.solve(part, with_data=False), data, None, inputs)

    @staticmethod
    def _predictive(
        problem: Problem, solution: Solution, data: Any, population: Any, inputs: Mapping[str, Any]
    ) -> Distribution:
        spec = problem.spec
        outcome = spec.inputs[spec.outcome]
        if population is not None:
            size = spec.size_input
            if size is None or size in inputs or problem.streamed or spec.family:
                raise DataError(
                    "population= stands in for n= or exposure=, for counts held in memory."
                )
            if not population >= (seen := problem.rows[size].sum()):
                raise DataError(
                    f"population ({population}) must be at least the {seen:g} observed."
                )
            inputs = {**inputs, size: population - seen}
        new, _ = rows_to_predict(problem, data, inputs)
        if new.count != 1 and outcome.kind != "tally":
            raise DataError(f"An exact predictive is for one new row; got {new.count:,}.")
        found = solving.predictive(problem, solution, new)
        return found if population is None else Shifted(found, problem.rows[spec.outcome].sum())

    def update(self, *, data: Any = None, missing: str = "raise", **inputs: Any) -> "Posterior":
        """The posterior after more rows, given as to `bm.exact`. This one is left as it is.

        Column names, ``success=`` and known constants such as ``sigma`` carry over.
        """
        return Posterior(extended(self.problem, inputs, data, missing))

    def _independent(self, parameter: str | None) -> tuple[Any, tuple[str, ...]]:
        chosen, groups = self.compared(parameter)
        if self.problem.rows.groups is None:
            raise NoReferenceError(
                f"The elements of {chosen.name} are not independent. Compare them on a bm.fit."
            )
        return self._marginals[chosen.name], groups

    def best(self, parameter: str | None = None, *, lower_is_better: bool = False) -> pd.DataFrame:
        """For each group, ``prob_best`` and the ``expected_loss`` of choosing it, integrated."""
        marginals, groups = self._independent(parameter)
        return self._ranking(groups, *best_of(marginals, -1.0 if lower_is_better else 1.0))

    def contrast(
        self, group: object, baseline: object, parameter: str | None = None, prob: float = 0.95
    ) -> pd.DataFrame:
        """The difference, ratio and lift (ratio - 1) of a group over a baseline, by integration."""
        marginals, groups = self._independent(parameter)
        tail = (1 - probability(prob)) / 2
        first, second = (marginals[i] for i in positions(groups, group, baseline))
        return contrast_table(contrast_of(first, second, [tail, 0.5, 1 - tail]))

    def after(self, count: int) -> "Posterior | None":
        """The posterior after only the first ``count`` rows, or None if those leave it improper."""
        require_rows(self.problem, "Replaying the data")
        rows = self.problem.rows.take(slice(whole("count", count, 1, self.problem.rows.count)))
        try:
            return Posterior(self.problem.with_rows(rows))
        except BayesModelsError:
            return None

    def plot(self, kind: str | None = None) -> "Figure":
        """A picture: see `bayes_models.plots.kinds.KINDS`. By default the most telling one."""
        from bayes_models.plots.kinds import plot

        return plot(self, kind)

    def heading(self) -> str:
        """What was computed, and from what."""
        how = self.method + (f", error about {self.error:.0e}" if self.error else "")
        return f"Exact posterior ({how}): {self.problem.title}"
