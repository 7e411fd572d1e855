"""What a builder file holds. docs/adding-a-model.md has the same in a table."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from bayes_models.builders import Statistics
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values
from bayes_models.registry import ModelSpec
from bayes_models.registry.hooks import read_hooks


@dataclass(frozen=True)
class Builder:
    """The functions of a model that is not a regression."""

    build: Callable[..., None]
    statistics: Callable[[Rows], Statistics] | None = None
    merge: Callable[[Statistics, Statistics], Statistics] | None = None
    starts: Callable[[Statistics], list[Values]] | None = None
    recover: Callable[[Statistics, Values, np.random.Generator], Values] | None = None


def builder_of(spec: ModelSpec) -> Builder:
    """The builder of a model whose ``spec.family`` is None."""
    code = spec.builder
    code = SimpleNamespace(build=code) if callable(code) and "build" not in dir(code) else code
    return read_hooks(Builder, code, f"the builder of {spec.name!r}")
