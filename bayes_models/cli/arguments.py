"""The command line's grammar. A model's options come from its registry entry."""

import argparse
import csv
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from bayes_models.api.register import register
from bayes_models.cli.findings import FINDINGS, add_arguments, add_findings
from bayes_models.errors import DataError, PriorError
from bayes_models.inputs.advice import unknown_option
from bayes_models.outcomes import outcome_of
from bayes_models.registry import ModelSpec, lookup, models
from bayes_models.version import __version__

_PROGRAM = "bayes-models"
_EXAMPLES = """examples:
  bayes-models exact binomial --y 437 --n 980
  bayes-models fit binomial trial.csv --y conversions --n visitors --by variant \\
      --prior 'theta=Beta(2, 10)' --seed 1 --save fit.nc --report fit.html
  bayes-models fit logistic wells.csv --formula 'switched ~ dist + arsenic'
  bayes-models effects saved.nc --x dose --by arm
  bayes-models fit poisson --help          (the options of one model)

exit status: 0 fine, 1 failed validation or convergence, 2 bad input"""
_MODEL_COMMANDS = {
    "fit": "sample a model by NUTS, and validate the draws",
    "exact": "the exact posterior, without sampling",
    "calibrate": "simulation-based calibration of a model",
}
#: Help for the keyword arguments that are not inputs in the registry.
_KEYWORDS = {
    "success": "The label that counts as a success.",
    "levels": "The outcome's categories in order, joined by commas.",
    "event": "In place of --censored: true where the event was seen.",
}
#: A model's inputs are stored under this prefix, so that none collides with another option.
_INPUT = "input:"


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options
        )
        # So that -1,2,3 and -1e-3 are values rather than options.
        self._negative_number_matcher = re.compile(r"-\.?\d")


def parse(argv: Sequence[str]) -> Namespace:
    """Register any ``--registry`` files first, since their models bring options of their own."""
    common = _Parser(prog=_PROGRAM, add_help=False)
    common.add_argument(
        "--registry", action="append", default=[], metavar="FILE", help="a YAML file of more models"
    )
    early, rest = common.parse_known_args(argv)
    for path in early.registry:
        register(path)
    common.add_argument("--json", action="store_true", help="print one JSON object")

    match rest:
        case [command, model, *options] if command in _MODEL_COMMANDS and model[:1] != "-":
            parser = _model_parser(command, lookup(model), common)
            arguments, extra = parser.parse_known_intermixed_args(
                options, Namespace(command=command, model=model)
            )
            if extra:
                option = extra[0].partition("=")[0]
                raise DataError(unknown_option(option, parser._option_string_actions, model))
            return arguments
        case [command, *options] if command in FINDINGS:
            # A subcommand's own parser would not take a FILE that follows an option.
            about = FINDINGS[command][0]
            parser = _Parser(prog=f"{_PROGRAM} {command}", description=about, parents=[common])
            add_arguments(parser, command)
            return parser.parse_intermixed_args(options, Namespace(command=command))
    return _main_parser(common).parse_args(rest)


def _main_parser(common: ArgumentParser) -> ArgumentParser:
    """The commands that take no model's options, and the help of all."""
    parser: ArgumentParser = _Parser(
        prog=_PROGRAM,
        description="Bayesian models, fitted by NUTS and checked against the exact answer.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--registry", metavar="FILE", help="a YAML file of more models")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, parents=[common])

    demo = command("demo", "fit each model's example, beside its exact answer")
    demo.add_argument("models", nargs="*", metavar="MODEL", help="by default, all")
    demo.add_argument("--full", action="store_true", help="print each model's whole comparison")
    command("list", "list the models")
    command("describe", "a model's inputs, parameters and priors").add_argument(
        "model", metavar="MODEL"
    )
    for name, purpose in _MODEL_COMMANDS.items():
        choices = commands.add_parser(
            name, help=purpose, description=purpose, epilog=_EXAMPLES
        ).add_subparsers(dest="model", required=True, metavar="MODEL")
        for spec in map(lookup, models()):
            choices.add_parser(spec.name, help=_literal(spec.description))
    report = command("report", "write the HTML page of a saved fit")
    report.add_argument("fit", metavar="FIT", help="a file written by --save")
    report.add_argument("page", nargs="?", metavar="PAGE", help="by default FIT with .html")
    report.add_argument("-o", "--output", "--report", metavar="PAGE", help="the same as PAGE")
    report.add_argument("--title", help="the page's heading")
    _add_report_options(report)
    add_findings(command)
    return parser


