"""Plots of the data against simulations from the model."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from bayes_models.drawing import (
    BLUE,
    MOST_PANELS,
    SKY,
    histogram,
    legend,
    level_ticks,
    panels,
    plain,
    some_of,
)
from bayes_models.errors import DataError
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import DataSets
from bayes_models.outcomes.count import Count
from bayes_models.outcomes.pictures import (
    FEW_ROWS,
    Curves,
    Intervals,
    OneValue,
    Picture,
    bulk,
    pictures_of_hurdle,
)
from bayes_models.outcomes.successes import Successes
from bayes_models.plots.columns import Split, split_by
from bayes_models.plots.residuals import plot_calibration
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import is_yes_or_no, outcome_name, titled
from bayes_models.results.sampled import SampledPosterior

_MOST_ROWS, _MOST_BARS, _MOST_GROUPS = 20_000, 40, 200
_STATISTICS = {"mean": "mean", "median": "median", "sd": "std", "min": "min", "max": "max"}
_SIMULATED = "95% of simulated data sets"


def plot_ppc(fit: SampledPosterior, by: object = None, stat: str | None = None) -> Figure:
    """The data among data sets simulated from the posterior.

    Any regression gets the overall share of a yes/no outcome right, so that is checked by its
    calibration. The counts of a regression are shown as a rootogram.
    """
    problem, design = fit.problem, fit.problem.design
    if design and design.covariates and by is None and stat is None:
        if is_yes_or_no(problem):
            return plot_calibration(fit)
        if isinstance(outcome_of(problem.spec), Count) and problem.rows.count >= 100:
            return plot_rootogram(fit)
    return _plot_predictive(fit, "posterior", by, stat)


def plot_prior_ppc(fit: SampledPosterior, by: object = None, stat: str | None = None) -> Figure:
    """The data among data sets simulated from the prior."""
    return _plot_predictive(fit, "prior", by, stat)


def _plot_predictive(fit: SampledPosterior, group: str, by: object, stat: str | None) -> Figure:
    problem = fit.problem
    few = problem.rows.count <= FEW_ROWS
    sample = Sample.of(fit, _MOST_ROWS, 2000 if few else 100 if problem.rows.count > 5000 else 200)
    outcome, split = sample.outcome, split_by(sample, by)
    if by is not None and not outcome.independent_rows:
        raise DataError(f"The rows of {fit.model} share one total. Leave out by=.")
    numbers = outcome.categories(sample.rows) is None
    if stat is not None and not numbers:
        raise DataError("Categories are checked by their shares. Leave out stat=.")
    sets, more = some_of(split.sets())
    if stat is None and by is not None and numbers and (more or is_yes_or_no(problem)):
        stat = "mean"
    simulated = sample.simulate(group)
    pictures: list[tuple[str, Picture]]
    if stat is not None:
        pictures, more = [("", _picture_of_statistic(sample, simulated, split, stat))], ""
    elif by is None and outcome.has_own_zeros and not outcome.discrete:
        both = pictures_of_hurdle(outcome_name(problem), sample.y, simulated[outcome.name])
        pictures = [("", each) for each in both]
    else:
        pictures = [
            (
                label,
                outcome.picture(sample.rows.take(at), {k: x[:, at] for k, x in simulated.items()}),
            )
            for label, at in sets
        ]
    title = titled(
        f"observed {outcome_name(problem)}, beside data simulated from the {group}",
        problem,
        sample.note,
        more,
    )
    alike = len({type(picture) for _, picture in pictures}) == 1
    figure, axes = panels(len(pictures), title, share_y=alike)
    for axis, (label, picture) in zip(axes, pictures, strict=True):
        match picture:
            case OneValue():
                _draw_one_value(axis, picture)
            case Intervals():
                _draw_intervals(axis, picture)
            case Curves():
                _draw_curves(axis, picture)
        axis.set_xlabel(
            plain(
                problem.captioned(picture.xlabel)
                if stat is None and len(pictures) == len(sets)
                else picture.xlabel
            )
        )
        axis.set_title(
            label and plain(f"{problem.captioned(split.name)}: {label}", 40), fontsize="medium"
        )
    legend(figure)
    return figure


def _picture_of_statistic(sample: Sample, simulated: DataSets, split: Split, stat: str) -> Picture:
    """One statistic of each set of rows. Many sets are in the order of what the model expects."""
    choice("stat", stat, [*_STATISTICS, "zeros"])
    values = np.vstack([sample.y, simulated[sample.outcome.name]]).T
    grouped = pd.DataFrame(values == 0 if stat == "zeros" else values).groupby(split.index)
    found = grouped.agg(_STATISTICS.get(stat, "mean")).dropna()
    if found.empty:
        raise DataError(f"Each level of {split.name} has one row, and so no sd.")
    label = f"{'share of zeros' if stat == 'zeros' else stat} of {outcome_name(sample.fit.problem)}"
    if not split.name:
        return OneValue(label, found.iloc[0, 0], found.to_numpy()[0, 1:], False)
    name, count = split.name, len(found)
    if count > MOST_PANELS:
        order = np.argsort(found.to_numpy()[:, 1:].mean(axis=1))
        found = found.iloc[order[np.unique(np.linspace(0, count - 1, _MOST_GROUPS).astype(int))]]
        name += f" ({len(found)} of {count:,})" * (len(found) < count) + ", by simulated value"
    labels, table = tuple(split.labels[i] for i in found.index), found.to_numpy().T
    return Intervals(name, label, labels, table[0], table[1:])


def _draw_one_value(axis: Axes, picture: OneValue) -> None:
    ends = np.array(bulk(picture.observed, picture.simulated))
    histogram(axis, picture.simulated, ends, picture.discrete, label="simulated")
    axis.axvline(picture.observed, color="black", label="observed")
    axis.set_ylabel("probability" if picture.discrete else "density")


def _draw_intervals(axis: Axes, picture: Intervals) -> None:
    x = np.arange(len(picture.labels))
    lower, upper = np.quantile(picture.simulated, [0.025, 0.975], axis=0)
    width = np.clip(300 / len(x), 1, 12)
    axis.vlines(x, lower, upper, color=SKY, linewidth=width, label=_SIMULATED)
    size = max(width / 2, 2)
    axis.plot(x, picture.observed, "o", color="black", markersize=size, label="observed")
    level_ticks(axis, picture.labels)
    axis.set_ylabel(plain(picture.ylabel))


def _draw_curves(axis: Axes, picture: Curves) -> None:
    x, some = picture.x, picture.simulated[:: max(len(picture.simulated) // 50, 1)]
    lines = axis.step(x, some.T, where="post", color=SKY, alpha=0.4, linewidth=0.8)
    lines[0].set(label="simulated data sets", alpha=1)
    axis.step(x, picture.observed, where="post", color="black", label="observed")
    axis.set(ylim=(-0.02, 1.02), ylabel=picture.ylabel)
    if picture.linear_up_to is not None:
        axis.set_xscale("symlog", linthresh=picture.linear_up_to, linscale=0.5)
        axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axis.set_xlim(-0.2 * picture.linear_up_to, x[-1])


def plot_rootogram(fit: SampledPosterior, by: object = None) -> Figure:
    """How often each count occurs and is expected, on a square-root scale that evens out the noise.

    See Kleiber and Zeileis 2016, Amer. Statist. 70.
    """
    sample, problem = Sample.of(fit, _MOST_ROWS, 200), fit.problem
    if not isinstance(sample.outcome, Count | Successes):
        raise DataError(f'The rootogram is for counts, not for {fit.model}. Try kind="ppc".')
    split = split_by(sample, by)
    sets, more = some_of(split.sets())
    counts = np.vstack([sample.y, sample.simulated[sample.outcome.name]])
    first = min(sample.y.min(), np.quantile(counts[1:], 0.005, method="lower"))
    level = np.clip(1 - 3 / sample.rows.count, 0.9, 0.998)
    last = max(np.quantile(each, level, method="higher") for each in (counts[1:20], sample.y))
    width = np.ceil((last - first + 1) / _MOST_BARS)
    # Zero keeps a bar of its own, since too many or too few zeros is the commonest misfit.
    starts = np.append(first, np.arange(first + (width if first else 1), last + 1, width))
    widths = np.diff(starts, append=starts[-1] + width)
    index = np.maximum(starts.searchsorted(counts, "right") - 1, 0)
    figure, axes = panels(
        len(sets),
        titled(
            f"how often each value of {outcome_name(problem)} occurs, and is expected",
            problem,
            sample.note,
            more,
        ),
    )
    for axis, (label, rows) in zip(axes, sets, strict=True):
        seen, *simulated = (np.bincount(each[rows], minlength=len(starts)) for each in index)
        at = starts + (widths - 1) / 2
        axis.bar(at, seen, 0.9 * widths, color="#CCCCCC", label="observed")
        lower, upper = np.quantile(simulated, [0.025, 0.975], axis=0)
        axis.vlines(at, lower, upper, color=BLUE, label=_SIMULATED)
        axis.plot(at, np.mean(simulated, axis=0), "o", color=BLUE, markersize=4, label="expected")
        axis.set_yscale("function", functions=(_root, np.square))
        axis.set_ylim(0, 1.05 * max(seen.max(), upper.max()))
        top = axis.get_ylim()[1]
        ticks = np.square(MaxNLocator(6, integer=True).tick_values(0, np.sqrt(top)))
        axis.set_yticks(ticks[ticks <= top])
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        notes = [f"bars of {width:.0f}"] * int(width > 1)
        notes += [f"last bar: {starts[-1]:.0f} or more"] * int(counts.max() >= starts[-1] + width)
        name = outcome_name(problem) + (f" ({'; '.join(notes)})" if notes else "")
        axis.set(xlabel=plain(name), ylabel="rows (square-root scale)")
        axis.set_title(label and plain(f"{split.name}: {label}", 40), fontsize="medium")
    legend(figure)
    return figure


def _root(x: Array) -> Array:
    return np.sqrt(np.maximum(x, 0))
