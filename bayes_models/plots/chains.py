"""ArviZ's plots of the chains."""

import warnings
from typing import Any

import arviz_plots
import matplotlib as mpl
import xarray as xr
from cycler import cycler
from matplotlib.figure import Figure

from bayes_models.drawing import COLOURS, plain, some_of


def plot_trace(fit: Any) -> Figure:
    """Each chain's draws in order. Healthy chains overlap."""
    return _with_arviz(arviz_plots.plot_trace, fit, "Trace of each chain", "draw", None)


def plot_rank(fit: Any) -> Figure:
    """How each chain's ranks among all draws differ from uniform. Healthy ones stay near zero."""
    title = "Ranks of each chain"
    return _with_arviz(arviz_plots.plot_rank, fit, title, "fractional rank", "ECDF less uniform")


def _with_arviz(function: Any, fit: Any, title: str, x: str, y: str | None) -> Figure:
    parameters = fit.problem.parameters
    labels, more = some_of(
        [x for x in fit.labels if parameters[fit.locate(x)[0]].role != "derived"]
    )
    draws = {f"v{i}": (("chain", "draw"), fit.chains(label)) for i, label in enumerate(labels)}
    coords = {dim: fit.idata["posterior"][dim] for dim in ("chain", "draw")}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(draws, coords)})
    columns = min(len(labels), 2 if len(labels) == 4 else 3)
    size = (max(3.9 * columns, 7.2), 2.6 * -(-len(labels) // columns) + 0.9)
    style: Any = {"axes.prop_cycle": cycler(color=COLOURS), "lines.linewidth": 0.9}
    with mpl.rc_context(style), warnings.catch_warnings(action="ignore", category=FutureWarning):
        made = function(
            tree,
            backend="matplotlib",
            col_wrap=columns,
            figure_kwargs={"figsize": size, "layout": "constrained"},
        )
    figure = made.viz["figure"].item()
    for name, label in zip(draws, labels, strict=True):
        axis = made.get_target(name, {})
        axis.set(title=plain(label), xlabel=x, ylabel=y or "value")
    figure.suptitle(f"{title}{more}; one colour for each chain")
    return figure