def _model_parser(command: str, spec: ModelSpec, common: ArgumentParser) -> ArgumentParser:
    """The options of ``fit``, ``exact`` or ``calibrate`` for one model."""
    parser = _Parser(
        prog=f"{_PROGRAM} {command} {spec.name}", description=spec.description, parents=[common]
    )
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="CSV, TSV, Excel or Parquet")
    _add_inputs(parser, spec)
    defaults = ", ".join(
        f"{name}={p.prior}" for name, p in spec.parameters.items() if p.prior and not p.scaled
    )
    add(
        "--prior",
        action="append",
        default=[],
        metavar="NAME=PRIOR",
        help=f"may be repeated; by default {defaults or 'scaled to the data'}",
    )
    add(
        "--missing",
        choices=["raise", "drop"],
        default="raise",
        help="what to do with incomplete rows",
    )
    if command == "calibrate":
        add("--simulations", type=int, default=200, help="default 200")
        add("--rows", type=int, help="rows in each simulated data set, where the inputs do not say")
        parser.set_defaults(by=None)
    else:
        add("--by", metavar="COLUMN", help="take each group on its own, and compare them")
        add(
            "--lower-is-better", action="store_true", help="with --by, the best group is the lowest"
        )
        add("--prob", type=float, default=0.95, help="the intervals' probability (default 0.95)")
    if command != "exact":
        add("--seed", type=int, help="the same seed gives the same result")
    if command == "fit":
        add("--draws", type=int, default=1000, help="from each chain (default 1000)")
        add("--chains", type=int, default=4, help="default 4")
        add("--tune", type=int, help="warm-up steps (default: chosen, with retries)")
        add("--save", metavar="FILE.nc", help="save the fit")
        add("--report", metavar="FILE.html", help="write a page to send on")
        _add_report_options(parser)
    return parser


def _add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--label", action="append", default=[], metavar="COLUMN=WORDS",
        help="the reader's words for a column, in the report",
    )  # fmt: skip
    parser.add_argument(
        "--groups", choices=["population", "fitted", "zero", "new"], default="population",
        help="which group effects the report is about",
    )  # fmt: skip


def report_options(arguments: Namespace) -> dict[str, Any]:
    """As keyword arguments of `Fit.report`."""
    if any("=" not in entry for entry in arguments.label):
        raise DataError("Give --label as COLUMN=WORDS, such as 're78=earnings ($)'.")
    labels = dict(entry.split("=", 1) for entry in arguments.label)
    return {"labels": labels or None, "groups": arguments.groups}


def _add_inputs(parser: ArgumentParser, spec: ModelSpec) -> None:
    inputs = parser.add_argument_group(
        "inputs", "Each is a column of FILE, a number, or numbers joined by commas."
    )
    parser.set_defaults(formula=None)
    if spec.family:
        inputs.add_argument(
            "--formula",
            action="append",
            help="Such as 'y ~ x + (1 | g)'. Repeat it for another parameter: 'sigma ~ x'.",
        )
    if spec.family:
        links = spec.links or (spec.family.link,)
        default = f"By default {links[0]}."
        inputs.add_argument("--link", dest=f"{_INPUT}link", choices=links, help=default)
    about = _KEYWORDS | {name: each.description for name, each in spec.arguments.items()}
    for name in outcome_of(spec).keywords:
        if spec.family and name == spec.outcome:
            continue  # the formula names it
        flags = dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"])
        inputs.add_argument(
            *flags, dest=_INPUT + name, metavar=name.upper(), help=_literal(about.get(name, ""))
        )


def _literal(text: str) -> str:
    """Help text in which argparse takes no percent sign for a format."""
    return text.replace("%", "%%")


def call_of(arguments: Namespace) -> dict[str, Any]:
    """The data, priors and inputs, as keyword arguments of `bm.fit` and its like."""
    spec, has_file = lookup(arguments.model), bool(arguments.file)
    call = {
        "data": arguments.file,
        "priors": _priors(arguments.prior),
        "missing": arguments.missing,
    }
    if formulas := arguments.formula:
        call["formula"] = formulas if len(formulas) > 1 else formulas[0]
    if arguments.by is not None:
        call["by"] = arguments.by if has_file else _value("by", arguments.by, has_file, label=True)
    for key, text in vars(arguments).items():
        if text is None or not key.startswith(_INPUT):
            continue
        name = key.removeprefix(_INPUT)
        if name == "levels" and name not in spec.inputs:
            call[name] = [part.strip() for part in next(csv.reader([text], skipinitialspace=True))]
            continue
        label = name in spec.arguments and spec.arguments[name].kind == "label"
        # With a file, the outcome and the labels are always columns, even one called 2024.
        by_row = name in spec.arguments or name in outcome_of(spec).aliases
        as_written = not by_row or (has_file and (label or name == spec.outcome))
        call[name] = text if as_written else _value(name, text, has_file, label)
    return call


def _priors(entries: Sequence[str]) -> dict[str, str]:
    priors = {}
    for entry in entries:
        found = re.fullmatch(r"(.+?)\s*[=~]\s*(\w+\(.*\))\s*", entry.strip(), re.DOTALL)
        if not found or found[1] in priors:
            raise PriorError(
                f"Give --prior once for each parameter, as 'theta=Beta(2, 10)'; got {entry!r}."
            )
        priors[found[1]] = found[2]
    return priors


def _value(
    name: str, text: str, has_file: bool, label: bool
) -> str | float | list[str] | list[float]:
    """A column's name, a number, or a list of numbers or labels."""
    parts = [part.strip() for part in text.split(",")]
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        if has_file:
            return text
        if len(parts) == 1:
            raise DataError(f"--{name} {text} names a column, so give the FILE too.") from None
        return parts
    if label:
        return parts
    return numbers if len(numbers) > 1 else numbers[0]
