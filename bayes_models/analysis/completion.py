"""The further groups of ArviZ's schema, which its checks of models and priors need."""

from contextlib import suppress

import numpy as np
import xarray as xr

from bayes_models.analysis.log_likelihoods import Observations, for_row_blocks
from bayes_models.analysis.model_checks import data_sets_from, one_by_one
from bayes_models.analysis.row_values import in_row_order
from bayes_models.errors import DataError, NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import refuse_if_too_many
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference import regression
from bayes_models.reference.density import completed, count_of, log_prior_of
from bayes_models.reference.simulation import draw_prior
from bayes_models.reference.terms import term_reference
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior

_PRIOR_DRAWS = 1000


def complete(fit: SampledPosterior) -> xr.DataTree:
    """See `Fit.complete`."""
    shape = fit.draw_shape
    has_rows = not fit.problem.streamed and fit.problem.spec.reference_source is not None
    if has_rows:
        observations = Observations.of(fit.problem.rows)
        # A row with no trials or no exposure is no observation, and ArviZ's LOO fails on it.
        kind, rows = outcome_of(fit.problem.spec), fit.problem.rows
        places = (
            observations.rows[kind.sizes(rows)[observations.rows] > 0]
            if fit.problem.design
            else observations.rows
        )
        count = shape[0] * shape[1] * len(places)
        refuse_if_too_many(count, "The log likelihood", "Fit with fewer draws; loo() needs none.")
        if not np.array_equal(places, np.arange(rows.count)):
            fit = one_by_one(fit, places)
        weights = observations.weights[places]
    problem, tree = fit.problem, fit.idata
    if "log_prior" in tree.children:
        return tree
    by, rng = trees.by_dimension(problem, fit.runs[0].stats), np.random.default_rng([fit.seed, 3])
    posterior = [fit.flat(i) for i in range(len(fit.runs))]

    if has_rows:
        if "log_likelihood" not in tree.children:
            parts = [_log_likelihood(part, fit.flat(i)) for i, (_, part, _) in enumerate(fit.parts)]
            each_row = in_row_order(problem.rows, parts)
            each_row *= weights[:, None]
            tree["log_likelihood"] = trees.row_dataset(problem, each_row.T.reshape(*shape, -1))
        simulated = data_sets_from(fit, posterior, "posterior", rng)[problem.spec.outcome]
        tree["posterior_predictive"] = trees.outcome_dataset(problem, simulated.reshape(*shape, -1))
    # An improper prior has no draws, and a very wide one may give values that no data can follow.
    if all(prior.proper for prior in problem.priors.values()):
        with suppress(DataError, NoReferenceError):
            prior = [draw_prior(part, _PRIOR_DRAWS, rng) for _, part, _ in fit.parts]
            as_chain = [{name: x[None] for name, x in each.items()} for each in prior]
            tree["prior"] = trees.parameter_dataset(problem, as_chain, by)
            if has_rows:
                simulated = data_sets_from(fit, prior, "prior", rng)[problem.spec.outcome]
                tree["prior_predictive"] = trees.outcome_dataset(problem, simulated[None])
    each_part = [_log_priors(part, x) for (_, part, _), x in zip(fit.parts, posterior, strict=True)]
    names = trees.variable_names(problem)
    tree["log_prior"] = trees.scalar_dataset(
        [{names.get(n, n): x.reshape(shape) for n, x in each.items()} for each in each_part], by
    )
    return tree


def _log_likelihood(problem: Problem, values: Values) -> Array:
    """As (row, draw)."""
    found = np.zeros((problem.rows.count, count_of(values)))
    for_row_blocks(problem, values, np.arange(len(found)), found.__setitem__)
    return found


def _log_priors(problem: Problem, values: Values) -> Values:
    """The log density of each prior that a user can set, where that prior applies.

    The distribution of group effects is a part of the model, and is left out: power-scaling it
    would say nothing about the choice of priors (Kallioinen et al. 2024, Stat. Comput. 34).
    """
    values, found = completed(problem, values), {}
    if design := problem.design:
        centred, _ = regression.with_centred_terms(design, values)
        values = dict(regression.with_centred_intercepts(design, centred))
        for term in (term for term in design.terms if term.correlations):
            density = term_reference(term).log_correlation_prior(values, problem.priors)
            found[term.correlation_prior] = np.asarray(density)
    free = [name for name, each in problem.parameters.items() if each.role == "free"]
    return {**{name: log_prior_of(problem, name, values) for name in free}, **found}
