"""One self-contained HTML page about a fit."""

import base64
import io
import math
import re
from collections.abc import Callable
from functools import partial

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from bayes_models import progress
from bayes_models.analysis.compared import compared
from bayes_models.analysis.comparisons import (
    CAUTIONS,
    MOST_PARTS,
    MOST_PREDICTORS,
    comparisons,
    varying_predictors,
)
from bayes_models.analysis.contrasts import best
from bayes_models.analysis.r_squared import r_squared
from bayes_models.analysis.validation import validate_fit
from bayes_models.drawing import off_screen
from bayes_models.formatting import number, spread_of
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.category import Category
from bayes_models.outcomes.count import Count
from bayes_models.outcomes.measurement import Measurement
from bayes_models.plots.adequacy import checks
from bayes_models.plots.kinds import default_kind, plot
from bayes_models.plots.report_text import sections, what_was_modelled
from bayes_models.plots.wording import is_yes_or_no, meanings, outcome_name
from bayes_models.results.description import group_terms, subject
from bayes_models.results.sampled import SampledPosterior

_MOST_SENTENCES, _MOST_ROWS, _MOST_MEANINGS, _MOST_PANELS = 8, 200, 40, 6
_VERDICTS = {
    "pass": "An independent calculation agrees with these results.",
    "fail": "An independent calculation disagrees with these results. Do not rely on them.",
    "inconclusive": "These results could not be checked in full by an independent calculation.",
}


def render(fit: SampledPosterior, title: str | None, groups: str = "population") -> str:
    """The page. It shows what the public calls return, and every piece of text is escaped."""
    problem, outcome = fit.problem, outcome_of(fit.problem.spec)
    can_simulate = not problem.streamed and problem.spec.reference_source is not None
    with progress.part(0, 0.2):
        table = comparisons(fit, groups, 0.95) if can_simulate and problem.design else None
    with progress.part(0.2, 0.3):
        checked = checks(fit) if can_simulate else None
    with progress.part(0.3, 0.6):
        predictors, validation = varying_predictors(problem), validate_fit(fit)
    pictures: dict[str, list[dict[str, str]]] = {}
    x = list(predictors)[:_MOST_PANELS] if len(predictors) > MOST_PREDICTORS else None
    options: dict[str | None, dict[str, object]] = {
        "curve": {"groups": groups, "x": x},
        "posterior": {"most": _MOST_PANELS},
        "trace": {"most": 3},
    }
    with progress.part(0.6, 1):
        for section, kinds in progress.steps([*_kinds(fit, can_simulate).items()]):
            pictures[section] = [
                _picture(partial(plot, fit, kind, **options.get(kind, {}))) for kind in kinds
            ]
    has_r2 = can_simulate and predictors and isinstance(outcome, Count | Measurement)
    about = outcome_name(problem) if problem.design else problem.spec.name.replace("_", " ")
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        title=title or f"Bayesian analysis: {about}",
        fit=fit,
        subject=subject(problem),
        modelled=what_was_modelled(problem),
        sections=[] if table is None else sections(table),
        cautions=[] if table is None else table.attrs[CAUTIONS],
        groups=groups if group_terms(problem) else None,
        left_out=max(len(predictors) - MOST_PREDICTORS, 0),
        groups_left_out=max(len(problem.rows.groups or ()) - MOST_PARTS, 0) if predictors else 0,
        sentences=[*_ranking(fit), *(_estimates(fit) if table is None else [])],
        checks=checked,
        explained=_explained(fit) if has_r2 and not problem.rows.groups else None,
        verdict=_VERDICTS[validation.verdict],
        summary=fit.cells(0.95, _MOST_ROWS),
        meanings=_meanings(fit),
        constants=[
            f"{name} = {value:g}"
            for name, value in problem.rows.constants.items()
            if re.search(rf"\b{re.escape(name)}\b", problem.spec.likelihood)
        ],
        validation=validation,
        comparison=next(
            (block for block in validation.blocks() if not isinstance(block, str)), None
        ),
        pictures=pictures,
        validation_pictures=[_picture(partial(validation.plot, _MOST_PANELS))]
        if validation.pairs
        else [],
    )


def _kinds(fit: SampledPosterior, can_simulate: bool) -> dict[str, list[str | None]]:
    """The plots of each section. None is the default one."""
    problem, outcome, default = fit.problem, outcome_of(fit.problem.spec), default_kind(fit)
    kinds: dict[str, list[str | None]] = {"answer": [], "fit": [], "estimates": []}
    if can_simulate or not problem.design:
        kinds["answer"].append(default if default == "curve" else None)
    if group_terms(problem) and default != "group_effects":
        kinds["answer"].append("group_effects")
    if can_simulate:
        kinds["fit"].append("ppc")
    if can_simulate and varying_predictors(problem) and not is_yes_or_no(problem):
        kinds["fit"].append("calibration" if isinstance(outcome, Category) else "residuals")
    if default != "posterior" and not problem.rows.groups:
        kinds["estimates"].append("posterior")
    return {**kinds, "diagnostics": ["trace"]}


def _explained(fit: SampledPosterior) -> float | None:
    share = float(pd.DataFrame(r_squared(fit))["median"].item())
    return share if math.isfinite(share) else None


def _meanings(fit: SampledPosterior) -> list[tuple[str, str]]:
    words = meanings(fit.problem)
    return [(name, words[name]) for name in fit.main_parameters if name in words][:_MOST_MEANINGS]


def _ranking(fit: SampledPosterior) -> list[str]:
    if not fit.rankable:
        return []
    name, chances = compared(fit.problem, None).name, best(fit, None, False)["prob_best"]
    chance = "over 99.9%" if chances.max() > 0.999 else f"{chances.max():.1%}"
    return [
        f"Group {chances.idxmax()} is the likeliest to have the highest {name}, with a "
        f"probability of {chance}."
    ]


def _estimates(fit: SampledPosterior) -> list[str]:
    """A sentence on each of the first few rows. A variance beside its sd is left out."""
    words, sentences = meanings(fit.problem), []
    for label, row in fit.summary_of(fit.main_parameters).iterrows():
        name = fit.locate(str(label)).name
        if fit.problem.parameters[name].power > 1:
            continue
        ends = ("median", "lower", "upper")
        median, lower, upper = (number(row[end], spread_of(row)) for end in ends)
        meaning = f" ({words[name]})" if name in words else ""
        sentences.append(
            f"{label}{meaning} is about {median}; with 95% probability, {lower} to {upper}."
        )
        if len(sentences) == _MOST_SENTENCES:
            break
    return sentences


def _picture(make: Callable[[], Figure]) -> dict[str, str]:
    with off_screen():
        figure, buffer = make(), io.BytesIO()
    # savefig would draw the figure twice.
    figure.set_dpi(100)
    FigureCanvasAgg(figure).print_png(buffer, pil_kwargs={"compress_level": 3})
    return {"alt": figure.get_suptitle(), "png": base64.b64encode(buffer.getvalue()).decode()}
