"""What each command does. Each returns its exit status."""

import json
import math
import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import bayes_models as bm
from bayes_models.cli.arguments import call_of
from bayes_models.errors import DataError
from bayes_models.formatting import MOST_ROWS, as_text, number, text_table


def run_list(arguments: Namespace) -> int:
    """One line for each model."""
    found = {name: bm.describe(name).description for name in bm.models()}
    width = max(map(len, found))
    _show(
        arguments, {"models": found}, *(f"{name:{width}}  {about}" for name, about in found.items())
    )
    return 0


def run_describe(arguments: Namespace) -> int:
    """A model's entry."""
    spec = bm.describe(arguments.model)
    record = {"model": spec.name, "description": spec.description, "likelihood": spec.likelihood}
    parts = {
        part: {k: vars(v) for k, v in getattr(spec, part).items()}
        for part in ("inputs", "parameters")
    }
    _show(arguments, {**record, **parts}, spec)
    return 0


def run_demo(arguments: Namespace) -> int:
    """Each example beside its reference."""
    from bayes_models.testing import confirmed_validation, example_call

    verdicts = {}
    for spec in [bm.describe(name) for name in arguments.models or bm.models()]:
        if not (example := spec.example):
            continue
        call = example_call(spec.name)
        fit = bm.fit(spec.name, seed=1, **call)
        validation, repeated = confirmed_validation(fit, call)
        verdicts[spec.name] = validation.verdict
        if not arguments.json:
            numbers = [
                f"{k} = {v}" for k, v in example["inputs"].items() if not isinstance(v, list)
            ]
            priors = [f"{name} ~ {prior}" for name, prior in fit.priors.items()]
            print(f"== {spec.name}: {example.get('source', 'example')}")
            if repeated:
                print("(The first run raised an alarm, so this is a new one, four times as long.)")
            print("; ".join([*numbers, *priors]), validation, "", sep="\n", flush=True)
    passed = sum(verdict == "pass" for verdict in verdicts.values())
    _show(arguments, {"verdicts": verdicts}, f"{passed} of {len(verdicts)} examples pass.")
    return int("fail" in verdicts.values())


def run_exact(arguments: Namespace) -> int:
    """The exact posterior."""
    post = bm.exact(arguments.model, **call_of(arguments))
    record, shown = _answer(arguments, post)
    _show(arguments, {**record, "method": post.method}, *shown)
    return 0


def run_fit(arguments: Namespace) -> int:
    """Fit, validate, and write what was asked for."""
    _check_outputs([arguments.file], [arguments.save, arguments.report])
    settings = {name: getattr(arguments, name) for name in ("draws", "chains", "tune", "seed")}
    try:
        fit = bm.fit(arguments.model, **call_of(arguments), **settings)
    except bm.ConvergenceError as error:
        if error.fit is None:
            raise
        fit = error.fit
    validation = fit.validate()
    record, shown = _answer(arguments, fit)
    if arguments.save:
        fit.save(arguments.save)
    if arguments.report:
        fit.report(arguments.report)
    record |= {
        "seed": fit.seed,
        "diagnostics": {"ok": fit.diagnostics.ok, **vars(fit.diagnostics)},
        "validation": {
            name: getattr(validation, name)
            for name in ("verdict", "reference", "density", "reasons")
        },
    }
    written = [f"Wrote {path}" for path in (arguments.save, arguments.report) if path]
    _show(arguments, record, *shown, "", validation, *written)
    return int(validation.verdict == "fail" or not fit.diagnostics.trustworthy)


def run_calibrate(arguments: Namespace) -> int:
    """Simulation-based calibration."""
    settings = {name: getattr(arguments, name) for name in ("simulations", "seed", "rows")}
    found = bm.calibrate(arguments.model, **call_of(arguments), **settings)
    record = {name: getattr(found, name) for name in ("verdict", "reasons", "failures", "seed")}
    _show(
        arguments,
        {"model": arguments.model, **record, "summary": found.table.to_dict("index")},
        found,
    )
    return int(found.verdict == "fail")


def run_report(arguments: Namespace) -> int:
    """The page of a saved fit."""
    fit = bm.load(arguments.fit)
    page = arguments.page or arguments.output or str(Path(arguments.fit).with_suffix(".html"))
    _check_outputs([arguments.fit], [page])
    fit.report(page, arguments.title)
    _show(arguments, {"report": page, "summary": fit.summary().to_dict("index")}, f"Wrote {page}")
    return 0


def _check_outputs(inputs: list[str | None], outputs: list[str | None]) -> None:
    """Before the work, and so that no output overwrites an input or another output."""
    from bayes_models.storage.writing import writable

    taken = [Path(os.path.realpath(os.path.expanduser(path))) for path in inputs if path]
    for path in filter(None, outputs):
        if writable(path) in taken:
            raise DataError(
                f"{path!r} is named twice, and would be overwritten. Choose another name."
            )
        taken.append(writable(path))


def _answer(arguments: Namespace, result: Any) -> tuple[dict[str, Any], list[Any]]:
    """What `fit` and `exact` both report."""
    summary, problem = result.summary(arguments.prob), result.problem
    record = {
        "model": result.model,
        "rows": problem.rows.count,
        "dropped": result.dropped,
        "prob": arguments.prob,
        "summary": summary.to_dict("index") if arguments.json else None,
        "priors": result.priors,
        "notes": result.notes,
    }
    shown = [result.text(arguments.prob)]
    if result.rankable:
        best = result.best(lower_is_better=arguments.lower_is_better)
        record["best"] = best.to_dict("index")
        top = best.sort_values("prob_best", ascending=False).head(MOST_ROWS)
        cells = [
            [str(name), f"{row.prob_best:.4f}", number(row.expected_loss)]
            for name, row in top.iterrows()
        ]
        record["best_notes"] = best.attrs["notes"]
        shown += ["", text_table([["", *best.columns], *cells]), as_text(best.attrs["notes"])]
    return record, shown


def _show(arguments: Namespace, record: dict[str, Any], *shown: Any) -> None:
    if arguments.json:
        print(json.dumps(_finite(record), indent=2, default=str, allow_nan=False))
    else:
        print(*shown, sep="\n")


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
