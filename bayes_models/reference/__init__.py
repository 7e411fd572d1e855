"""The models again, in SciPy alone: the independent side of validation.

A reference has ``outcome(rows, values)``, the distribution of each row. That alone gives the
density check, quadrature, simulation, prediction and LOO. docs/adding-a-model.md lists the
functions that it may add for speed and for closed forms.
"""

from collections.abc import Mapping
from typing import Any

type Summary = Mapping[str, Any]


def pool(a: Summary, b: Summary) -> Summary:
    """The ``merge`` of summaries that are totals."""
    return {name: total + b[name] for name, total in a.items()}
