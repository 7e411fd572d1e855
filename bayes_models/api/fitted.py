"""`Fit`: a sampled posterior with what can be done with it, and `load`, which opens one.

Each method imports what it needs, so that a first fit does not wait for xarray or Matplotlib.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayes_models.api.calls import public
from bayes_models.api.executors import Executor, run_all
from bayes_models.results.sampled import SampledPosterior

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from bayes_models.analysis.cross_validation import KFold, Loo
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

    @public("Validating")
    def validate(self) -> "Validation":
        """Check the draws, and the density they came from, against the independent reference."""
        from bayes_models.analysis.validation import validate_fit

        return validate_fit(self)

    @public("Integrating")
    def exact(self) -> "Posterior":
        """The exact posterior of the same problem, where there is one."""
        from bayes_models.api.posterior import Posterior

        return Posterior(replace(self.problem, notes=()))

    @public("Comparing")
    def best(
        self,
        parameter: str | None = None,
        *,
        lower_is_better: bool = False,
        data: object = None,
        by: object = None,
        at: object = None,
        weights: object = None,
        category: object = None,
        kind: str = "mean",
        times: object = None,
        groups: str = "population",
        scale: str | None = None,
    ) -> pd.DataFrame:
        """For each group or level, ``prob_best`` and the ``expected_loss`` of choosing it.

        The best has the highest expected outcome. The arguments are those of `contrast`.
        """
        from bayes_models.analysis.contrasts import best
        from bayes_models.analysis.levels import LevelOptions

        options = LevelOptions(data, by, at, weights, category, kind, times, groups, scale)
        return best(self, parameter, lower_is_better, options)

    @public("Comparing")
    def contrast(
        self,
        group: object,
        baseline: object,
        parameter: str | None = None,
        prob: float = 0.95,
        *,
        data: object = None,
        by: object = None,
        at: object = None,
        weights: object = None,
        category: object = None,
        kind: str = "mean",
        times: object = None,
        groups: str = "population",
        scale: str | None = None,
        draws: bool = False,
    ) -> Any:
        """The difference, ratio and lift (ratio - 1) in the expected outcome, over a baseline.

        Parameters
        ----------
        group, baseline
            Two groups of ``by=`` or of a hierarchical model, or two values of a predictor. Each
            value is given to all the observations, and their predictions are averaged.
        parameter
            The predictor, if several have these levels; or a parameter to compare instead.
        data, by, at, weights, kind, times, groups, scale, draws
            As in `average_predictions`. ``by`` and ``at`` give a contrast within each stratum.
        category
            For an outcome with categories, the one whose probability is compared.
        """
        from bayes_models.analysis.contrasts import contrast, contrast_draws
        from bayes_models.analysis.levels import LevelOptions

        options = LevelOptions(data, by, at, weights, category, kind, times, groups, scale)
        if draws:
            return contrast_draws(self, group, baseline, parameter, options)
        return contrast(self, group, baseline, parameter, prob, options)

    @public("Comparing")
    def hypothesis(
        self,
        claim: str,
        at: object = None,
        *,
        data: object = None,
        by: object = None,
        weights: object = None,
        category: object = None,
        kind: str = "mean",
        times: object = None,
        groups: str = "population",
        scale: str | None = None,
        prob: float = 0.95,
        draws: bool = False,
    ) -> Any:
        """A planned comparison: its left side less its right, and the ``prob`` that it holds.

        Parameters
        ----------
        claim
            Such as ``"(B + C) / 2 > A"``. Names that are not plain words go in back quotes.
        at
            The column whose levels the names are: each stands for its adjusted mean. Without it,
            they are rows of `summary`. To set others too: ``{"arm": None, "age": 60}``.
        data, by, weights, category, kind, times, groups, scale, draws
            As in `contrast`.
        """
        from bayes_models.analysis.hypotheses import hypothesis
        from bayes_models.analysis.levels import LevelOptions

        options = LevelOptions(data, by, at, weights, category, kind, times, groups, scale)
        return hypothesis(self, claim, options, prob, draws)

    @public("Predicting")
    def predict(
        self,
        new_rows: object = None,
        *,
        kind: str | None = None,
        parameter: str | None = None,
        scale: str | None = None,
        groups: str = "fitted",
        prob: float = 0.95,
        draws: bool = False,
        seed: int | None = None,
        **inputs: object,
    ) -> Any:
        """Predict for new rows, or with no arguments for the fitted ones.

        Parameters
        ----------
        new_rows
            A table or a path, with the predictors and any exposure. Without a formula, inputs
            are enough: ``predict(n=10)``.
        kind
            ``"mean"`` for the expected value (a regression's default), ``"outcome"`` for a new
            observation (the default otherwise), ``"median"``, ``"linear"`` for the linear
            predictor, or ``"score"`` for ordered categories' expected number or rank.
        parameter
            One of the family's own, such as ``"sigma"`` or ``"zero"``, in place of the outcome.
        scale
            ``"outcome"`` gives an outcome such as ``log(y)`` as ``y``.
        groups
            Which group effects: each row's own (``"fitted"``; a label not seen before is a new
            group), none (``"zero"``), those of one ``"new"`` group, or the average over the
            ``"population"`` of groups.
        draws
            Return an array shaped (draw, row of the table) instead of the table.
        seed
            By default the fit's own, so that predictions repeat.

        Returns
        -------
        A DataFrame of ``mean``, ``sd``, ``lower``, ``median`` and ``upper``, indexed as the rows,
        and for an outcome with categories by those too. If some row's group was not fitted, the
        further column ``new_group`` says which.
        """
        from bayes_models.analysis.prediction import predict

        return predict(
            self, new_rows, inputs, kind=kind, parameter=parameter, scale=scale, groups=groups,
            prob=prob, draws=draws, seed=seed,
        )  # fmt: skip

    @public("Predicting")
    def survival(
        self,
        new_rows: object = None,
        times: object = None,
        *,
        groups: str = "fitted",
        prob: float = 0.95,
        draws: bool = False,
        **inputs: object,
    ) -> Any:
        """The chance of lasting beyond each of some times, for each row. See `predict`.

        ``average_predictions(times=...)`` gives the curve of a whole population.
        """
        from bayes_models.analysis.prediction import survival

        return survival(self, new_rows, times, inputs, groups=groups, prob=prob, draws=draws)

    @public("Predicting")
    def typical_curve(self, new_rows: pd.DataFrame, prob: float = 0.95) -> pd.DataFrame:
        """A regression's expected outcome per trial or unit of exposure, without group effects."""
        from bayes_models.analysis.prediction import typical_curve

        return typical_curve(self, new_rows, prob)

    @public("Averaging")
    def average_predictions(
        self,
        data: object = None,
        by: object = None,
        at: object = None,
        weights: object = None,
        *,
        kind: str = "mean",
        parameter: str | None = None,
        scale: str | None = None,
        groups: str = "population",
        times: object = None,
        prob: float = 0.95,
        draws: bool = False,
    ) -> Any:
        """Predictions, per trial or unit of exposure, averaged over observations.

        Parameters
        ----------
        data
            The rows, such as the cells of a census. By default the fitted ones.
        by
            A column, several, or a label for each row: one average for each subgroup, as it is.
        at
            Values that are set in every row: ``{"arm": ["new", "old"], "age": 60}`` gives an
            adjusted mean for each arm. ``at="arm"`` stands for all its levels.
        weights
            A column, or a number for each row. By default a row counts for its trials or exposure,
            times its frequency and its sampling weight.
        groups
            By default the average is over the distribution of groups. A factor keeps its fitted
            effects where the call names it: in ``by``, in ``at``, or as a column of ``data``.
        times
            Average the chance of lasting beyond these times instead.
        kind, parameter, scale, draws
            As in `predict`.
        """
        from bayes_models.analysis.averages import average_predictions

        return average_predictions(
            self, data, by, at, weights, kind=kind, parameter=parameter, scale=scale,
            groups=groups, times=times, prob=prob, draws=draws,
        )  # fmt: skip

    @public("Averaging")
    def average_effects(
        self,
        x: object = None,
        data: object = None,
        by: object = None,
        at: object = None,
        weights: object = None,
        change: object = None,
        *,
        kind: str = "mean",
        parameter: str | None = None,
        scale: str | None = None,
        groups: str = "population",
        times: object = None,
        prob: float = 0.95,
        draws: bool = False,
    ) -> Any:
        """What a change in a predictor does to `average_predictions`, whose arguments it takes.

        Each row's label states the change: ``x`` is the slope in x, ``arm: b vs a`` one value
        against another, and ``age: +1`` a step, which is taken where the formula has no slope.

        Parameters
        ----------
        x
            A predictor, or several. By default all.
        change
            For one predictor: ``(from, to)``, or a step to add in every row.
        """
        from bayes_models.analysis.effects import average_effects

        return average_effects(
            self, x, data, by, at, weights, change, kind=kind, parameter=parameter, scale=scale,
            groups=groups, times=times, prob=prob, draws=draws,
        )  # fmt: skip

    @public("Comparing")
    def comparisons(self, *, groups: str = "population", prob: float = 0.95) -> pd.DataFrame:
        """Each predictor's adjusted means, differences and lifts, at values that tell its story.

        This is the report's table. Its numbers are those of `average_predictions` and `contrast`.
        """
        from bayes_models.analysis.comparisons import comparisons

        return comparisons(self, groups, prob)

    @public("Summarising")
    def ratios(self, prob: float = 0.95, *, draws: bool = False) -> Any:
        """``exp`` of each slope: odds, rate or time ratios; for ``log(y)``, a percent change."""
        from bayes_models.analysis.ratios import ratios

        return ratios(self, prob, draws)

    @public("Predicting")
    def r2(self, prob: float = 0.95, *, draws: bool = False) -> Any:
        """Bayesian R squared: the share of the outcome's variance that the predictions explain."""
        from bayes_models.analysis.r_squared import r_squared

        return r_squared(self, prob, draws)

    @public("Simulating")
    def predictive_check(self, group: str = "posterior", draws: int = 500) -> pd.DataFrame:
        """Statistics of the data beside those of data simulated from the posterior or the prior.

        Censored times are compared by their Kaplan-Meier curves, and categories by their shares.
        The simulations join `idata` as ``posterior_predictive`` or ``prior_predictive``.
        """
        from bayes_models.analysis.model_checks import predictive_check

        return predictive_check(self, group, draws)

    @public("Simulating")
    def checks(self) -> pd.DataFrame:
        """The report's checks of fit: a statistic of the data, its 95% range under the model, and
        whether it is a ``misfit``. Each misfit is put in words below the table.
        """
        from bayes_models.plots.adequacy import checks

        return checks(self)

    @public("Cross-validating")
    def loo(
        self, *, refit: bool = False, scale: str | None = None, executor: Executor | None = None
    ) -> "Loo":
        """ArviZ's leave-one-out estimate on the rows.

        For up to 5,000 unweighted rows of 4,000 draws, ``log_likelihood`` joins `idata`.

        Parameters
        ----------
        refit
            Fit the model again without each row whose Pareto k is too high.
        scale
            ``"outcome"`` gives the densities of ``y`` where the outcome is such as ``log(y)``.
        executor
            A `concurrent.futures` executor, for the refits.
        """
        from bayes_models.analysis import cross_validation

        result = self._loo
        if refit:
            result = cross_validation.refitted(
                self.as_sampled, result, partial(run_all, executor=executor)
            )
        return cross_validation.with_advice(cross_validation.on_scale(self.problem, result, scale))

    @cached_property
    def _loo(self) -> "Loo":
        from bayes_models.analysis.cross_validation import loo

        return loo(self.as_sampled)

    @public("Cross-validating")
    def kfold(
        self,
        k: int = 10,
        by: object = None,
        executor: Executor | None = None,
        *,
        scale: str | None = None,
        seed: int = 0,
    ) -> "KFold":
        """K-fold cross-validation, as ArviZ's result: the model is fitted again for each fold.

        Parameters
        ----------
        by
            A column, or a label for each row. Its groups are left out whole, and are the units of
            ``se``. By default the fit's ``cluster=``, if it has one.
        executor, scale
            As in `loo`.
        seed
            Deals the folds. It is not the fit's, so that models of the same rows get the same.
        """
        from bayes_models.analysis.cross_validation import kfold, on_scale

        run = partial(run_all, executor=executor)
        return on_scale(self.problem, kfold(self.as_sampled, k, by, seed, run), scale)

    @public("Simulating")
    def complete(self) -> "xr.DataTree":
        """`idata` with all that ArviZ's checks need, as far as it exists.

        That is ``log_likelihood``, ``log_prior``, ``posterior_predictive``, ``prior`` and
        ``prior_predictive``. With ``frequency=`` it is a copy in which the rows are repeated.
        """
        from bayes_models.analysis.completion import complete

        return complete(self)

    @public("Plotting")
    def plot(
        self, kind: str | None = None, *, labels: Mapping[str, str] | None = None, **options: object
    ) -> "Figure":
        """A picture: docs/plots.md lists the kinds. By default the most telling one.

        ``labels`` are the reader's words for columns, as in `report`.
        """
        from bayes_models.plots.kinds import plot

        return plot(self.with_captions(labels), kind, **options)

    @public("Writing the report")
    def report(
        self,
        path: str | os.PathLike[str],
        title: str | None = None,
        *,
        labels: Mapping[str, str] | None = None,
        groups: str = "population",
    ) -> Path:
        """Write one self-contained HTML page, with `comparisons`, `checks` and `validate`.

        Parameters
        ----------
        labels
            The reader's words for columns, as ``{"re78": "earnings ($)"}``.
        groups
            As in `average_predictions`.
        """
        from bayes_models.plots.report import render
        from bayes_models.storage.writing import replacing

        with replacing(path) as temporary:
            page = render(self.with_captions(labels), title, groups)
            temporary.write_text(page, encoding="utf-8")
        return Path(path)

    @public("Saving")
    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one netCDF file, which `bm.load` and ArviZ open. It holds the data used."""
        from bayes_models.storage.netcdf import save

        save(self, path)
        return Path(path)


@public("Loading")
def load(path: str | os.PathLike[str]) -> Fit:
    """Open a saved fit. No code from the file is run, so register a model of your own first."""
    from bayes_models.storage.netcdf import read

    return read(path, Fit)
