"""What a builder writes its model with."""

from typing import Any

import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayes_models.builders.shared.plan import Block, Plan, bounds_kind
from bayes_models.builders.shared.priors import distribution, transform
from bayes_models.builders.shared.products import Lookup, Product
from bayes_models.errors import RegistryError, unknown
from bayes_models.parameters import variable_name


class Model:
    """A ``pm.Model`` being built, with the user's priors at hand.

    The ``plain`` model has the user's own parameters as its free variables. The one that is
    compiled has the same posterior, in coordinates that are easier for NUTS.
    """

    def __init__(self, plan: Plan, *, plain: bool) -> None:
        self.plan, self.plain, self.problem = plan, plain, plan.problem
        wrap = pt.as_tensor if plain else lambda value: pytensor.shared(value, borrow=True)
        self.data = {name: wrap(value) for name, value in plan.numbers.items()}
        #: The tensor of each parameter. Regression coefficients are one vector, under the first.
        self.values: dict[str, Any] = {}
        #: For each free vector, the entry of ``data`` that is as long, and the difference.
        self.lengths: dict[str, tuple[str, int]] = {}
        #: The free vectors that hold one effect for each group.
        self.local: list[str] = []
        #: The key of the block that each free variable stands for.
        self.blocks: dict[str, str] = {}
        with pm.Model(model=None, check_bounds=plain) as self.pymc:
            builder = self.problem.spec.builder
            getattr(builder, "build", builder)(self, self.data)

    def parameter(self, name: str, near: Any = None, precision: Any = None) -> Any:
        """A parameter, with its prior.

        ``near`` and ``precision`` say where the data alone put a real parameter, given the
        others. NUTS then moves it in standard errors from there, which removes funnels.
        """
        if name not in self.problem.parameters:
            raise RegistryError(unknown("parameter", name, self.problem.parameters))
        if name not in self.values:
            parameter = self.problem.parameters[name]
            if parameter.source is not None:
                source = self.parameter(parameter.source)
                # Through the log, which PyTensor cancels against the sampler's exp.
                value = self.record(name, pt.exp(parameter.power * pt.log(source)))
            else:
                value = self.variable(self.plan.block_of(name), name, near, precision)
            self.values[name] = value
        return self.values[name]

    def likelihood(self, log_density: Any) -> None:
        """Add a log likelihood. Terms that hold no parameter can be left out."""
        pm.Potential(f"log_likelihood{len(self.pymc.potentials) or ''}", pt.sum(log_density))

    def recovered(self, name: str, conditional: Any) -> None:
        """Give the plain model a summed-out parameter, from a function for its ``.dist``."""
        if self.plain:
            self.pymc.register_rv(conditional(), name, dims=self.dims(name))

    def dot(self, vector: Any, matrix: Any) -> Any:
        """``vector @ matrix`` for a matrix of data, in the form that compiles best."""
        return pt.dot(vector, matrix) if self.plain else Product()(vector, matrix)

    def lookup(self, vector: Any, index: Any, like: Any) -> Any:
        """``vector[index]``, given any data as long as the vector."""
        return vector[index] if self.plain else Lookup()(vector, index, like)

    def record(self, name: str, value: Any) -> Any:
        """Name a parameter that is a function of the free variables."""
        self.values[name] = pm.Deterministic(variable_name(name), value, dims=self.dims(name))
        return self.values[name]

    def dims(self, name: str) -> str | None:
        """The plain model's dimension for a parameter with levels."""
        parameter = self.problem.parameters.get(name)
        if not (self.plain and parameter and parameter.dim):
            return None
        self.pymc.add_coord(variable_name(parameter.dim), parameter.levels)
        return variable_name(parameter.dim)

    def variable(self, block: Block, name: str, near: Any = None, precision: Any = None) -> Any:
        """The free variable of a block, under its prior."""
        prior, key, data, label = block.prior, block.key, self.data, variable_name(name)
        like = f"{key}.columns" if block.vector else f"{name}.levels"
        size = {"size": data[like].shape} if like in data and prior.family != "Dirichlet" else {}
        self.blocks[label] = key
        if like in data:
            self.lengths[label] = (like, -(prior.family == "Dirichlet"))

        if prior.family == "NormalGivenVariance":
            variance = self.parameter(str(self.problem.spec.joint))
            centre, firmness = data[f"{key}.mu"], data[f"{key}.kappa"] / variance
            dist = pm.Normal.dist(centre, firmness**-0.5, **size)
        else:
            centre, firmness = data[f"{key}.centre"], data[f"{key}.precision"]
            # The transform keeps to the bounds, so a truncation is only a constant factor.
            bare = prior.family == "Truncated" and not self.plain
            inner, numbers = (prior["dist"], f"{key}.0") if bare else (prior, key)
            dist = distribution(inner, numbers, data, **size)

        kind, moves = bounds_kind(prior), transform(prior, key, data)
        # Under any other prior those coordinates could bend a narrow peak into a thin arc.
        standardise = near is not None and prior.family in ("Flat", "Normal", "NormalGivenVariance")
        if self.plain or kind in ("unit", "positive") or (kind == "real" and not standardise):
            return self.pymc.register_rv(dist, label, dims=self.dims(name), default_transform=moves)
        # PyMC's transforms cannot hold inputs of the graph, so these are applied by hand.
        steps = pm.Flat(label, **size)
        if kind == "real":
            total = precision + firmness
            value = near + firmness / total * (centre - near) + steps / pt.sqrt(total)
            log_slope = -pt.log(total) / 2
        else:
            value, log_slope = moves.backward(steps), moves.log_jac_det(steps)
        pm.Potential(f"{label}_prior", pm.logp(dist, value) + log_slope)
        return value
