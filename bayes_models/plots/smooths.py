"""Each smooth term on its own, on the scale of its linear predictor."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.drawing import GREY, band, colours, date_axis, legend, panels, plain
from bayes_models.errors import DataError
from bayes_models.formula.design import Predictor
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice
from bayes_models.parameters import Values
from bayes_models.plots.columns import own_groups, split_by
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import outcome_name, titled
from bayes_models.results.sampled import SampledPosterior

_POINTS, _MOST_MARKS = 300, 300


def plot_smooths(fit: SampledPosterior, x: str | None = None) -> Figure:
    """What each smooth, or each in ``x``, adds to its predictor. It averages zero over its rows."""
    design = fit.problem.design
    found: dict[tuple[int, str], list[Smooth]] = {}
    for i, predictor in enumerate(design.predictors if design else ()):
        for term in predictor.terms:
            if isinstance(term, Smooth):
                found.setdefault((i, term.call.name), []).append(term)
    if design is None or not found:
        raise DataError('There is no s() or gp() in the formula. Try kind="curve".')
    if x is not None:
        choice("predictor of a smooth", x, {n: 0 for t in found.values() for n in t[0].x.columns})
        found = {key: terms for key, terms in found.items() if x in terms[0].x.columns}
    sample = Sample.of(fit, 2000, 1000)
    figure, axes = panels(
        len(found),
        titled(
            f"what each smooth adds to {outcome_name(fit.problem)}",
            fit.problem,
            "each centred on its rows",
        ),
    )
    for axis, ((i, name), terms) in zip(axes, found.items(), strict=True):
        predictor = design.predictors[i]
        _draw(axis, sample, predictor, terms)
        of = outcome_name(fit.problem) if predictor.is_main else predictor.parameter
        scale = "" if predictor.link == "identity" else f", {predictor.link} scale"
        axis.set_ylabel(plain(f"effect on {predictor.category or of}{scale}", 40))
        axis.set_title(plain(predictor.prefix + name), fontsize="medium")
        if terms[0].x.columns[0] in design.dates:
            date_axis(axis, design.dates[terms[0].x.columns[0]])
    legend(figure)
    return figure


def _draw(axis: Axes, sample: Sample, predictor: Predictor, terms: list[Smooth]) -> None:
    """One line for each level of the terms' ``by``, and each group of the fit's."""
    x, period = terms[0].x, terms[0].call.period
    keys = [term.by.columns[0] for term in terms if term.by] + [own_groups(sample.whole.problem)]
    splits = [split_by(sample, key) for key in dict.fromkeys(keys)]
    sets = pd.DataFrame({i: each.index for i, each in enumerate(splits)})
    sets = sets.groupby(list(sets.columns)).indices.values()
    name, handles = x.columns[0], {}
    for colour, rows in zip(colours(len(sets)), sets, strict=True):
        frame = sample.frame.iloc[rows]
        values = sample.thinned.flat(int(splits[-1].index[rows[0]]))
        column = frame[name].to_numpy(np.float64)
        if len(x.columns) > 1:
            # An x made of several columns can be followed only through the rows themselves.
            places = terms[0].recipe.x.values_on(frame)[:, 0]
            grid, along = np.sort(places), frame.iloc[np.argsort(places)]
        else:
            first, repeats = column.min(), period and x.is_column
            grid = np.linspace(first, first + period if repeats else column.max(), _POINTS)
            places = first + (column - first) % period if repeats else column
            along = frame.iloc[np.zeros(_POINTS, int)].assign(**{name: grid})
        centre = _added(predictor, terms, frame, values).mean(axis=1, keepdims=True)
        band(axis, grid, _added(predictor, terms, along, values) - centre, colour, "model")
        handles[", ".join(s.labels[s.index[rows[0]]] for s in splits if s.name)] = axis.lines[-1]
        marks = np.unique(places[:: -(-len(places) // _MOST_MARKS)])
        style = {"color": colour, "alpha": 0.5, "transform": axis.get_xaxis_transform()}
        axis.plot(marks, np.full(len(marks), 0.015), "|", label="where the data are", **style)
    axis.axhline(0, color=GREY, linewidth=0.8, linestyle="--")
    axis.set_xlabel(plain(sample.whole.problem.captioned(name if len(x.columns) == 1 else x.label)))
    if len(handles) > 1:
        title, labels = ", ".join(s.name for s in splits if s.name), [plain(x, 20) for x in handles]
        axis.legend(handles.values(), labels, title=plain(title), fontsize="small", framealpha=0.6)


def _added(predictor: Predictor, terms: list[Smooth], frame: pd.DataFrame, values: Values) -> Array:
    """The terms' curves with the straight lines that they put in the fixed part, as (draw, row)."""
    total = np.sum([term.curve(frame, values) for term in terms], axis=0)
    lined = [term for term in terms if term.kind == "spline" and not term.call.period]
    if lined:
        own, fixed = {f for term in lined for f in term.call.factors}, predictor.fixed.on(frame)
        for name, product, column in zip(
            predictor.coefficients, fixed.recipe.products, fixed.values.T, strict=True
        ):
            if lined[0].x in product and set(product) <= own:
                total += np.outer(values[name], column)
    return total
