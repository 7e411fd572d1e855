"""Bayesian models fitted by NUTS and checked against the exact answer.

>>> import bayes_models as bm
>>> round(float(bm.exact("binomial", y=437, n=980)["theta"].cdf(0.485)), 4)
0.9928
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayes_models.errors import (
    BayesModelsError,
    ConvergenceError,
    DataError,
    NoReferenceError,
    PriorError,
    RegistryError,
)
from bayes_models.version import __version__

if TYPE_CHECKING:
    from bayes_models.api.beliefs import bayes_rule, elicit
    from bayes_models.api.calibrate import calibrate
    from bayes_models.api.compare import bayes_factor, compare
    from bayes_models.api.exact import exact
    from bayes_models.api.fit import build, fit
    from bayes_models.api.fitted import Fit, load
    from bayes_models.api.posterior import Posterior
    from bayes_models.api.register import register
    from bayes_models.api.sensitivity import sensitivity
    from bayes_models.api.validate import validate
    from bayes_models.registry import describe, models
    from bayes_models.testing import check_model
    from bayes_models.validation.result import Validation

# Each name is imported on first use, so that a program pays only for what it calls.
_HOMES = {
    "Fit": "api.fitted",
    "Posterior": "api.posterior",
    "Validation": "validation.result",
    "bayes_factor": "api.compare",
    "bayes_rule": "api.beliefs",
    "build": "api.fit",
    "calibrate": "api.calibrate",
    "check_model": "testing",
    "compare": "api.compare",
    "describe": "registry",
    "elicit": "api.beliefs",
    "exact": "api.exact",
    "fit": "api.fit",
    "load": "api.fitted",
    "models": "registry",
    "register": "api.register",
    "sensitivity": "api.sensitivity",
    "validate": "api.validate",
}

__all__ = [
    "BayesModelsError",
    "ConvergenceError",
    "DataError",
    "Fit",
    "NoReferenceError",
    "Posterior",
    "PriorError",
    "RegistryError",
    "Validation",
    "__version__",
    "bayes_factor",
    "bayes_rule",
    "build",
    "calibrate",
    "check_model",
    "compare",
    "describe",
    "elicit",
    "exact",
    "fit",
    "load",
    "models",
    "register",
    "sensitivity",
    "validate",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
