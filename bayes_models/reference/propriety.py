"""Is there a posterior at all? Checked before anything is compiled or integrated."""

import numpy as np

from bayes_models.errors import PriorError, listing
from bayes_models.formula.design import Predictor
from bayes_models.formula.geometry import Geometry
from bayes_models.formula.terms.base import Term, itself
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.problem import Problem
from bayes_models.reference.density import summary_of
from bayes_models.reference.interface import reference_of
from bayes_models.reference.separation import limits_of, separating
from bayes_models.reference.tails import prior_powers

#: Errors below this, on the scale of a log or a log odds, are only rounding.
_NO_ERROR = 1e-10


def check_posterior(problem: Problem) -> list[str]:
    """Raise `PriorError` if the posterior is improper, and return notes on what is only odd."""
    if problem.spec.reference_source is None:
        return []
    if problem.rows.groups and not solves_together(problem):
        notes = []
        for label, part in zip(problem.rows.groups, problem.split(), strict=True):
            try:
                notes += [f"Group {label}: {note}" for note in check_posterior(part)]
            except PriorError as error:
                raise PriorError(f"In group {label!r}: {error}") from None
        return notes[:5]
    reference, notes = reference_of(problem.spec), []
    if design := problem.design:
        if design.main.category is not None:
            together = limits_of(problem, design.main, together=True)
            notes += _check_coefficients(problem, design.main, together)
        for predictor in design.predictors:
            signs = limits_of(problem, predictor)
            notes += _check_coefficients(problem, predictor, signs)
            for term in predictor.terms:
                _check_spreads(problem, predictor, term, signs)
        if reference.exact_fit:
            _check_variation(problem, design.main, reference.exact_fit(problem.rows))
    summary = summary_of(problem)
    if summary and reference.tails:
        for name, ends in reference.tails(summary, problem.priors).items():
            _check_tails(problem, name, *ends)
    return notes


def solves_together(problem: Problem) -> bool:
    """Whether the reference's summaries run over the groups of ``by=`` by themselves."""
    return reference_of(problem.spec).merge is not None


def _check_tails(
    problem: Problem, name: str, at_zero: Array | float, at_infinity: Array | float
) -> None:
    """The likelihood goes as ``x ** at_zero`` near zero and as ``x ** at_infinity`` far out.

    Times the prior, it has a finite integral only with a power above -1 near zero, and below -1
    far out.
    """
    parameter = problem.parameters[name]
    if parameter.source is not None:
        name = parameter.source
        at_zero, at_infinity = at_zero * parameter.power, at_infinity * parameter.power
    prior = problem.priors[name]
    low, high = prior_powers(prior)
    decay = -(at_infinity + high + 1)
    with np.errstate(invalid="ignore"):
        improper = np.atleast_1d((at_zero + low + 1 <= 0) | (decay <= 0))
    if improper.any():
        groups = problem.rows.groups
        where = f" in group {groups[improper.argmax()]!r}" if groups else ""
        cure = "InverseGamma(2, 1)" if name.startswith("sigma") else "Gamma(2, 1)"
        raise PriorError(
            f"With the prior {prior} on {name}, the posterior{where} is improper: there are too "
            "few observations, no events, or no variation. Give a proper prior on the scale of "
            f'your data, such as priors={{"{name}": "{cure}"}}.'
        )


def _check_variation(problem: Problem, main: Predictor, exact: Array) -> None:
    """If the columns fit every row exactly, the likelihood soars as the spread vanishes.

    No default prior holds against that. A prior of the user's own on the spread is left to do so.
    """
    spreads = [name for name in problem.spec.parameters if name != ZERO]
    if any(name in problem.given for name in spreads):
        return
    sign = limits_of(problem, main)
    matrix, held = main.fixed.values, np.flatnonzero(sign == 0)
    wanted = exact - (0 if main.offset is None else main.offset)
    # A sample of the rows nearly always shows some spread, and spares the work on all of them.
    for rows in (held[:: max(len(held) // (100 + 4 * matrix.shape[1]), 1)], held):
        part = matrix[rows]
        sizes = np.abs(part).max(axis=0, initial=1e-300)
        best, _, rank, _ = np.linalg.lstsq(part / sizes, wanted[rows])
        if not np.allclose(part @ (best / sizes), wanted[rows], 0, _NO_ERROR):
            return
    censored = sign == 1
    if len(held) > rank and np.all(
        matrix[censored] @ (best / sizes) > wanted[censored] - _NO_ERROR
    ):
        name = problem.rows.columns[problem.spec.outcome]
        is_hurdle = outcome_of(problem.spec).has_own_zeros
        cure = 'For one fixed price, model the chance of a zero with "logistic". ' * is_hurdle
        raise PriorError(
            f"{name}{' above zero' * is_hurdle} is constant, or follows exactly from the "
            f"predictors, so there is no variation to estimate {listing(spreads)} from. {cure}"
            f"Check the outcome, or give {spreads[0]} a prior with bounds, such as a Uniform."
        )


def _check_spreads(problem: Problem, predictor: Predictor, term: Term, signs: Array) -> None:
    """A term's likelihood stays above zero at an sd of zero. Far out it goes as ``sd ** -k``.

    k counts the levels whose rows bound their effect on both sides, less one for a flat intercept
    (Hobert and Casella 1996, JASA 91; Natarajan and McCulloch 1995, Biometrika 82).
    """
    names = [s.parameters[0] for s in term.scales if s.function is itself]
    for name in (name for name in names if not problem.priors[name].proper):
        bounded = len(np.intersect1d(term.index[signs <= 0], term.index[signs >= 0]))
        flat = predictor.has_intercept and not problem.priors[predictor.coefficients[0]].proper
        _check_tails(problem, name, 0.0, float(flat - bounded))


def _check_coefficients(problem: Problem, predictor: Predictor, signs: Array) -> list[str]:
    """Look for collinearity and separation: first among the flat priors, where either is fatal."""
    names, used = np.array(predictor.coefficients), ~np.isnan(signs)
    if not len(names) or not used.any():
        return []
    flat = np.array([not problem.priors[name].proper for name in names])
    if flat.any():
        part = predictor.fixed.values[used][:, flat]
        if (redundant := Geometry.of(part, predictor.has_intercept and flat[0]).redundant).any():
            raise PriorError(
                f"The columns {listing(names[flat][redundant])} are constant or repeat "
                "one another, so under flat priors the posterior is improper. Drop one of them, or "
                "give proper priors."
            )
        # The default prior of cutpoints is too weak to stand in for that of the slopes.
        given = problem.given.get(predictor.cutpoints or "")
        held = given is not None and given.proper
        if (direction := separating(problem, predictor, signs, flat, not held)) is not None:
            found = _separation(predictor, signs[used], direction)
            raise PriorError(
                f"{found}, so flat priors leave the posterior improper. Use proper ones."
            )
    if (direction := separating(problem, predictor, signs, np.ones_like(flat))) is None:
        return []
    found = _separation(predictor, signs[used], direction)
    return [f"{found} (separation): the data set no limit there, only the priors do."]


def _separation(predictor: Predictor, signs: Array, direction: Array) -> str:
    slopes = slice(int(predictor.has_intercept), None)
    culprits = np.array(predictor.coefficients)[slopes][direction[1:][slopes] != 0]
    if not len(culprits) or (predictor.has_intercept and np.ptp(signs) == 0):
        return "The outcome is at the same extreme in every row"
    return f"The outcome is perfectly separated by {listing(culprits)}"
