"""An exact posterior."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_models.errors import BayesModelsError
from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice, probability, refuse_if_too_many, whole
from bayes_models.problem import Problem
from bayes_models.problem.problem import refuse_survey, require_rows
from bayes_models.reference import solving
from bayes_models.reference.distributions.base import Distribution, Stack
from bayes_models.reference.moments import WithTails
from bayes_models.reference.propriety import check_posterior, solves_together
from bayes_models.reference.solution import Solution
from bayes_models.results.description import subject
from bayes_models.results.result import Result


class ExactPosterior(Result):
    """A problem and the marginals of its posterior, from the reference side."""

    def __init__(self, problem: Problem) -> None:
        refuse_survey(problem.rows, "An exact posterior")
        notes = dict.fromkeys([*problem.notes, *check_posterior(problem)])
        self.problem = replace(problem, notes=tuple(notes))
        grouped = problem.rows.groups is not None
        together = solving.closed_form(problem) if grouped and solves_together(problem) else None
        solutions = [together] if together else [solution for _, solution in self.parts]
        self.method, self.error = solutions[0].method, max(each.error for each in solutions)
        self._marginals: Mapping[str, Distribution] = solutions[0].marginals
        if grouped and not together:
            self._marginals = {
                n: Stack([s.marginals[n] for s in solutions]) for n in problem.parameters
            }

    def __reduce__(self) -> tuple[type[Self], tuple[Problem]]:
        """A pickle holds the problem alone, since solutions hold functions."""
        return type(self), (self.problem,)

    @cached_property
    def parts(self) -> Sequence[tuple[Problem, Solution]]:
        """The problem and the solution of each group of ``by=``; without it, just one."""
        return [(part, solving.solve(part)) for part in self.problem.split()]

    def __getitem__(self, label: str) -> Distribution:
        """The marginal of a summary row; or, by a parameter's name, those of all its rows."""
        marginal = self._marginal(label)
        if self.method == "conjugate":
            return marginal
        if label in self._marginals:
            tails = self._parameter_tails[label]
            if not (self.problem.rows.groups or self.problem.parameters[label].axes):
                tails = tails.at(0)
        else:
            name, group, level = self.locate(label)
            position = (group or 0) * self.problem.parameters[name].size + (level or 0)
            tails = self._parameter_tails[name].at(position)
        return WithTails(marginal, tails) if tails.missing or tails.nearly else marginal

    def _marginal(self, label: str) -> Distribution:
        if label in self._marginals:
            return self._marginals[label]
        name, *indexes = self.locate(label)
        marginal = self._marginals[name]
        for index in indexes:
            marginal = marginal if index is None else marginal[index]
        return marginal

    def __contains__(self, label: object) -> bool:
        return label in self._marginals or label in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def quantiles(self, label: str, levels: ArrayLike) -> Array:
        """Posterior quantiles of one summary row."""
        return self._marginal(label).ppf(levels)

    def summary(self, prob: float = 0.95, *, interval: str = "eti") -> pd.DataFrame:
        """``mean``, ``sd``, ``lower``, ``median`` and ``upper`` for each parameter, unrounded.

        The interval is equal-tailed, or with ``interval="hdi"`` the shortest.
        """
        tail = (1 - probability(prob)) / 2
        choice("interval", interval, ("eti", "hdi"))
        if (prob, interval) not in self._summaries:
            columns = [
                np.reshape([m.mean(), m.std(), m.ppf(tail), m.ppf(0.5), m.ppf(1 - tail)], (5, -1))
                for m in map(self.__getitem__, self._marginals)
            ]
            table = pd.DataFrame(np.hstack(columns).T, self.labels, ESTIMATES)
            if interval == "hdi":
                table[["lower", "upper"]] = [self[label].hdi(prob) for label in self.labels]
            self._summaries[prob, interval] = self._without_missing_moments(table)
        return self._summaries[prob, interval].copy()

    @cached_property
    def _summaries(self) -> dict[tuple[float, str], pd.DataFrame]:
        return {}

    def prob(self, label: str, lower: float = -np.inf, upper: float = np.inf) -> float | Array:
        """The probability that a parameter lies from ``lower`` to ``upper``."""
        return self[label].prob(lower, upper)

    def sample(self, size: int = 4000, seed: int | None = None) -> pd.DataFrame:
        """Independent joint draws, one column for each summary row."""
        refuse_if_too_many(
            whole("size", size, 1, 2**31) * len(self.labels), "The draws", "Ask for fewer."
        )
        rng = np.random.default_rng(seed)
        drawn = [solving.draw(part, solution, size, rng) for part, solution in self.parts]
        columns = [
            each[name].reshape(size, -1) for name in self.problem.parameters for each in drawn
        ]
        return pd.DataFrame(np.hstack(columns), columns=self.labels)

    @cached_property
    def log_evidence(self) -> float:
        """The log probability of the data under the priors. Refused if one is improper."""
        return sum(solving.log_evidence(part, solution) for part, solution in self.parts)

    def after(self, count: int) -> Self | None:
        """The posterior after only the first ``count`` rows, or None if those leave it improper."""
        require_rows(self.problem, "Replaying the data")
        rows = self.problem.rows.take(slice(whole("count", count, 1, self.problem.rows.count)))
        try:
            return type(self)(self.problem.with_rows(rows))
        except BayesModelsError:
            return None

    def heading(self) -> str:
        """What was computed, and from what."""
        how = self.method + (f", error about {self.error:.0e}" if self.error else "")
        return f"Exact posterior ({how}): {subject(self.problem)}"
