"""The same data under several priors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayes_models.api.calls import public
from bayes_models.api.exact import exact
from bayes_models.api.fit import fit
from bayes_models.errors import NoReferenceError, PriorError
from bayes_models.formatting import ESTIMATES, Block, Printable, summary_cells
from bayes_models.inputs.settings import probability
from bayes_models.problem.assignment import read_priors
from bayes_models.registry import lookup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayes_models.api.fitted import Fit
    from bayes_models.api.posterior import Posterior


class Sensitivity(Printable):
    """The result of `bm.sensitivity`.

    Attributes
    ----------
    table
        One row for each prior and parameter.
    results
        The `Posterior`, or where there is none the `Fit`, under each prior.
    """

    def __init__(self, results: Mapping[str, "Posterior | Fit"], prob: float) -> None:
        self.results = results
        self.prob = prob
        tables = {name: result.summary(prob)[ESTIMATES] for name, result in results.items()}
        self.table = pd.concat(tables, names=["prior", "parameter"]).reset_index()

    def plot(self) -> "Figure":
        """Each parameter's interval under each prior."""
        from bayes_models.plots.groups import plot_sensitivity

        return plot_sensitivity(self.table, self.prob)

    def blocks(self) -> list[Block]:
        """The table, and any notes."""
        labels = self.table["parameter"] + " under " + self.table["prior"]
        notes = [f"Note on {name}: {note}" for name, x in self.results.items() for note in x.notes]
        head = f"Sensitivity to the prior, with {self.prob:.0%} intervals"
        formula = next(iter(self.results.values())).formula
        lines = [head, *([f"Formula: {formula}"] if formula else [])]
        return [*lines, summary_cells(self.table[ESTIMATES].set_axis(labels), self.prob), *notes]


@public("Trying the priors")
def sensitivity(
    model: str,
    *,
    priors: Sequence[object],
    prob: float = 0.95,
    seed: int | None = None,
    **arguments: Any,
) -> Sensitivity:
    """The posterior under each of several priors: exact where it can be, else by NUTS.

    Parameters
    ----------
    priors
        A list of ``priors=`` mappings. For a model with one parameter, a list of priors will do.
    **arguments
        The data and inputs, as for `bm.exact`.
    """
    probability(prob)
    if not isinstance(priors, list | tuple) or not priors:
        raise PriorError('priors must be a list, such as ["Beta(1, 1)", "Beta(2, 10)"].')
    spec = lookup(model)
    only = [name for name, each in spec.parameters.items() if each.prior]
    alone = len(only) == 1 and spec.family is None
    choices = [
        read_priors({only[0]: x} if alone and not isinstance(x, Mapping | None) else x)
        for x in priors
    ]
    results: dict[str, Posterior | Fit] = {}
    for given in choices:
        title = "; ".join(str(p) if alone and n in only else f"{n} ~ {p}" for n, p in given.items())
        try:
            results[title or "default"] = exact(model, priors=given, **arguments)
        except NoReferenceError:
            results[title or "default"] = fit(model, priors=given, seed=seed, **arguments)
    return Sensitivity(results, prob)
