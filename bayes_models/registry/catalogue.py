"""The models known to this process."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from bayes_models.errors import RegistryError
from bayes_models.inputs.advice import unknown_model
from bayes_models.registry.schema import freeze
from bayes_models.registry.spec import ModelSpec

FILE_NAME = "models_registry.yaml"
#: The C loader is several times faster, and every process reads the registry.
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_added: dict[str, ModelSpec] = {}


def models() -> list[str]:
    """The names of all models, built in and registered."""
    return [*built_in(), *_added]


def describe(name: str) -> ModelSpec:
    """A model's inputs, parameters and default priors. Print it to read them."""
    return lookup(name)


def read_entries(spec: Mapping[str, Any] | str | os.PathLike[str]) -> list[ModelSpec]:
    """The models that the argument of `bm.register` describes."""
    if isinstance(spec, str | os.PathLike):
        found = _read(Path(spec))
    elif isinstance(spec, Mapping):
        if isinstance(spec.get("name"), str):
            spec = {spec["name"]: {key: value for key, value in spec.items() if key != "name"}}
        found = {name: freeze(name, entry, Path.cwd()) for name, entry in spec.items()}
    else:
        raise RegistryError(f"register takes a mapping or a YAML path, not {type(spec).__name__}.")
    for name in found:
        if name in built_in():
            raise RegistryError(f"{name!r} is a built-in model. Choose another name.")
    return list(found.values())


def add(specs: list[ModelSpec]) -> None:
    """Make models known, in place of any that were added under their names."""
    _added.update({spec.name: spec for spec in specs})


def lookup(model: str | ModelSpec) -> ModelSpec:
    """The spec of a model."""
    if isinstance(model, ModelSpec):
        return model
    known = built_in() | _added
    if not isinstance(model, str) or model not in known:
        raise RegistryError(unknown_model(model, known))
    return known[model]


@cache
def built_in() -> dict[str, ModelSpec]:
    """The package's own models. A wheel holds the file inside the package, a checkout beside it."""
    package = Path(__file__).parent.parent
    packaged = package / FILE_NAME
    return _read(packaged if packaged.exists() else package.parent / FILE_NAME)


def _read(path: Path) -> dict[str, ModelSpec]:
    try:
        entries = yaml.load(path.read_bytes(), _LOADER)
    except (OSError, yaml.YAMLError) as error:
        raise RegistryError(f"Cannot read the registry file {str(path)!r}: {error}") from None
    if not isinstance(entries, dict):
        raise RegistryError(f"{str(path)!r} must map each model's name to its entry.")
    return {name: freeze(name, entry, path.parent) for name, entry in entries.items()}
