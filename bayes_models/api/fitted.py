"""`Fit`: a sampled posterior with what can be done with it, and `load`, which opens one.

Each method imports what it needs, so that a first fit does not wait for xarray or Matplotlib.
"""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayes_models.results.sampled import SampledPosterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayes_models.api.posterior import Posterior
    from bayes_models.validation.result import Validation


class Fit(SampledPosterior):
    """The result of `bm.fit`.

    Attributes
    ----------
    seed
        Repeats the fit, also when none was given.
    versions
        Of the libraries that made it.
    """

    def validate(self) -> "Validation":
        """Check the draws, and the density they came from, against the independent reference."""
        from bayes_models.analysis.validation import validate_fit

        return validate_fit(self)

    def exact(self) -> "Posterior":
        """The exact posterior of the same problem, where there is one."""
        from bayes_models.api.posterior import Posterior

        return Posterior(replace(self.problem, notes=()))

    def best(self, parameter: str | None = None, *, lower_is_better: bool = False) -> pd.DataFrame:
        """For each group, ``prob_best`` and the ``expected_loss`` of choosing it.

        The best group has the highest expected outcome, or the highest ``parameter``.
        """
        from bayes_models.analysis.contrasts import best

        return best(self, parameter, lower_is_better)

    def contrast(
        self, group: object, baseline: object, parameter: str | None = None, prob: float = 0.95
    ) -> pd.DataFrame:
        """The difference, ratio and lift (ratio - 1) of a group over a baseline.

        They are of the expected outcome, or of ``parameter``.
        """
        from bayes_models.analysis.contrasts import contrast

        return contrast(self, group, baseline, parameter, prob)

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
        If some row's group was not fitted, the further column ``new_group`` says which.
        """
        from bayes_models.analysis.prediction import predict

        return predict(self, new_rows, inputs, kind, prob, draws, seed)

    def typical_curve(self, new_rows: pd.DataFrame, prob: float = 0.95) -> pd.DataFrame:
        """A regression's expected outcome per trial or unit of exposure, without group effects."""
        from bayes_models.analysis.prediction import typical_curve

        return typical_curve(self, new_rows, prob)

    def ratios(self, prob: float = 0.95) -> pd.DataFrame:
        """Odds ratios or rate ratios: ``exp`` of each slope."""
        from bayes_models.analysis.ratios import ratios

        return ratios(self, prob)

    def average_effects(self, prob: float = 0.95) -> pd.DataFrame:
        """The change in the expected outcome, per trial or unit of exposure, averaged over rows.

        Each row's label states the change: ``x`` is the slope in x, ``arm: b vs a`` one level
        against the first, and ``age: +1`` a step, which is taken where the formula has no slope.
        """
        from bayes_models.analysis.effects import average_effects

        return average_effects(self, prob)

    def predictive_check(self, group: str = "posterior", draws: int = 500) -> pd.DataFrame:
        """Statistics of the data beside those of data simulated from the posterior or the prior.

        Censored times are compared by their Kaplan-Meier curves, and categories by their shares.
        The simulations join `idata` as ``posterior_predictive`` or ``prior_predictive``.
        """
        from bayes_models.analysis.model_checks import predictive_check

        return predictive_check(self, group, draws)

    def loo(self) -> Any:
        """ArviZ's leave-one-out estimate on the rows. Adds ``log_likelihood`` to `idata`."""
        return self._loo

    @cached_property
    def _loo(self) -> Any:
        from bayes_models.analysis.model_checks import loo

        return loo(self)

    def plot(self, kind: str | None = None, **options: object) -> "Figure":
        """A picture: docs/plots.md lists the kinds. By default the most telling one."""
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


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a saved fit. No code from the file is run, so register a model of your own first."""
    from bayes_models.storage.netcdf import read

    return read(path, Fit)
