"""The versions that a fit records."""

from functools import cache
from importlib.metadata import version

from bayes_models.version import __version__


@cache
def _installed() -> tuple[tuple[str, str], ...]:
    return tuple((name, version(name)) for name in ("pymc", "nutpie", "arviz", "numpy", "scipy"))


def current_versions() -> dict[str, str]:
    """Of this package and the libraries that decide its numbers."""
    return {"bayes_models": __version__, **dict(_installed())}
