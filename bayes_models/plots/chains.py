"""ArviZ's plots of the chains."""

import warnings
from collections.abc import Callable

import arviz_plots
import matplotlib as mpl
import xarray as xr
from cycler import cycler
from matplotlib.figure import Figure

from bayes_models.drawing import COLOURS, grid_shape, plain, some_of
from bayes_models.results.sampled import SampledPosterior


def plot_trace(fit: SampledPosterior) -> Figure:
    """Each chain's draws in order. Healthy chains overlap."""
    return _with_arviz(arviz_plots.plot_trace, fit, "Trace of each chain", "draw", None)


def plot_rank(fit: SampledPosterior) -> Figure:
    """How each chain's ranks among all draws differ from uniform. Healthy ones stay near zero."""
    title = "Ranks of each chain"
    return _with_arviz(arviz_plots.plot_rank, fit, title, "fractional rank", "ECDF less uniform")


def _with_arviz(
    function: Callable[..., arviz_plots.PlotCollection],
    fit: SampledPosterior,
    title: str,
    x: str,
    y: str | None,
) -> Figure:
    sampled = [x for x in fit.main_parameters if fit.problem.parameters[x].role != "derived"]
    labels, more = some_of(fit.labels_of(sampled))
    # Labels may hold any text, so the variables get plain names.
    draws = {f"v{i}": (("chain", "draw"), fit.chains(label)) for i, label in enumerate(labels)}
    chains, length = fit.draw_shape
    coords = {"chain": range(chains), "draw": range(length)}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(draws, coords)})
    rows, columns = grid_shape(len(labels))
    size = (max(3.9 * columns, 7.2), 2.6 * rows + 0.9)
    style = mpl.rc_context({"axes.prop_cycle": cycler(color=COLOURS), "lines.linewidth": 0.9})
    with style, warnings.catch_warnings(action="ignore", category=FutureWarning):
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
