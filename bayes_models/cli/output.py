"""What a command prints: text, or with ``--json`` one object."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping


def show(arguments: Namespace, record: Mapping[str, object], *shown: object) -> None:
    """Print ``record`` as JSON if that was asked for, else each of ``shown`` on a new line."""
    if arguments.json:
        print(json.dumps(_finite(record), indent=2, default=str, allow_nan=False))
    else:
        print(*shown, sep="\n")


def _finite(value: object) -> object:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, Mapping):
        return {key: _finite(each) for key, each in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
