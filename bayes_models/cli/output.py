"""What a command prints (text, or with ``--json`` one object), and the files it may write."""

import json
import math
import os
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from bayes_models.errors import DataError


def show(arguments: Namespace, record: Mapping[str, object], *shown: object) -> None:
    """Print ``record`` as JSON if that was asked for, else each of ``shown`` on a new line."""
    if arguments.json:
        print(json.dumps(_finite(record), indent=2, default=str, allow_nan=False))
    else:
        print(*shown, sep="\n")


def check_outputs(inputs: list[str | None], outputs: list[str | None]) -> None:
    """Before the work, and so that no output overwrites an input or another output."""
    from bayes_models.storage.writing import writable

    taken = [Path(os.path.realpath(os.path.expanduser(path))) for path in inputs if path]
    for path in filter(None, outputs):
        if writable(path) in taken:
            raise DataError(
                f"{path!r} is named twice, and would be overwritten. Choose another name."
            )
        taken.append(writable(path))


def _finite(value: object) -> object:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, Mapping):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
