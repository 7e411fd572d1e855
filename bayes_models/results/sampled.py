"""A posterior held as NUTS draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES, Block
from bayes_models.inputs.columns import find_column
from bayes_models.inputs.rows import Array
from bayes_models.problem import Problem
from bayes_models.results.description import smooth_terms, subject
from bayes_models.results.estimates import estimates
from bayes_models.results.result import Result
from bayes_models.results.table import noted
from bayes_models.results.versions import current_versions
from bayes_models.sampling.run import Diagnostics, Run

if TYPE_CHECKING:
    import xarray as xr


class SampledPosterior(Result):
    """A problem and its draws: one run, or with ``by=`` one for each group."""

    def __init__(
        self,
        problem: Problem,
        runs: Sequence[Run],
        seed: int,
        versions: dict[str, str] | None = None,
    ) -> None:
        self.problem, self.runs, self.seed = problem, tuple(runs), seed
        self.versions = versions or current_versions()

    @property
    def draw_shape(self) -> tuple[int, ...]:
        """The number of chains, and of draws in each."""
        return self.runs[0].stats["diverging"].shape

    @property
    def draw_count(self) -> int:
        """The number of draws in all the chains."""
        return self.runs[0].stats["diverging"].size

    @cached_property
    def idata(self) -> "xr.DataTree":
        """The draws, sampler statistics and data, as ArviZ takes them."""
        from bayes_models.results.trees import as_tree

        return as_tree(self.problem, self.runs, self.versions)

    @cached_property
    def parts(self) -> list[tuple[str | None, Problem, Run]]:
        """The label, problem and run of each group of ``by=``; without it, one with no label."""
        groups: Sequence[str | None] = self.problem.rows.groups or [None]
        return list(zip(groups, self.problem.split(), self.runs, strict=True))

    @property
    def as_sampled(self) -> "SampledPosterior":
        """With the draws that NUTS gave, before any rescaling to a survey's design."""
        if not self.runs[0].sampled:
            return self
        runs = [replace(run, draws={**run.draws, **run.sampled}, sampled={}) for run in self.runs]
        return SampledPosterior(self.problem, runs, self.seed, self.versions)

    def with_captions(self, labels: Mapping[str, str] | None) -> "SampledPosterior":
        """With the reader's words for some columns."""
        if labels is None:
            return self
        rows, design = self.problem.rows, self.problem.design
        known = [*rows.columns.values(), self.problem.spec.outcome]
        known += [*design.formula.outcome_columns, *design.formula.columns] if design else []
        if not isinstance(labels, Mapping):
            raise DataError('labels must give words by column, as {"re78": "earnings ($)"}.')
        known = list(dict.fromkeys(known))
        captions = {find_column(known, name, "labels"): str(text) for name, text in labels.items()}
        problem = replace(self.problem, captions=captions)
        return SampledPosterior(problem, self.runs, self.seed, self.versions)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """R-hat, ESS, divergences and stuck chains: ``.ok`` and ``.problems``."""
        each, groups = [run.diagnostics for run in self.runs], self.problem.rows.groups
        if groups is None:
            return each[0]
        pairs = sorted(zip(groups, each, strict=True), key=lambda pair: pair[1].trustworthy)
        return Diagnostics(
            [f"Group {group}: {problem}" for group, one in pairs for problem in one.problems],
            all(one.trustworthy for one in each),
            max(one.max_r_hat for one in each),
            min(one.min_ess for one in each),
            sum(one.divergences for one in each),
            max(one.attempts for one in each),
        )

    def chains(self, label: str) -> Array:
        """The draws of a summary row, as (chain, draw)."""
        name, group, level = self.locate(label)
        draws = self.runs[group or 0].draws[name]
        return np.array(draws if level is None else draws[..., level])

    def draws(self, label: str) -> Array:
        """The draws of a summary row, chain after chain."""
        return self.chains(label).ravel()

    def flat(self, group: int = 0) -> dict[str, Array]:
        """Every parameter's draws, chain after chain. With ``by=``, those of one group."""
        draws = self.runs[group].draws
        return {name: each.reshape(-1, *each.shape[2:]) for name, each in draws.items()}

    def quantiles(self, label: str, levels: ArrayLike) -> Array:
        """Posterior quantiles of one summary row."""
        return np.quantile(self.chains(label), np.asarray(levels, np.float64))

    def summary(self, prob: float = 0.95, *, interval: str = "eti") -> pd.DataFrame:
        """One unrounded row for each parameter, but for the basis weights of smooths.

        The columns are ``mean``, ``sd``, ``lower``, ``median``, ``upper``, ``mcse_mean``,
        ``ess_bulk``, ``ess_tail`` and ``r_hat``. The interval is equal-tailed, or with
        ``interval="hdi"`` the shortest. A mean or an sd that does not exist is infinite or nan,
        and `notes` says why.
        """
        weights = {name for term in smooth_terms(self.problem) for name in term.effects}
        names = [name for name in self.problem.parameters if name not in weights]
        return noted(self.summary_of(names, prob, interval), ())

    def summary_of(
        self, names: Sequence[str], prob: float = 0.95, interval: str = "eti"
    ) -> pd.DataFrame:
        """The summary rows of some parameters, at the cost of those alone."""
        from bayes_models.results.precision import PRECISION, precision_of

        for name in set(names) - self._precision.keys():
            self._precision[name] = precision_of(self.problem.parameters[name], self.runs)
        table = self.estimates_of(names, prob, interval)
        table[PRECISION] = np.vstack([self._precision[name] for name in names])
        # The mean's Monte Carlo error is the sd over the root of the ESS.
        table.loc[~np.isfinite(table["sd"]), "mcse_mean"] = np.nan
        return table

    def estimates_of(
        self, names: Sequence[str], prob: float = 0.95, interval: str = "eti"
    ) -> pd.DataFrame:
        """The first five columns of `summary_of`, which are far quicker than the others."""
        found = [estimates(run.draws[name], prob, interval) for name in names for run in self.runs]
        labels = self.labels_of(names)
        return self._without_missing_moments(pd.DataFrame(np.vstack(found), labels, ESTIMATES))

    @cached_property
    def _precision(self) -> dict[str, Array]:
        return {}

    def prob(self, label: str, lower: float = -np.inf, upper: float = np.inf) -> float:
        """The probability that a parameter lies from ``lower`` to ``upper``."""
        if not lower <= upper:
            raise DataError(f"lower ({lower}) must not be above upper ({upper}).")
        draws = self.chains(label)
        return float(np.mean((lower <= draws) & (draws <= upper)))

    def heading(self) -> str:
        """What was computed, and from what."""
        chains, draws = self.draw_shape
        run = f"{chains} chains of {draws:,} draws; seed {self.seed}"
        return f"NUTS fit: {subject(self.problem)}; {run}"

    def blocks(self, prob: float = 0.95, *, effects: bool = False) -> list[Block]:
        """The summary, the priors, the notes and the diagnostics."""
        return [*super().blocks(prob, effects=effects), *self.diagnostics.blocks()[:6]]
