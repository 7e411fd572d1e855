"""A ``pm.Model`` under construction, with the user's priors at hand."""

import operator
from collections.abc import Mapping
from functools import reduce

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from bayes_models.builders import Tensor, Tensors, priors
from bayes_models.builders.prior_shapes import bounds_kind, numbers_of
from bayes_models.errors import RegistryError, unknown
from bayes_models.parameters import Axis, Parameter, variable_name
from bayes_models.priors import Prior
from bayes_models.problem import Problem


class PlainModel:
    """An `interface.Model` whose free variables are the user's own parameters."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.pymc = pm.Model(model=None)
        #: Each parameter so far.
        self.values: dict[str, Tensor] = {}

    def parameter(
        self, name: str, near: Tensor | None = None, precision: Tensor | None = None
    ) -> Tensor:
        """See `interface.Model`."""
        if name not in self.problem.parameters:
            raise RegistryError(unknown("parameter", name, self.problem.parameters))
        if name not in self.values:
            parameter = self.problem.parameters[name]
            if parameter.source is None:
                self.values[name] = self._free(parameter, near, precision)
            else:
                # Through the log, which PyTensor cancels against the sampler's exp.
                self.record(
                    name, pt.exp(parameter.power * pt.log(self.parameter(parameter.source)))
                )
        return self.values[name]

    def likelihood(self, log_density: Tensor) -> None:
        """See `interface.Model`."""
        pm.Potential(f"log_likelihood{len(self.pymc.potentials) or ''}", pt.sum(log_density))

    def record(self, name: str, value: Tensor) -> None:
        """Name a parameter that is a function of the free variables."""
        dims = self.dims(self.problem.parameters[name].axes)
        self.values[name] = pm.Deterministic(variable_name(name), value, dims=dims)

    def unused(self, name: str) -> str:
        """A name for a variable or a dimension that no parameter or other variable has."""
        taken = {*map(variable_name, self.problem.parameters), *self.pymc.named_vars}
        name = variable_name(name)
        while name in taken or name in ("chain", "draw"):
            name += "_"
        return name

    def dims(self, axes: tuple[Axis, ...]) -> tuple[str, ...] | None:
        """Add the coordinates of these axes."""
        for axis in axes:
            self.pymc.add_coord(self.unused(axis.name), axis.levels)
        return tuple(self.unused(axis.name) for axis in axes) or None

    def variable(self, name: str, prior: Prior, like: Parameter | None = None) -> Tensor:
        """A free variable with a prior, and the shape of a parameter."""
        like = like or Parameter(name, "real")
        numbers = {key: pt.as_tensor(np.asarray(x, float)) for key, x in numbers_of(prior).items()}
        size = {"size": like.shape} if like.axes and like.support != "simplex" else {}
        if like.support == "ordered":
            variable = priors.sorted_distribution(prior, numbers, like.size)
            transform = transforms.ordered
        else:
            variable = priors.distribution(prior, numbers, self._variance(prior), **size)
            transform = priors.transform(prior, numbers)
        return self.pymc.register_rv(
            variable, variable_name(name), dims=self.dims(like.axes), default_transform=transform
        )

    def _variance(self, prior: Prior) -> Tensor | None:
        given_variance = prior.family == "NormalGivenVariance"
        return self.parameter(str(self.problem.spec.joint)) if given_variance else None

    def _free(self, parameter: Parameter, near: Tensor | None, precision: Tensor | None) -> Tensor:
        return self.variable(parameter.name, self.problem.priors[parameter.name], parameter)


class SampledModel(PlainModel):
    """The same posterior in coordinates that are easier for NUTS, with the priors' numbers as data.

    Each parameter is one free number or one flat free vector. That of a simplex holds the logs of
    its shares: see `targets.simplex`.
    """

    def __init__(self, problem: Problem, prior_numbers: Mapping[str, Tensors]) -> None:
        super().__init__(problem)
        self.pymc.check_bounds = False
        self._numbers = prior_numbers
        #: Of the changes of variables that are made by hand.
        self._log_jacobians: list[Tensor] = []

    def log_jacobian(self) -> Tensor:
        """What the changes of variables so far add to the log density."""
        terms = list(self._log_jacobians)
        for variable in self.pymc.free_RVs:
            if transform := self.pymc.rvs_to_transforms[variable]:
                value = self.pymc.rvs_to_values[variable]
                terms.append(transform.log_jac_det(value, *variable.owner.inputs))
        return sum(map(pt.sum, terms), pt.zeros(()))

    def dims(self, axes: tuple[Axis, ...]) -> None:
        """None, since the same code serves any number of levels."""

    def _free(self, parameter: Parameter, near: Tensor | None, precision: Tensor | None) -> Tensor:
        name, prior = variable_name(parameter.name), self.problem.priors[parameter.name]
        numbers, variance = self._numbers[parameter.name], self._variance(prior)
        shape = [numbers[f"axis{i}"].shape[0] for i in range(len(parameter.axes))]
        size = {"size": (reduce(operator.mul, shape),)} if shape else {}
        if parameter.support == "simplex":
            # The Dirichlet's density, times the Jacobian of stick-breaking: the shares' product.
            log_shares = pm.Flat(name, **size)
            pm.Potential(f"{name}_prior", pt.sum(numbers["a"] * log_shares))
            self._log_jacobians.append(log_shares)
            return pt.exp(log_shares)
        variable = priors.within_bounds(prior, numbers, variance, **size)
        ordered = parameter.support == "ordered"
        transform = transforms.ordered if ordered else priors.transform(prior, numbers)

        # Under any other prior, standard errors could bend a narrow peak into a thin arc.
        if near is not None and prior.family in ("Flat", "Normal", "NormalGivenVariance"):
            steps = pm.Flat(name, **size)
            prior_mean, prior_precision = _as_normal(prior, numbers, variance)
            total = precision + prior_precision
            value = near + prior_precision / total * (prior_mean - near) + steps / pt.sqrt(total)
            self._log_jacobians.append(-pt.log(total) / 2 * pt.ones_like(steps))
            pm.Potential(f"{name}_prior", pm.logp(variable, value) + self._log_jacobians[-1])
        elif transform is None or bounds_kind(prior) in ("real", "unit", "positive"):
            value = self.pymc.register_rv(variable, name, default_transform=transform)
        else:
            # PyMC's transforms cannot hold data, as these bounds are, so this is applied by hand.
            steps = pm.Flat(name, **size)
            value = transform.backward(steps)
            self._log_jacobians.append(transform.log_jac_det(steps))
            pm.Potential(f"{name}_prior", pm.logp(variable, value) + self._log_jacobians[-1])
        return value.reshape(shape) if len(shape) > 1 else value


def _as_normal(prior: Prior, numbers: Tensors, variance: Tensor | None) -> tuple[Tensor, Tensor]:
    """The mean and precision of a normal or flat prior."""
    if prior.family == "Flat":
        return pt.zeros(()), pt.zeros(())
    return numbers["mu"], numbers["sigma"] ** -2 if variance is None else numbers[
        "kappa"
    ] / variance
