"""A regression's predictors, and the priors that its formulas bring, from their definitions."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import expit

from bayes_models.formula.design import LINK_OF_SUPPORT, MAIN, Design, Predictor
from bayes_models.formula.names import of_each_category
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference.terms import term_reference
from bayes_models.registry import ModelSpec

_INVERSE_LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "log": np.exp,
    "logit": expit,
}


def linear_predictor(predictor: Predictor, values: Values) -> Array:
    """On the scale of its link, as (point, row)."""
    coefficients = [values[name] for name in predictor.coefficients]
    points = len(next(iter(values.values())))
    eta = np.reshape(coefficients, (-1, points)).T @ predictor.fixed.values.T
    if predictor.offset is not None:
        eta += predictor.offset
    for term in predictor.terms:
        if term.is_smooth:
            eta += np.hstack([values[name] for name in term.effects]) @ term.matrix.values.T
            continue
        for name, column in zip(term.effects, term.matrix.values.T, strict=True):
            eta += values[name].take(term.index, axis=1) * column
    return eta


def family_values(spec: ModelSpec, linear: Mapping[str, Array]) -> dict[str, Array]:
    """What a family is given for these linear predictors, which are keyed by their parameter.

    The family applies the link of ``eta`` itself. Any other parameter comes on its own scale,
    and with its square or square root if the family declares one.
    """
    values = {MAIN: linear[MAIN] if MAIN in linear else np.stack(of_each_category(linear), axis=-1)}
    for name in linear.keys() & spec.parameters.keys():
        declared = spec.parameters[name]
        values[name] = _INVERSE_LINKS[LINK_OF_SUPPORT[declared.support]](linear[name])
        for twin in spec.parameters.values():
            if twin.square_of == name or declared.square_root_of == twin.name:
                values[twin.name] = np.square(values[name])
            elif twin.square_root_of == name or declared.square_of == twin.name:
                values[twin.name] = np.sqrt(values[name])
    return values


def effects_from(term: Term, values: Values, normals: Array) -> Values:
    """A term's effects for new levels, from standard normals shaped (point, column, level)."""
    return term_reference(term).effects_from(values, normals)


def with_centred_intercepts(design: Design, values: Values, sign: float = 1.0) -> Values:
    """Each intercept moved to where its prior is (`Predictor.prior_at`); ``sign=-1`` undoes it."""
    moved = dict(values)
    for predictor in design.predictors:
        if predictor.prior_at is not None and predictor.has_intercept:
            intercept, *slopes = predictor.coefficients
            pairs = zip(slopes, predictor.prior_at[1:], strict=True)
            moved[intercept] = values[intercept] + sign * sum(values[n] * at for n, at in pairs)
    return moved


def _with_centred_cutpoints(design: Design, values: Values, sign: float = 1.0) -> Values:
    """As `with_centred_intercepts`. The predictor is subtracted from a cutpoint."""
    main = design.main
    if main.cutpoints is None or main.prior_at is None:
        return values
    shift = sum(
        values[name][:, None] * at
        for name, at in zip(main.coefficients, main.prior_at, strict=True)
    )
    return {**values, main.cutpoints: values[main.cutpoints] - sign * shift}


def with_centred_terms(design: Design, values: Values) -> tuple[Values, Array | float]:
    """Each term, and any cutpoints, moved to where their priors are; and the log Jacobian."""
    log_jacobian: Array | float = 0.0
    values = _with_centred_cutpoints(design, values)
    for term in design.terms:
        values, change = term_reference(term).centred(values)
        log_jacobian = log_jacobian + change
    return values, log_jacobian


def log_terms_prior(design: Design, priors: Mapping[str, Prior], centred: Values) -> Array | float:
    """The log prior density of every term's correlations and effects."""
    references = map(term_reference, design.terms)
    return sum(
        (
            r.log_correlation_prior(centred, priors) + r.log_effects_prior(centred)
            for r in references
        ),
        start=0.0,
    )


def complete_prior_draws(
    design: Design, priors: Mapping[str, Prior], drawn: Values, rng: np.random.Generator
) -> Values:
    """Add correlations and effects to draws of the other parameters, and undo the centring."""
    values, size = with_centred_intercepts(design, drawn, sign=-1), len(next(iter(drawn.values())))
    values = _with_centred_cutpoints(design, values, sign=-1)
    for term in design.terms:
        reference = term_reference(term)
        values = {**values, **reference.draw_correlations(priors, size, rng)}
        normals = rng.standard_normal((size, len(term.effects), len(term.levels)))
        values = reference.reported({**values, **reference.effects_from(values, normals)})
    return values
