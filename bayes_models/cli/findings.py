"""The commands that work a table out from saved fits. Each calls the method of its name."""

import csv
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

import bayes_models as bm
from bayes_models.cli.output import check_outputs, show
from bayes_models.errors import DataError
from bayes_models.formatting import inert

#: What each option does. One that is not given leaves the method's default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "--x": {"action": "append", "metavar": "COLUMN", "help": "a predictor; by default all"},
    "--change": {"metavar": "FROM,TO", "help": "two values of --x, or a step to add"},
    "--by": {"action": "append", "metavar": "COLUMN", "help": "one result for each subgroup"},
    "--at": {
        "action": "append",
        "metavar": "COLUMN[=A,B]",
        "help": "set a predictor in every row; without values, to each of its levels",
    },
    "--weights": {"metavar": "COLUMN", "help": "how much each row counts in an average"},
    "--data": {"metavar": "FILE", "help": "the rows to average over; by default the fitted ones"},
    "--input": {"action": "append", "metavar": "NAME=VALUE", "help": "such as exposure=5"},
    "--kind": {"help": "mean, median, linear or score; to predict, also outcome"},
    "--parameter": {"help": "one of the family's own, such as sigma"},
    "--times": {"metavar": "T1,T2", "help": "give the chance of lasting beyond these"},
    "--scale": {"choices": ["outcome"], "help": "give an outcome such as log(y) as y"},
    "--groups": {"choices": ["population", "fitted", "zero", "new"], "help": "which group effects"},
    "--category": {"help": "the category of the outcome whose probability is compared"},
    "--lower-is-better": {"action": "store_true", "help": "the best is the lowest"},
    "--folds": {"type": int, "help": "K-fold validation in place of LOO"},
    "--refit": {"action": "store_true", "help": "refit without each row that has a high Pareto k"},
    "--prob": {"type": float, "help": "the intervals' probability (default 0.95)"},
}
_QUANTITY = ("--kind", "--parameter", "--times", "--scale", "--groups", "--prob")
_AVERAGE = ("--by", "--at", "--weights", *_QUANTITY)
_LEVELS = (
    "--data",
    "--by",
    "--at",
    "--weights",
    "--category",
    "--kind",
    "--times",
    "--scale",
    "--groups",
)
#: Each command's purpose and options.
FINDINGS = {
    "predict": ("a saved fit's prediction for each row", ("--input", *_QUANTITY)),
    "averages": ("its predictions averaged over rows: adjusted means", _AVERAGE),
    "effects": ("the average effects of its predictors", ("--x", "--change", *_AVERAGE)),
    "contrast": ("one of its groups or levels against another", (*_LEVELS, "--prob")),
    "best": ("the chance that each group or level is best", (*_LEVELS, "--lower-is-better")),
    "hypothesis": ("a planned comparison of its levels or parameters", (*_LEVELS, "--prob")),
    "comparisons": ("each predictor's adjusted means and contrasts", ("--groups", "--prob")),
    "checks": ("its data against data simulated from it", ()),
    "ratios": ("its odds, rate or time ratios", ("--prob",)),
    "r2": ("its Bayesian R squared", ("--prob",)),
    "compare": ("saved fits of the same rows, by cross-validation", ("--folds", "--by", "--refit")),
}


def add_findings(command: Callable[[str, str], ArgumentParser]) -> None:
    """``command(name, purpose)`` makes the parser of one."""
    for name, (purpose, _) in FINDINGS.items():
        add_arguments(command(name, purpose), name)


def add_arguments(parser: ArgumentParser, name: str) -> None:
    """Those of one command."""
    add = parser.add_argument
    add("fits", nargs="+" if name == "compare" else 1, metavar="FIT", help="written by --save")
    add("-o", "--output", metavar="FILE.csv", help="write the whole table, unrounded")
    if name in ("predict", "averages", "effects"):
        add("file", nargs="?", metavar="FILE", help="the rows; by default the fitted ones")
    if name == "contrast":
        add("pair", nargs=2, metavar="LEVEL", help="a group or level, and its baseline")
    if name == "hypothesis":
        add("claim", metavar="CLAIM", help="such as '(B + C) / 2 > A', with --at for their column")
    if name in ("contrast", "best"):
        add("parameter", nargs="?", metavar="PREDICTOR", help="or a parameter to compare by")
    for option in FINDINGS[name][1]:
        settings = dict(_OPTIONS[option])
        if (name, option) == ("compare", "--by"):
            settings["help"] = "leave out its groups whole"
        add(option, **settings)


