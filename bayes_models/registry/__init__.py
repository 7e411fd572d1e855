"""The registry: ``models_registry.yaml``, checked and frozen, and the models users add."""

from bayes_models.registry.catalogue import describe, lookup, models
from bayes_models.registry.spec import ModelSpec, ParameterSpec

__all__ = ["ModelSpec", "ParameterSpec", "describe", "lookup", "models"]
