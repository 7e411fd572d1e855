"""Plots of the chains."""

import warnings

import numpy as np
from matplotlib.figure import Figure

from bayes_models.drawing import COLOURS, MOST_PANELS, grid_shape, panels, plain
from bayes_models.inputs.settings import whole
from bayes_models.results.sampled import SampledPosterior


def plot_trace(fit: SampledPosterior, most: int = MOST_PANELS) -> Figure:
    """Each chain's draws in order. Healthy chains overlap."""
    labels, title = _shown(fit, "Trace of each chain", most)
    figure, axes = panels(len(labels), title)
    for axis, label in zip(axes, labels, strict=True):
        axis.set_prop_cycle(color=COLOURS)
        axis.plot(fit.chains(label).T, linewidth=0.6, alpha=0.8)
        axis.set(title=plain(label), xlabel="draw", ylabel="value")
    return figure


def plot_rank(fit: SampledPosterior, most: int = MOST_PANELS) -> Figure:
    """ArviZ's plot of how each chain's ranks differ from uniform. Healthy ones stay near zero."""
    import arviz_plots
    import xarray as xr

    labels, title = _shown(fit, "Ranks of each chain", most)
    # Labels may hold any text, so the variables get plain names.
    draws = {f"v{i}": (("chain", "draw"), fit.chains(label)) for i, label in enumerate(labels)}
    chains, length = fit.draw_shape
    coords = {"chain": range(chains), "draw": range(length)}
    rows, columns = grid_shape(len(labels))
    size = (max(3.9 * columns, 7.2), 2.6 * rows + 0.9)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        made = arviz_plots.plot_rank(
            xr.DataTree.from_dict({"posterior": xr.Dataset(draws, coords)}),
            backend="matplotlib",
            col_wrap=columns,
            color=np.resize(COLOURS, chains).tolist(),
            figure_kwargs={"figsize": size, "layout": "constrained"},
        )
    for name, label in zip(draws, labels, strict=True):
        axis = made.get_target(name, {})
        axis.set(title=plain(label), xlabel="fractional rank", ylabel="ECDF less uniform")
    figure = made.viz["figure"].item()
    figure.suptitle(title)
    return figure


def _shown(fit: SampledPosterior, title: str, most: int) -> tuple[list[str], str]:
    """Of too many parameters, those that mix the worst."""
    sampled = [x for x in fit.main_parameters if fit.problem.parameters[x].role != "derived"]
    labels = fit.labels_of(sampled)
    if len(labels) > whole("most", most, 1, 100):
        title += f" (the {most} of {len(labels):,} with the least ESS)"
        labels = list(fit.summary_of(sampled)["ess_bulk"].nsmallest(most).index)
    return labels, f"{title}; one colour for each chain"
