"""`register`."""

import os
from collections.abc import Mapping

from bayes_models.registry import catalogue


def register(spec: Mapping[str, object] | str | os.PathLike[str]) -> list[str]:
    """Add models, and return their names.

    Parameters
    ----------
    spec
        The path of a YAML file laid out like ``models_registry.yaml``; the same as a mapping
        from names to entries; or a single entry with a ``name`` field. Registering a name again
        replaces the model, but a built-in model cannot be replaced.

    Raises
    ------
    RegistryError
        If an entry is malformed, or a function of its builder or reference is missing or misspelt.
    """
    from bayes_models.builders.interface import builder_of, family_builder_of
    from bayes_models.reference.interface import reference_of

    found = catalogue.read_entries(spec)
    for each in found:
        (family_builder_of if each.family else builder_of)(each)
        if each.reference_source is not None:
            reference_of(each)
    catalogue.add(found)
    return [each.name for each in found]
