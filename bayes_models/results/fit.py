"""A posterior sampled by NUTS."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayes_models.analysis import model_checks as checking
from bayes_models.analysis import prediction
from bayes_models.analysis.contrasts import contrast_table, positions
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES, Block
from bayes_models.inputs.rows import Array
from bayes_models.problem import Problem
from bayes_models.results import trees
from bayes_models.results.estimates import estimates, summarise_run
from bayes_models.results.result import Result
from bayes_models.sampling.diagnostics import MIXING
from bayes_models.sampling.run import Diagnostics, Run

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from bayes_models.results.posterior import Posterior
    from bayes_models.validation.result import Validation


class Fit(Result):
    """The result of `bm.fit`.

    Attributes
    ----------
    seed
        Repeats the fit, also when none was given.
    versions
        Of the libraries that made it.
    """

    def __init__(
        self,
        problem: Problem,
        runs: Sequence[Run],
        seed: int,
        versions: dict[str, str] | None = None,
    ) -> None:
        self.problem, self.runs, self.seed = problem, tuple(runs), seed
        self.versions = versions or trees.versions()

    @cached_property
    def idata(self) -> "xr.DataTree":
        """The draws, sampler statistics and data, as ArviZ takes them."""
        return trees.as_tree(self)

    @cached_property
    def parts(self) -> list[tuple[str | None, Problem, Run]]:
        """The label, problem and run of each group of ``by=``; without it, one with no label."""
        groups: Any = self.problem.rows.groups or [None]
        return list(zip(groups, self.problem.split(), self.runs, strict=True))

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

    def quantiles(self, label: str, levels: Any) -> Any:
        """Posterior quantiles of one summary row."""
        return np.quantile(self.chains(label), levels)

    def summary(self, prob: float = 0.95, *, interval: str = "eti") -> pd.DataFrame:
        """One unrounded row for each parameter.

        The columns are ``mean``, ``sd``, ``lower``, ``median``, ``upper``, ``mcse_mean``,
        ``ess_bulk``, ``ess_tail`` and ``r_hat``. The interval is equal-tailed, or with
        ``interval="hdi"`` the shortest.
        """
        parameters = self.problem.parameters
        found = [
            estimates(run.draws[name], prob, interval) for name in parameters for run in self.runs
        ]
        return pd.DataFrame(np.vstack(found), self.labels, ESTIMATES).join(self._quality)

    @cached_property
    def _quality(self) -> pd.DataFrame:
        found = [
            summarise_run(p, run) for p in self.problem.parameters.values() for run in self.runs
        ]
        return pd.DataFrame(np.vstack(found), self.labels, ["mcse_mean", *MIXING])

    def prob(self, label: str, lower: float = -np.inf, upper: float = np.inf) -> float:
        """The probability that a parameter lies from ``lower`` to ``upper``."""
        if not lower <= upper:
            raise DataError(f"lower ({lower}) must not be above upper ({upper}).")
        draws = self.chains(label)
        return float(np.mean((lower <= draws) & (draws <= upper)))

    def validate(self) -> "Validation":
        """Check the draws, and the density they came from, against the independent reference."""
        from bayes_models.validation.verdict import Subject, validate_subjects

        return validate_subjects(
            [
                Subject(part, r.draws, group, r.unconstrained, r.probes)
                for group, part, r in self.parts
            ]
        )

    def exact(self) -> "Posterior":
        """The exact posterior of the same problem, where there is one."""
        from bayes_models.results.posterior import Posterior

        return Posterior(replace(self.problem, notes=()))

    def _by_group(self, parameter: str | None) -> tuple[Array, tuple[str, ...]]:
        chosen, groups = self.compared(parameter)
        draws = np.stack([run.draws[chosen.name] for run in self.runs], axis=-1)
        return draws.reshape(-1, len(groups)), groups

    def best(self, parameter: str | None = None, *, lower_is_better: bool = False) -> pd.DataFrame:
        """For each group, ``prob_best`` and the ``expected_loss`` of choosing it."""
        draws, groups = self._by_group(parameter)
        draws = -draws if lower_is_better else draws
        shortfall = draws.max(axis=1, keepdims=True) - draws
        wins = (shortfall == 0) / (shortfall == 0).sum(axis=1, keepdims=True)
        return self._ranking(groups, wins.mean(axis=0), shortfall.mean(axis=0))

    def contrast(
        self, group: object, baseline: object, parameter: str | None = None, prob: float = 0.95
    ) -> pd.DataFrame:
        """The difference, ratio and lift (ratio - 1) of a group over a baseline."""
        draws, groups = self._by_group(parameter)
        a, b = draws[:, positions(groups, group, baseline)].T
        rows = {"difference": a - b} | ({"ratio": a / b} if min(a.min(), b.min()) > 0 else {})
        return contrast_table(
            {k: [*estimates(x[None], prob)[0], np.mean(a > b)] for k, x in rows.items()}
        )

    def predict(
        self,
        new_rows: Any = None,
        *,
        kind: str | None = None,
        prob: float = 0.95,
        draws: bool = False,
        seed: int | None = None,
        **inputs: Any,
    ) -> Any:
        """Predict for new rows, or with no arguments for the fitted ones.

        Parameters
        ----------
        new_rows
            A table or a path, with the predictors and any exposure. Without a formula, inputs
            are enough: ``predict(n=10)``. Groups not seen before come from their population.
        kind
            ``"mean"`` for the expected value (a regression's default), or ``"outcome"`` for a
            new observation (the default otherwise).
        draws
            Return an array shaped (draw, row) instead of the table.
        seed
            By default the fit's own, so that predictions repeat.

        Returns
        -------
        A DataFrame of ``mean``, ``sd``, ``lower``, ``median`` and ``upper``, indexed as the rows.
        """
        return prediction.predict(self, new_rows, inputs, kind, prob, draws, seed)

    def typical_curve(self, new_rows: pd.DataFrame, prob: float = 0.95) -> pd.DataFrame:
        """A regression's expected outcome per trial or unit of exposure, without group effects."""
        from bayes_models.analysis.effects import typical_curve

        return typical_curve(self, new_rows, prob)

    def ratios(self, prob: float = 0.95) -> pd.DataFrame:
        """Odds ratios or rate ratios: ``exp`` of each slope."""
        from bayes_models.analysis.effects import ratios

        return ratios(self, prob)

    def average_effects(self, prob: float = 0.95) -> pd.DataFrame:
        """The change in the expected outcome, per trial or unit of exposure, averaged over rows.

        It is for one unit of a numeric predictor, and for each level against the first.
        """
        from bayes_models.analysis.effects import average_effects

        return average_effects(self, prob)

    def predictive_check(self, group: str = "posterior", draws: int = 500) -> pd.DataFrame:
        """Statistics of the data beside those of data simulated from the posterior or the prior.

        The simulations join `idata` as ``posterior_predictive`` or ``prior_predictive``.
        """
        return checking.predictive_check(self, group, draws)

    def loo(self) -> Any:
        """ArviZ's leave-one-out estimate on the rows. Adds ``log_likelihood`` to `idata`."""
        return self._loo

    @cached_property
    def _loo(self) -> Any:
        return checking.loo(self)

    def plot(self, kind: str | None = None, **options: Any) -> "Figure":
        """A picture: see `bayes_models.plots.kinds.KINDS`. By default the most telling one."""
        from bayes_models.plots.kinds import plot

        return plot(self, kind, **options)

    def report(self, path: str | os.PathLike[str], title: str | None = None) -> Path:
        """Write one self-contained HTML page."""
        from bayes_models.plots.report import render
        from bayes_models.storage.writing import replacing

        with replacing(path) as temporary:
            temporary.write_text(render(self, title), encoding="utf-8")
        return Path(path)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one netCDF file, which `bm.load` and ArviZ open. It holds the data used."""
        from bayes_models.storage.netcdf import save

        save(self, path)
        return Path(path)

    def heading(self) -> str:
        """What was computed, and from what."""
        chains, draws = self.runs[0].stats["diverging"].shape
        return (
            f"NUTS fit: {self.problem.title}; {chains} chains of {draws:,} draws; seed {self.seed}"
        )

    def blocks(self, prob: float = 0.95) -> list[Block]:
        """The summary, the priors, the notes and the diagnostics."""
        return [*super().blocks(prob), *self.diagnostics.blocks()[:6]]
