"""The ordinary PyMC model of a problem, which `bm.build` returns."""

from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size

from bayes_models.builders import Statistics, Tensor, Tensors, covariance
from bayes_models.builders.interface import Distribution, builder_of, family_builder_of
from bayes_models.builders.model import PlainModel
from bayes_models.builders.values import family_values, statistics_of
from bayes_models.problem import Problem
from bayes_models.problem.problem import require_rows

if TYPE_CHECKING:
    from bayes_models.formula.design import Predictor
    from bayes_models.formula.terms.base import Term


def plain_model(problem: Problem) -> pm.Model:
    """With the outcome as an observed variable, if the builder has a ``distribution`` for it."""
    model, data = PlainModel(problem), _constants(problem.rows.values)
    with model.pymc:
        if design := problem.design:
            require_rows(problem, "A PyMC model")
            predictors = {each.parameter: _predictor(model, each) for each in design.predictors}
            declared = [name for name in problem.spec.parameters if name in problem.parameters]
            constant = {name: model.parameter(name) for name in declared}
            values = family_values(problem.spec, constant, predictors)
            _observe(model, family_builder_of(problem.spec).distribution, data, values)
        elif (builder := builder_of(problem.spec)).distribution and not problem.streamed:
            _add_parameters(model, builder.population, data)
            _observe(model, builder.distribution, data, model.values)
        else:
            builder.build(model, _constants(statistics_of(problem)))
    return model.pymc


def _constants(arrays: Statistics) -> Tensors:
    return {name: pt.as_tensor(np.array(values)) for name, values in arrays.items()}


def _rows(model: PlainModel) -> tuple[str]:
    """The name of the dimension of the rows, which is no axis's name."""
    axes = {axis.name for each in model.problem.parameters.values() for axis in each.axes}
    name = model.unused("data_row" if "row" in axes else "row")
    model.pymc.add_coord(name, np.arange(model.problem.rows.count))
    return (name,)


def _observe(model: PlainModel, distribution: Distribution, data: Tensors, values: Tensors) -> None:
    rows, outcome = model.problem.rows, model.problem.spec.outcome
    variable = distribution(data, values)
    variable = variable if variable.ndim else change_dist_size(variable, rows.count)
    observed = np.array(rows[outcome])
    model.pymc.register_rv(variable, model.unused(outcome), observed=observed, dims=_rows(model))
    if rows.weighted:
        # The observed variable counts each row once.
        further = (rows.weights - 1) * pm.logp(distribution(data, values), observed)
        pm.Potential(model.unused("further_counts"), further.sum())


def _add_parameters(model: PlainModel, population: Distribution | None, data: Tensors) -> None:
    parameters = model.problem.parameters.values()
    for parameter in parameters:
        if parameter.role != "recovered":
            model.parameter(parameter.name)
    for parameter in parameters:
        if parameter.role == "recovered" and population:
            variable = change_dist_size(population(data, model.values), parameter.shape)
            dims = model.dims(parameter.axes)
            model.values[parameter.name] = model.pymc.register_rv(
                variable, parameter.name, dims=dims
            )


def _predictor(model: PlainModel, predictor: "Predictor") -> Tensor:
    """Named "eta", or for another parameter such as "sigma_eta"."""
    names = predictor.coefficients
    moved = names[: predictor.has_intercept] if predictor.prior_at is not None else []
    coefficients = [_at_means(model, n) if n in moved else model.parameter(n) for n in names]
    for name, value in covariance.reported_intercept(predictor, coefficients).items():
        model.record(name, value)
    if predictor.cutpoints and predictor.prior_at is not None:
        at_means = _at_means(model, predictor.cutpoints)
        reported = covariance.reported_cutpoints(predictor, at_means, coefficients)
        model.record(predictor.cutpoints, reported)
    offset = predictor.offset
    eta = pt.zeros(model.problem.rows.count) if offset is None else pt.as_tensor(offset)
    if names:
        eta += pt.dot(predictor.fixed.values, pt.stack([model.values[name] for name in names]))
    for term in predictor.terms:
        if term.is_smooth:
            eta += pt.dot(term.matrix.values, _weights(model, term))
            continue
        _add_effects(model, term)
        for name, column in zip(term.effects, term.matrix.values.T, strict=True):
            eta += model.values[name][term.index] * column
    return pm.Deterministic(model.unused(f"{predictor.prefix}eta"), eta, dims=_rows(model))


def _at_means(model: PlainModel, name: str) -> Tensor:
    """What takes a parameter's prior, where that applies at the columns' means."""
    prior, like = model.problem.priors[name], model.problem.parameters[name]
    return model.variable(model.unused(f"{name}_at_means"), prior, like)


def _weights(model: PlainModel, term: "Term") -> Tensor:
    """A smooth's effects as one vector, non-centred."""
    sds = {
        scale: scale.function(*map(model.parameter, scale.parameters), *scale.constants)
        for scale in dict.fromkeys(term.scales)
    }
    name = model.unused(f"{term.prefix}{term.factor}_standardised")
    normals = pm.Normal(name, shape=len(term.effects))
    weights = pt.stack([sds[scale] for scale in term.scales]) * normals
    for i, effect in enumerate(term.effects):
        model.record(effect, weights[i : i + 1])
    return weights


def _add_effects(model: PlainModel, term: "Term") -> None:
    """Non-centred: the effects are the covariance's Cholesky factor times standard normals."""
    sds = []
    for column, scale in enumerate(term.scales):
        moved = column == 0 and term.prior_at is not None
        given = [_at_means(model, n) if moved else model.parameter(n) for n in scale.parameters]
        sds.append(scale.function(*given, *scale.constants))
    halves = {
        (k, j): model.variable(model.unused(f"{term.correlations[j, k]}_partial"), prior)
        for (k, j), prior in covariance.partial_correlation_priors(
            term, model.problem.priors
        ).items()
    }
    root = covariance.covariance_root(sds, halves)
    dims = model.dims((term.axis,))
    normals = [pm.Normal(model.unused(f"{name}_standardised"), dims=dims) for name in term.effects]
    effects = [
        sum(entry * normals[j] for (row, j), entry in root.items() if row == k)
        for k in range(len(sds))
    ]
    for name, value in covariance.reported_term(term, root, effects).items():
        model.record(name, value)
