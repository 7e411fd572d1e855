"""``bayes-models demo``: each model's example, beside its exact answer."""

from argparse import Namespace

import numpy as np

import bayes_models as bm
from bayes_models.api.fitted import Fit
from bayes_models.cli.output import show
from bayes_models.formatting import inert, number, spread_of
from bayes_models.testing import confirmed_validation, example_call
from bayes_models.validation.result import Validation


def run_demo(arguments: Namespace) -> int:
    """Print each model's line, or its tables, as soon as it is fitted."""
    names = [name for name in arguments.models or bm.models() if bm.describe(name).example]
    width = max(map(len, ["model", *names]))
    brief = not (arguments.json or arguments.full)
    if brief:
        print(_line(width, "model", "mean of", "draws", "exact", "verdict"), flush=True)
    verdicts = {}
    for name in names:
        call = example_call(name)
        fit = bm.fit(name, seed=1, **call)
        validation, repeated = confirmed_validation(fit, call)
        verdicts[name] = validation.verdict
        if brief:
            print(
                _line(width, name, *_first_mean(validation), _verdict(validation, repeated)),
                flush=True,
            )
        elif not arguments.json:
            print(*_in_full(fit, validation, repeated), "", sep="\n", flush=True)
    passed = sum(verdict == "pass" for verdict in verdicts.values())
    hint = " Add --full for every parameter." if brief else ""
    show(arguments, {"verdicts": verdicts}, f"{passed} of {len(verdicts)} examples pass.{hint}")
    return int("fail" in verdicts.values())


def _line(width: int, model: str, parameter: str, drawn: str, exact: str, verdict: str) -> str:
    return inert(f"{model:{width}}  {parameter:14} {drawn:>9} {exact:>9}  {verdict}")


def _first_mean(validation: Validation) -> tuple[str, str, str]:
    """The first parameter that has a mean, and that mean by the draws and by the reference."""
    for label, row in validation.table.iterrows():
        if np.isfinite(row["exact_mean"]):
            spread = spread_of(row)
            return str(label), number(row["mean"], spread), number(row["exact_mean"], spread)
    return "", "", ""


def _verdict(validation: Validation, repeated: bool) -> str:
    remarks = ["by importance sampling"] if validation.reference == "importance" else []
    remarks += ["on a second, longer run"] if repeated else []
    return f"{validation.verdict} ({', '.join(remarks)})" if remarks else validation.verdict


def _in_full(fit: Fit, validation: Validation, repeated: bool) -> list[object]:
    example = fit.problem.spec.example
    numbers = [f"{k} = {v}" for k, v in example["inputs"].items() if not isinstance(v, list)]
    priors = [f"{name} ~ {prior}" for name, prior in fit.priors.items()]
    alarm = "(The first run raised an alarm, so this is a new one, four times as long.)"
    return [
        f"== {fit.model}: {example.get('source', 'example')}",
        *([alarm] if repeated else []),
        "; ".join([*numbers, *priors]),
        validation,
    ]
