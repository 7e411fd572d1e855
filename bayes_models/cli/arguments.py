"""The command line's grammar. A model's options come from its registry entry."""

import argparse
import re
from collections.abc import Sequence
from typing import Any

from bayes_models.errors import DataError, PriorError, unknown
from bayes_models.inputs.kinds import accepted
from bayes_models.registry import ModelSpec, lookup, models, register
from bayes_models.version import __version__

_EXAMPLES = """examples:
  bayes-models exact binomial --y 437 --n 980
  bayes-models fit binomial trial.csv --y conversions --n visitors --by variant \\
      --prior 'theta=Beta(2, 10)' --seed 1 --save fit.nc --report fit.html
  bayes-models fit logistic wells.csv --formula 'switched ~ dist + arsenic'
  bayes-models fit poisson --help          (the options of one model)

exit status: 0 fine, 1 failed validation or convergence, 2 bad input"""
_MODEL_COMMANDS = {
    "fit": "sample a model by NUTS, and validate the draws",
    "exact": "the exact posterior, without sampling",
    "calibrate": "simulation-based calibration of a model",
}
INPUT = "input:"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options
        )
        # So that -1,2,3 and -1e-3 are values rather than options.
        self._negative_number_matcher = re.compile(r"-\.?\d")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Register any ``--registry`` files first, since their models bring options of their own."""
    common = _Parser(prog="bayes-models", add_help=False)
    common.add_argument(
        "--registry", action="append", default=[], metavar="FILE", help="a YAML file of more models"
    )
    early, rest = common.parse_known_args(argv)
    for path in early.registry:
        register(path)
    if len(rest) > 1 and rest[0] in _MODEL_COMMANDS and not rest[1].startswith("-"):
        lookup(rest[1])

    parser = _Parser(
        prog="bayes-models",
        description="Bayesian models, fitted by NUTS and checked against the exact answer.",
        epilog=_EXAMPLES,
        parents=[common],
    )
    parser.add_argument("--version", action="version", version=__version__)
    common.add_argument("--json", action="store_true", help="print one JSON object")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, **options: Any) -> Any:
        return commands.add_parser(name, help=purpose, description=purpose, **options)

    demo = command("demo", "fit each model's example, beside its exact answer", parents=[common])
    demo.add_argument("models", nargs="*", metavar="MODEL", help="by default, all")
    command("list", "list the models", parents=[common])
    command("describe", "a model's inputs, parameters and priors", parents=[common]).add_argument(
        "model", metavar="MODEL"
    )
    leaves = {}
    for name, purpose in _MODEL_COMMANDS.items():
        choices = command(name, purpose, epilog=_EXAMPLES).add_subparsers(
            dest="model", required=True, metavar="MODEL"
        )
        for spec in map(lookup, models()):
            about = spec.description.replace("%", "%%")
            leaves[name, spec.name] = choices.add_parser(
                spec.name, help=about, description=about, parents=[common]
            )
    report = command("report", "write the HTML page of a saved fit", parents=[common])
    report.add_argument("fit", metavar="FIT", help="a file written by --save")
    report.add_argument("page", nargs="?", metavar="PAGE", help="by default FIT with .html")
    report.add_argument("-o", "--output", "--report", metavar="PAGE", help="the same as PAGE")
    report.add_argument("--title", help="the page's heading")

    if (leaf := leaves.get((*rest, "", "")[:2])) is None:  # type: ignore[arg-type]
        return parser.parse_args(rest)
    _add_model_options(leaf, rest[0], lookup(rest[1]))
    arguments, extra = leaf.parse_known_intermixed_args(
        rest[2:], argparse.Namespace(command=rest[0], model=rest[1])
    )
    if extra:
        raise DataError(unknown("option", extra[0].partition("=")[0], leaf._option_string_actions))
    return arguments


def _add_model_options(parser: Any, command: str, spec: ModelSpec) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="CSV, TSV, Excel or Parquet")
    inputs = parser.add_argument_group(
        "inputs", "Each is a column of FILE, a number, or numbers joined by commas."
    )
    about = {name: each.description for name, each in spec.inputs.items()}
    about |= {
        "success": "The label that counts as a success.",
        "formula": "Such as 'y ~ x + (1 | g)'.",
    }
    names = accepted(spec.inputs)
    for name in ["formula", *names[1:]] if spec.family else names:
        flags = dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"])
        inputs.add_argument(
            *flags, dest=INPUT + name, metavar=name.upper(), help=about[name].replace("%", "%%")
        )
    add = parser.add_argument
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


def call_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The data, priors and inputs, as keyword arguments."""
    priors = {}
    for entry in arguments.prior:
        found = re.fullmatch(r"(.+?)\s*[=~]\s*(\w+\(.*\))\s*", entry.strip(), re.DOTALL)
        if not found or found[1] in priors:
            raise PriorError(
                f"Give --prior once for each parameter, as 'theta=Beta(2, 10)'; got {entry!r}."
            )
        priors[found[1]] = found[2]
    call = {"data": arguments.file, "priors": priors, "missing": arguments.missing}
    spec = lookup(arguments.model)
    for key, text in vars(arguments).items():
        name = "by" if key == "by" else key.removeprefix(INPUT)
        if text is not None and (key == "by" or key.startswith(INPUT)):
            label = name == "by" or (name in spec.inputs and spec.inputs[name].kind == "label")
            if name in ("formula", "success") or (
                arguments.file and (label or name == spec.outcome)
            ):
                call[name] = text
            else:
                call[name] = _value(name, text, bool(arguments.file), label)
    return call


def _value(name: str, text: str, has_file: bool, label: bool) -> Any:
    parts = [part.strip() for part in text.split(",")]
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        if has_file:
            return text
        if len(parts) == 1:
            raise DataError(f"--{name} {text} names a column, so give the FILE too.") from None
        return parts
    return parts if label else numbers if len(numbers) > 1 else numbers[0]
