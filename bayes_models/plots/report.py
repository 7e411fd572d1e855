"""One self-contained HTML page about a fit."""

import base64
import io
from collections.abc import Callable
from functools import partial

import matplotlib.pyplot as plt
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from bayes_models.analysis.compared import compared
from bayes_models.analysis.contrasts import best
from bayes_models.analysis.validation import validate_fit
from bayes_models.formatting import number, spread_of
from bayes_models.plots.kinds import default_kind, plot
from bayes_models.plots.wording import meanings
from bayes_models.results.sampled import SampledPosterior

_MOST_SENTENCES, _MOST_ROWS = 8, 200
_MOST_SIMULATED = 200_000
_VERDICTS = {
    "pass": "An independent calculation agrees with these results.",
    "fail": "An independent calculation disagrees with these results. Do not rely on them.",
    "inconclusive": "These results could not be checked in full by an independent calculation.",
}


def render(fit: SampledPosterior, title: str | None) -> str:
    """The page. Every piece of text passes through the template's escaping."""
    problem, validation, summary = fit.problem, validate_fit(fit), fit.summary()
    kinds = dict.fromkeys([default_kind(fit), "posterior"][: 1 if problem.rows.groups else 2])
    checks = [partial(plot, fit, "trace")]
    if not problem.streamed and problem.rows.count <= _MOST_SIMULATED:
        checks.append(partial(plot, fit, "ppc"))
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        title=title or f"Bayesian analysis: {problem.spec.name.replace('_', ' ')}",
        fit=fit,
        sentences=[*_ranking(fit), *_estimates(fit, summary)],
        verdict=_VERDICTS[validation.verdict],
        summary=fit.cells(0.95, _MOST_ROWS),
        validation=validation,
        comparison=next(
            (block for block in validation.blocks() if not isinstance(block, str)), None
        ),
        pictures=[_picture(partial(plot, fit, kind)) for kind in kinds],
        validation_pictures=[_picture(validation.plot)] if validation.pairs else [],
        check_pictures=[_picture(make) for make in checks],
    )


def _ranking(fit: SampledPosterior) -> list[str]:
    if not fit.rankable:
        return []
    name, chances = compared(fit.problem, None).name, best(fit, None, False)["prob_best"]
    chance = "over 99.9%" if chances.max() > 0.999 else f"{chances.max():.1%}"
    return [
        f"Group {chances.idxmax()} is the likeliest to have the highest {name}, with a "
        f"probability of {chance}."
    ]


def _estimates(fit: SampledPosterior, summary: pd.DataFrame) -> list[str]:
    """A sentence on each of the first few rows. A variance beside its sd is left out."""
    words, sentences = meanings(fit.problem), []
    for label, row in summary.iterrows():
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
    with plt.ioff():
        figure = make()
    try:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=110)
    finally:
        plt.close(figure)
    return {"alt": figure.get_suptitle(), "png": base64.b64encode(buffer.getvalue()).decode()}
