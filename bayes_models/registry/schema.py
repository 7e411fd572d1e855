"""Check a registry entry and freeze it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bayes_models.errors import PriorError, RegistryError, unknown
from bayes_models.inputs.kinds import KINDS, InputSpec
from bayes_models.inputs.rows import WEIGHTS
from bayes_models.inputs.weights import ROW_INPUTS
from bayes_models.parameters import SUPPORTS
from bayes_models.priors import as_prior
from bayes_models.registry.spec import BINARY_LINKS, SOFTMAX, Family, ModelSpec, ParameterSpec

LINKS = ("identity", "log", *BINARY_LINKS, SOFTMAX)
CENTRES = ("mean", "median", "scale", "rate")
# Inputs arrive as keyword arguments beside these.
RESERVED = (
    *("model", "data", "priors", "by", "missing", "draws", "tune", "chains", "seed"),
    *("progress", "executor", "success", "formula", "simulations"),
)
_MODEL = {
    **dict.fromkeys(("description", "likelihood", "link", "centre", "joint", "cutpoints"), str),
    "other_links": list | tuple,
    **dict.fromkeys(("inputs", "parameters", "example"), Mapping),
    **dict.fromkeys(("builder", "reference"), object),
    **dict.fromkeys(("ordered", "least_squares"), bool),
}
_INPUT = {
    **dict.fromkeys(("kind", "description", "at_most", "zero_without", "if_zero"), str),
    "default": int | float,
    "proportional": bool,
}
_PARAMETER = {
    **dict.fromkeys(("support", "description", "square_root_of", "square_of", "between"), str),
    "per": str | list | tuple,
    **dict.fromkeys(("recovered", "scaled", "follows_outcome"), bool),
    "prior": object,
}
_EXAMPLE = {**dict.fromkeys(("inputs", "data", "priors"), Mapping), "source": str}


def freeze(name: object, entry: object, folder: Path) -> ModelSpec:
    """The spec of an entry. Paths to .py files are taken from ``folder``."""
    try:
        if not isinstance(name, str) or not name.isidentifier():
            raise RegistryError("Its name must be letters, digits and underscores.")
        return _model(name, entry, folder)
    except (RegistryError, PriorError) as error:
        raise RegistryError(f"Registry entry {name!r}: {error}") from None


def _model(name: str, entry: object, folder: Path) -> ModelSpec:
    fields = _fields(entry, "the entry", _MODEL, "description", "inputs", "builder")
    inputs = {key: _input(key, value) for key, value in fields.pop("inputs").items()}
    parameters = {k: _parameter(k, v) for k, v in fields.pop("parameters", {}).items()}
    if not inputs or not (parameters or "link" in fields):
        raise RegistryError("It needs at least one input and one parameter.")
    labels = [each.name for each in inputs.values() if each.kind == "label"]
    with_prior = [each.name for each in parameters.values() if each.prior]
    for each in inputs.values():
        _one_of("input", each.at_most, inputs)
        _one_of("input", each.zero_without, inputs)
    for one in parameters.values():
        for label in (*one.per, one.between):
            _one_of("label input", label, labels)
        _one_of("parameter with a prior", one.square_root_of or one.square_of, with_prior)
    _one_of("parameter", fields.get("joint"), parameters)
    _fields(fields.get("example", {}), "the example", _EXAMPLE)
    family = _family(fields, parameters)
    if family is None and any(each.kind == WEIGHTS for each in inputs.values()):
        raise RegistryError(f"Only a regression can have an input of kind {WEIGHTS}.")
    if WEIGHTS in inputs and (taken := inputs.keys() & ROW_INPUTS.keys()):
        raise RegistryError(f"Beside {WEIGHTS}, an input cannot be called {min(taken)!r}.")
    return ModelSpec(
        name,
        family=family,
        inputs=inputs,
        parameters=parameters,
        builder_source=_source(fields.pop("builder"), folder),
        reference_source=_source(fields.pop("reference", None), folder),
        **fields,
    )


def _family(fields: dict[str, Any], parameters: Mapping[str, ParameterSpec]) -> Family | None:
    """Take a regression's own fields out of ``fields``."""
    link, others = fields.pop("link", None), fields.pop("other_links", ())
    centre, cutpoints = fields.pop("centre", "mean"), fields.pop("cutpoints", None)
    for each in (link, *others):
        _one_of("link", each, LINKS)
    _one_of("centre", centre, CENTRES)
    ordered = [each.name for each in parameters.values() if each.support == "ordered"]
    _one_of("ordered parameter", cutpoints, ordered)
    links = (link, *others) if others else ()
    least_squares = fields.pop("least_squares", False)
    return Family(link, centre, links, cutpoints, least_squares) if link else None


def _input(name: str, entry: object) -> InputSpec:
    if name in RESERVED or not str(name).isidentifier():
        raise RegistryError(f"An input cannot be called {name!r}.")
    fields = _fields(entry, f"input {name!r}", _INPUT, "kind")
    _one_of("kind of input", fields["kind"], KINDS)
    if fields["kind"] == WEIGHTS:
        if name != WEIGHTS:
            raise RegistryError(f"The input of kind {WEIGHTS} must be called {WEIGHTS}.")
        fields["default"] = 1
    return InputSpec(name, **fields)


def _parameter(name: str, entry: object) -> ParameterSpec:
    fields = _fields(entry, f"parameter {name!r}", _PARAMETER, "support")
    _one_of("support", fields["support"], SUPPORTS)
    origins = ("prior", "square_root_of", "square_of", "recovered")
    if sum(bool(fields.get(key)) for key in origins) != 1:
        raise RegistryError(f"Parameter {name!r} needs exactly one of {', '.join(origins)}.")
    if fields["support"] == "integer" and not fields.get("recovered"):
        raise RegistryError(f"NUTS cannot move the integer {name!r}: sum it out and recover it.")
    per = fields.get("per", ())
    fields["per"] = (per,) if isinstance(per, str) else tuple(per)
    axes = len(fields["per"]) + ("between" in fields)
    if axes > 2 or (fields["support"] in ("simplex", "ordered") and axes != 1):
        shape = "a vector" if axes < 3 else "at most a matrix"
        raise RegistryError(f"Parameter {name!r} must be {shape}: check its per and between.")
    if "prior" in fields:
        fields["prior"] = as_prior(fields["prior"])
    return ParameterSpec(name, **fields)


def _fields(entry: object, what: str, types: Mapping[str, Any], *required: str) -> dict[str, Any]:
    if not isinstance(entry, Mapping):
        raise RegistryError(f"Expected {what} to be a mapping, not {entry!r}.")
    fields = {key: value for key, value in entry.items() if value is not None}
    for key, value in fields.items():
        _one_of(f"field of {what}:", key, types)
        if not isinstance(value, types[key]):
            raise RegistryError(f"The field {key!r} of {what} cannot be {value!r}.")
    for key in required:
        if key not in fields:
            raise RegistryError(f"The field {key!r} of {what} is missing.")
    return fields


def _one_of(what: str, value: object, choices: Any) -> None:
    if value is not None and value not in choices:
        raise RegistryError(unknown(what, value, choices))


def _source(source: Any, folder: Path) -> Any:
    if isinstance(source, Path) or (isinstance(source, str) and source.endswith(".py")):
        path = (folder / source).resolve()
        if not path.is_file():
            raise RegistryError(f"There is no file {str(path)!r}.")
        return path
    return source
