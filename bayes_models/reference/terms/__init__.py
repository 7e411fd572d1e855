"""The prior of each kind of term: one file each, named after `Term.kind`."""

from importlib import import_module

from bayes_models.formula.terms.base import Term
from bayes_models.reference.terms.base import TermReference


def term_reference(term: Term) -> TermReference:
    """The class ``Reference`` in the term's file, for this term."""
    return import_module(f"{__name__}.{term.kind}").Reference(term)