def run_finding(arguments: Namespace) -> int:
    """Print the table with its notes, or write it."""
    check_outputs(
        [*arguments.fits, *map(vars(arguments).get, ("file", "data"))], [arguments.output]
    )
    table = _table(arguments)
    notes = table.attrs.get("notes", [])
    names = [name or ("row" if i == 0 else f"row_{i}") for i, name in enumerate(table.index.names)]
    # A predictor may be called as a column of the table is.
    names = [f"{name}_" if name in table.columns else name for name in names]
    flat = pd.DataFrame(table).rename_axis(names).reset_index()
    if arguments.output:
        from bayes_models.storage.writing import replacing

        with replacing(arguments.output) as temporary:
            _as_text(flat).to_csv(temporary, index=False)
        shown = [f"Wrote {arguments.output}"]
    elif not arguments.json:
        from bayes_models.results.table import NotedTable

        shown = NotedTable(table).rounded(200).to_string(max_rows=200).splitlines()
    record = {"table": flat.to_dict("records") if arguments.json else None, "notes": notes}
    show(arguments, record, *map(inert, [] if arguments.json else [*shown, *notes]))
    return 0


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""

    def inert_cell(value: object) -> object:
        is_live = isinstance(value, str) and re.match(r"\s*[=+@-]|[\t\r]", value)
        return f"'{value}" if is_live and not re.fullmatch(r"[-+][\d.]+", str(value)) else value

    labels = table.select_dtypes(exclude="number")
    return table.assign(**labels.map(inert_cell)).rename(columns=inert_cell)


def _table(arguments: Namespace) -> pd.DataFrame:
    given = vars(arguments)
    keys = (option[2:].replace("-", "_") for option in FINDINGS[arguments.command][1])
    options = {key: given[key] for key in keys if given[key] is not None}
    if "at" in options:
        options["at"] = _settings("--at", options["at"])
    for key in options.keys() & {"times", "change"}:
        options[key] = _values(options[key])
    if arguments.command == "compare":
        return bm.compare({path: bm.load(path) for path in arguments.fits}, **options)
    fit = bm.load(arguments.fits[0])
    match arguments.command:
        case "predict":
            from bayes_models.analysis.prediction import predict

            inputs = _settings("--input", options.pop("input", ()))
            if None in inputs.values():
                raise DataError("Give --input as NAME=VALUE, such as exposure=5.")
            return predict(fit, arguments.file, inputs, **options)
        case "averages":
            return fit.average_predictions(arguments.file, **options)
        case "effects":
            return fit.average_effects(data=arguments.file, **options)
        case "contrast":
            group, baseline = arguments.pair
            return fit.contrast(group, baseline, arguments.parameter, **options)
        case "best":
            return fit.best(arguments.parameter, **options)
        case "hypothesis":
            return fit.hypothesis(arguments.claim, **options)
        case "comparisons":
            return fit.comparisons(**options)
        case "checks":
            return fit.checks()
        case "ratios":
            return fit.ratios(**options).rename_axis(None)
    return fit.r2(**options)


def _settings(option: str, entries: Sequence[str]) -> dict[str, object]:
    """From ``NAME=A,B``. A name alone gets None."""
    found: dict[str, object] = {}
    for entry in entries:
        name, equals, text = entry.partition("=")
        if name in found:
            raise DataError(f"{option} names {name} twice. Join its values with commas.")
        found[name] = _values(text) if equals else None
    return found


def _values(text: str) -> object:
    """One value, or a list of those joined by commas: numbers if they all are, else labels."""
    parts: list[object] = [part.strip() for part in next(csv.reader([text]), None) or [""]]
    with suppress(ValueError):
        parts = [float(str(part)) for part in parts]
    return parts if len(parts) > 1 else parts[0]
