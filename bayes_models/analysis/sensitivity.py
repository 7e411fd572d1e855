"""The same data under several priors."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayes_models.formatting import ESTIMATES, Block, Printable, summary_cells
from bayes_models.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sensitivity(Printable):
    """The result of `bm.sensitivity`.

    Attributes
    ----------
    table
        One row for each prior and parameter.
    results
        The `Posterior`, or where there is none the `Fit`, under each prior.
    """

    def __init__(self, results: Mapping[str, Result], prob: float) -> None:
        self.results: Mapping[str, Any] = results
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
        return [head, summary_cells(self.table[ESTIMATES].set_axis(labels)), *notes]
