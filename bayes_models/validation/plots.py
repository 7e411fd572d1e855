"""Plots of a validation and of a calibration."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from bayes_models.drawing import (
    BLUE,
    RED,
    SKY,
    curve,
    histogram,
    legend,
    legible,
    panels,
    plain,
    some_of,
    span,
)
from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.reference.distributions.base import Distribution


def plot_validation(
    title: str, labels: list[str], pairs: Mapping[str, tuple[Array, Distribution]]
) -> Figure:
    """The draws over the reference's density."""
    figure, axes = panels(len(pairs), title + some_of(labels, len(pairs))[1])
    for axis, (label, (draws, marginal)) in zip(axes, pairs.items(), strict=True):
        both = [
            span(marginal.ppf),
            span(partial(np.quantile, draws, method="nearest")),
        ]
        ends = np.array([np.min(both), np.max(both)])
        histogram(axis, draws, ends, marginal.discrete, label="draws")
        curve(axis, marginal, ends, color="black", label="reference")
        axis.set_xlabel(plain(label))
    legend(figure)
    return legible(figure)


def plot_calibration(
    verdict: str, curves: Mapping[str, Array], band: tuple[Array, Array]
) -> Figure:
    """From the counts at or below each rank, and the band's counts."""
    if not curves:
        raise NoReferenceError("No simulation was fitted, so there are no ranks to draw.")
    labels, more = some_of(list(curves))
    figure, axes = panels(len(labels), f"Calibration: {verdict}{more}")
    x = np.linspace(0, 1, len(band[0]) + 1)
    lower, upper = (np.append(0, each) / band[1][-1] - x for each in band)
    for axis, label in zip(axes, labels, strict=True):
        axis.fill_between(x, lower, upper, color=SKY, alpha=0.35, label="99% simultaneous band")
        y = np.append(0, curves[label]) / band[1][-1] - x
        axis.plot(x, y, color=BLUE, label="ranks of the truth")
        if (outside := (y < lower) | (y > upper)).any():
            axis.plot(
                x[outside], y[outside], "x", color=RED, markersize=4, label="outside the band"
            )
        axis.set(title=plain(label), xlabel="fractional rank", ylabel="ECDF less uniform")
    legend(figure)
    return legible(figure)
