"""One self-contained HTML page about a fit."""

import base64
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from bayes_models.analysis.compared import compared
from bayes_models.formatting import number, spread_of, summary_cells
from bayes_models.plots.kinds import default_kind

_MOST_SENTENCES, _MOST_ROWS = 8, 200
_MOST_SIMULATED = 200_000
_VERDICTS = {
    "pass": "An independent calculation agrees with these results.",
    "fail": "An independent calculation disagrees with these results. Do not rely on them.",
    "inconclusive": "These results could not be checked in full by an independent calculation.",
}


def render(fit: Any, title: str | None) -> str:
    """The page. Every piece of text passes through the template's escaping."""
    problem, validation, summary = fit.problem, fit.validate(), fit.summary()
    design = getattr(problem.rows, "design", None)
    kinds = dict.fromkeys([default_kind(fit), "posterior"][: 1 if problem.rows.groups else 2])
    checks = [partial(fit.plot, "trace")]
    if not problem.streamed and problem.rows.count <= _MOST_SIMULATED:
        checks.append(partial(fit.plot, "ppc"))
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        title=title or f"Bayesian analysis: {problem.spec.name.replace('_', ' ')}",
        fit=fit,
        formula=design.formula.text if design else None,
        sentences=_sentences(fit, summary),
        verdict=_VERDICTS[validation.verdict],
        summary=summary_cells(summary, _MOST_ROWS),
        validation=validation,
        comparison=next(
            (block for block in validation.blocks() if not isinstance(block, str)), None
        ),
        pictures=[_picture(partial(fit.plot, kind)) for kind in kinds],
        validation_pictures=[_picture(validation.plot)] if validation.pairs else [],
        check_pictures=[_picture(make) for make in checks],
    )


def _sentences(fit: Any, summary: Any) -> list[str]:
    problem = fit.problem
    design = getattr(problem.rows, "design", None)
    sentences = []
    if fit.rankable:
        name, chances = compared(fit.problem, None).name, fit.best()["prob_best"]
        chance = "over 99.9%" if chances.max() > 0.999 else f"{chances.max():.1%}"
        sentences.append(
            f"Group {chances.idxmax()} is the likeliest to have the highest {name}, with a "
            f"probability of {chance}."
        )
    for label, row in summary.iterrows():
        name = fit.locate(label)[0]
        if problem.parameters[name].role == "derived" and name.endswith("2"):
            continue
        median, lower, upper = (
            number(row[end], spread_of(row)) for end in ("median", "lower", "upper")
        )
        meaning = ""
        if name in problem.spec.parameters:
            meaning = problem.spec.parameters[name].description.partition(". ")[0].rstrip(".")
        elif design and name in design.main.fixed.columns[design.main.has_intercept :]:
            scale = {"identity": "outcome", "logit": "log odds", "log": "log rate"}[
                problem.spec.family.link
            ]
            meaning = f"The change in the {scale} for one unit more"
        meaning = f" ({meaning[0].lower()}{meaning[1:]})" if meaning else ""
        sentences.append(
            f"{label}{meaning} is about {median}; with 95% probability, {lower} to {upper}."
        )
        if len(sentences) == _MOST_SENTENCES:
            break
    return sentences


def _picture(make: Callable[[], Figure]) -> dict[str, str]:
    with plt.ioff():
        figure = make()
    try:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=110)
    finally:
        plt.close(figure)
    return {"alt": figure.get_suptitle(), "png": base64.b64encode(buffer.getvalue()).decode()}
