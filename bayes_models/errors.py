"""The errors this package raises, and the wording they share."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class BayesModelsError(Exception):
    """Base of every error that this package raises on purpose."""


class DataError(BayesModelsError, ValueError):
    """An input, a column, a file or a setting cannot be used as given."""


class PriorError(BayesModelsError, ValueError):
    """A prior is malformed, misplaced, or leaves the posterior improper."""


class RegistryError(DataError):
    """A model is unknown, or its registry entry or code is malformed."""


class NoReferenceError(BayesModelsError):
    """There is no exact answer for this model, these priors or this quantity."""


class ConvergenceError(BayesModelsError):
    """NUTS gave draws that cannot be trusted. ``fit`` holds them, if there are any."""

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        # A `Fit`. Naming that type here would make every module depend on the top layer.
        self.fit = fit


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote the first few names."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def unknown(
    what: str, name: object, known: Iterable[object], most: int = 12, likeness: float = 0.6
) -> str:
    """Say that ``name`` is not one of ``known``, and suggest the nearest that is this much alike.

    Where a near name would be another model, as "logit" is to "log", ``likeness`` is 1.
    """
    names = [str(each) for each in known]
    folded = {each.casefold(): each for each in names}
    nearest = get_close_matches(str(name).casefold(), folded, 1, likeness)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    choices = f" Choose from {listing(names, most)}." if names else ""
    return f"Unknown {what} {str(name)!r}.{hint}{choices}"
