"""The ``bayes-models`` command. Exit status: 0 fine, 1 a failed check or fit, 2 bad input."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from bayes_models.cli.arguments import parse
from bayes_models.errors import BayesModelsError, ConvergenceError
from bayes_models.formatting import inert


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What the terminal's encoding lacks is spelt out, as it always is on standard error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)

        from bayes_models.cli.commands import COMMANDS

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            status = COMMANDS[arguments.command](arguments)
        sys.stdout.flush()
    except BayesModelsError as error:
        print("bayes-models: error:", *map(inert, str(error).splitlines()), file=sys.stderr)
        return 1 if isinstance(error, ConvergenceError) else 2
    except KeyboardInterrupt:
        print("bayes-models: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
