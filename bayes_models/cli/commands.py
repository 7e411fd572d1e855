"""What each command does. Each returns its exit status."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import bayes_models as bm
from bayes_models.cli.arguments import call_of, report_options
from bayes_models.cli.findings import FINDINGS, run_finding
from bayes_models.cli.output import check_outputs, show
from bayes_models.formatting import MOST_ROWS, inert, number, text_table

if TYPE_CHECKING:
    from bayes_models.api.fitted import Fit
    from bayes_models.api.posterior import Posterior


def run_list(arguments: Namespace) -> int:
    """One line for each model."""
    found = {name: bm.describe(name).description for name in bm.models()}
    width = max(map(len, found))
    lines = (inert(f"{name:{width}}  {about}") for name, about in found.items())
    show(arguments, {"models": found}, *lines)
    return 0


def run_describe(arguments: Namespace) -> int:
    """A model's entry."""
    spec = bm.describe(arguments.model)
    record = {
        "model": spec.name,
        "description": spec.description,
        "likelihood": spec.likelihood,
        "inputs": {name: asdict(each) for name, each in spec.arguments.items()},
        "parameters": {
            name: asdict(each) | {"prior": each.prior and str(each.prior)}
            for name, each in spec.parameters.items()
        },
    }
    show(arguments, record, spec)
    return 0


def run_demo(arguments: Namespace) -> int:
    """Each example beside its reference. Only this command needs the inherited tests."""
    from bayes_models.cli import demo

    return demo.run_demo(arguments)


def run_exact(arguments: Namespace) -> int:
    """The exact posterior."""
    post = bm.exact(arguments.model, **call_of(arguments))
    record, shown = _answer(arguments, post)
    show(arguments, {**record, "method": post.method}, *shown)
    return 0


def run_fit(arguments: Namespace) -> int:
    """Fit, validate, and write what was asked for."""
    check_outputs([arguments.file], [arguments.save, arguments.report])
    try:
        fit = bm.fit(
            arguments.model,
            draws=arguments.draws,
            chains=arguments.chains,
            tune=arguments.tune,
            seed=arguments.seed,
            **call_of(arguments),
        )
    except bm.ConvergenceError as error:
        if error.fit is None:
            raise
        fit = error.fit
    validation = fit.validate()
    record, shown = _answer(arguments, fit)
    if arguments.save:
        fit.save(arguments.save)
    if arguments.report:
        fit.report(arguments.report, **report_options(arguments))
    record |= {
        "seed": fit.seed,
        "diagnostics": {"ok": fit.diagnostics.ok, **asdict(fit.diagnostics)},
        "validation": {
            "verdict": validation.verdict,
            "reference": validation.reference,
            "density": validation.density,
            "reasons": validation.reasons,
        },
    }
    written = [f"Wrote {path}" for path in (arguments.save, arguments.report) if path]
    show(arguments, record, *shown, "", validation, *written)
    return int(validation.verdict == "fail" or not fit.diagnostics.trustworthy)


def run_calibrate(arguments: Namespace) -> int:
    """Simulation-based calibration."""
    found = bm.calibrate(
        arguments.model,
        simulations=arguments.simulations,
        seed=arguments.seed,
        rows=arguments.rows,
        **call_of(arguments),
    )
    record = {
        "model": arguments.model,
        "verdict": found.verdict,
        "reasons": found.reasons,
        "failures": found.failures,
        "seed": found.seed,
        "summary": found.table.to_dict("index"),
    }
    show(arguments, record, found)
    return int(found.verdict == "fail")


def run_report(arguments: Namespace) -> int:
    """The page of a saved fit."""
    fit = bm.load(arguments.fit)
    page = arguments.page or arguments.output or str(Path(arguments.fit).with_suffix(".html"))
    check_outputs([arguments.fit], [page])
    fit.report(page, arguments.title, **report_options(arguments))
    record = {"report": page, "formula": fit.formula, "summary": fit.summary().to_dict("index")}
    show(arguments, record, f"Wrote {page}")
    return 0


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "list": run_list,
    "describe": run_describe,
    "demo": run_demo,
    "exact": run_exact,
    "fit": run_fit,
    "calibrate": run_calibrate,
    "report": run_report,
    **dict.fromkeys(FINDINGS, run_finding),
}


def _answer(arguments: Namespace, result: "Fit | Posterior") -> tuple[dict[str, object], list[str]]:
    """What `fit` and `exact` both report, for JSON and as text."""
    record: dict[str, object] = {
        "model": result.model,
        "formula": result.formula,
        "rows": result.problem.rows.count,
        "dropped": result.dropped,
        "prob": arguments.prob,
        "summary": result.summary(arguments.prob).to_dict("index") if arguments.json else None,
        "priors": result.priors,
        "notes": result.notes,
    }
    shown = [result.text(arguments.prob)]
    if result.rankable:
        best = result.best(lower_is_better=arguments.lower_is_better)
        notes = best.attrs["notes"]
        record |= {"best": best.to_dict("index"), "best_notes": notes}
        shown += ["", _ranking(best), *map(inert, notes)]
    return record, shown


def _ranking(best: pd.DataFrame) -> str:
    top = best.sort_values("prob_best", ascending=False).head(MOST_ROWS)
    cells = [
        [str(name), f"{row['prob_best']:.4f}", number(row["expected_loss"])]
        for name, row in top.iterrows()
    ]
    more = [[f"({len(best) - len(top):,} more)", "", ""]] if len(best) > len(top) else []
    return text_table([["", "prob_best", "expected_loss"], *cells, *more])
