"""`Posterior`: an exact posterior with what can be done with it."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from bayes_models.analysis import exact_prediction
from bayes_models.api.calls import public
from bayes_models.api.preparing import updated
from bayes_models.reference.distributions.base import Distribution
from bayes_models.results.exact import ExactPosterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Posterior(ExactPosterior):
    """The result of `bm.exact`. ``post["theta"]`` is a marginal, with SciPy's methods.

    Attributes
    ----------
    method
        ``"conjugate"``, ``"enumeration"`` or ``"quadrature"``.
    error
        The estimated error of quadrature, in a probability; 0 otherwise.
    """

    @public("Integrating")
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
        return exact_prediction.predictive(self, data, population, inputs)

    @public("Integrating")
    def prior_predictive(self, data: Any = None, **inputs: Any) -> Distribution:
        """The distribution of an outcome under the priors alone, which must be proper."""
        return exact_prediction.prior_predictive(self, data, inputs)

    @public("Integrating")
    def update(self, *, data: Any = None, missing: str = "raise", **inputs: Any) -> "Posterior":
        """The posterior after more rows, given as to `bm.exact`. This one is left as it is.

        Column names, ``success=`` and inputs that were one number, such as ``exposure=1000``,
        carry over. An input that was given row by row must be given again.
        """
        return Posterior(updated(self.problem, inputs, data, missing))

    @public("Comparing")
    def best(self, parameter: str | None = None, *, lower_is_better: bool = False) -> pd.DataFrame:
        """As `Fit.best`, by integration."""
        from bayes_models.analysis.contrasts import best

        return best(self, parameter, lower_is_better)

    @public("Comparing")
    def contrast(
        self, group: object, baseline: object, parameter: str | None = None, prob: float = 0.95
    ) -> pd.DataFrame:
        """As `Fit.contrast`, by integration."""
        from bayes_models.analysis.contrasts import contrast

        return contrast(self, group, baseline, parameter, prob)

    @public("Plotting")
    def plot(self, kind: str | None = None, **options: object) -> "Figure":
        """A picture: docs/plots.md lists the kinds. By default the most telling one."""
        from bayes_models.plots.kinds import plot

        return plot(self, kind, **options)
