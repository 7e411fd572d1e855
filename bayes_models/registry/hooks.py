"""Read the functions of a builder or a reference into a typed record."""

from dataclasses import MISSING, fields
from difflib import get_close_matches
from functools import partial
from inspect import signature
from types import ModuleType
from typing import TYPE_CHECKING

from bayes_models.errors import RegistryError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from bayes_models.registry.spec import Family


def read_hooks[Hooks: "DataclassInstance"](
    record: type[Hooks], code: object, what: str, family: "Family | None" = None
) -> Hooks:
    """Fill each field of ``record`` from the attribute of ``code`` with that name.

    An optional function with a misspelt name would silently go unused, so a near miss is refused.
    Where a family has a choice of links, a function with an argument ``link`` is given it.
    """
    names = [each.name for each in fields(record)]
    public = [name for name in dir(code) if not name.startswith("_")]
    found = {name: getattr(code, name) for name in public if name in names}
    others = [name for name in public if name not in names and _is_own_function(code, name)]
    for each in fields(record):
        if each.name in found:
            if not (found[each.name] is None or callable(found[each.name])):
                raise RegistryError(f"In {what}, {each.name} must be a function.")
        elif near := get_close_matches(each.name, others, n=1, cutoff=0.8):
            raise RegistryError(
                f"{what[0].upper()}{what[1:]} has {near[0]!r} but no {each.name!r}. Correct the "
                "name, or start it with an underscore if it is only a helper."
            )
        elif each.default is MISSING:
            raise RegistryError(f"{what[0].upper()}{what[1:]} needs a function {each.name!r}.")
    if family and family.links:
        for name, function in found.items():
            if function and "link" in signature(function).parameters:
                found[name] = partial(function, link=family.link)
    return record(**found)


def _is_own_function(code: object, name: str) -> bool:
    """As opposed to a class, or a function that a module imported under its own name."""
    function = getattr(code, name)
    if not callable(function) or isinstance(function, type):
        return False
    module = getattr(code, "__name__", None) if isinstance(code, ModuleType) else None
    imported = module and getattr(function, "__module__", module) != module
    return not (imported and getattr(function, "__name__", None) == name)
