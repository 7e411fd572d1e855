"""What a validation is about."""

from dataclasses import dataclass, field

from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.sampling.run import Probes


@dataclass(frozen=True)
class Draws:
    """Draws that claim to be from the posterior of a problem without ``by=``."""

    problem: Problem
    #: As (chain, draw) or (chain, draw, element).
    values: Values
    #: The group of ``by=`` that the problem was split from.
    group: str | None = None
    #: Only a fit of this library has these two: see `Run`.
    unconstrained: Values = field(default_factory=dict)
    probes: Probes | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        chains, draws = next(iter(self.values.values())).shape[:2]
        return chains, draws

    @property
    def flat(self) -> Values:
        """The sampled parameters, with the chains end to end."""
        sampled = {name: self.values[name] for name in self.problem.sampled}
        return {name: x.reshape(-1, *x.shape[2:]) for name, x in sampled.items()}

    @property
    def where(self) -> str:
        """The group, for the end of a phrase."""
        return "" if self.group is None else f" in group {self.group}"
