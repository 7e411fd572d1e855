"""What a run of NUTS leaves behind: plain arrays, so that it pickles and saves."""

from dataclasses import dataclass, field

from bayes_models.formatting import Block, Printable
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values

#: nutpie's statistics of one draw take about the room of this many parameters.
STATISTICS_PER_DRAW = 50
#: The most numbers that a fit may hold, 5 GB of them: enough for 100,000 groups within others.
MOST_HELD = 625_000_000
#: The warm-up of a first attempt. The transport leaves it little to learn.
FIRST_TUNE = 150


@dataclass(frozen=True)
class Settings:
    """How long to run. With ``tune=None`` the sampler chooses, and retries a poor run."""

    draws: int = 1000
    tune: int | None = None
    chains: int = 4

    def values_held(self, width: int, thin: int = 1) -> int:
        """How many numbers a run holds if each draw has ``width``, the sampler's own included."""
        tune = FIRST_TUNE if self.tune is None else self.tune
        return self.chains * (self.draws * thin + tune) * (width + STATISTICS_PER_DRAW)


@dataclass(frozen=True, repr=False)
class Diagnostics(Printable):
    """What the chains say about themselves. ``ok`` when there are no ``problems``."""

    problems: list[str]
    #: False when the problems are so bad that the draws should not be used.
    trustworthy: bool
    max_r_hat: float
    min_ess: float
    divergences: int
    #: Strategies tried, also those given up in the warm-up. The best run was kept.
    attempts: int = 1

    @property
    def ok(self) -> bool:
        """Whether nothing was found."""
        return not self.problems

    def blocks(self) -> list[Block]:
        """One line, and one more for each problem."""
        state = "ok" if self.ok else "poor" if self.trustworthy else "not to be trusted"
        return [
            f"Diagnostics: {state} (R-hat up to {self.max_r_hat:.3f}, ESS from "
            f"{self.min_ess:.0f}, {self.divergences} divergences)",
            *(f"  {problem}" for problem in self.problems),
        ]


@dataclass(frozen=True)
class Probes:
    """The density that NUTS sampled, at a few points, as a density of the user's parameters.

    The Jacobian of the sampler's coordinates is removed by finite differences, not by the
    builder's own formula, so a wrong Jacobian shows. ``error`` bounds the rounding in each value.
    """

    #: Every parameter that is not recovered, with one leading axis.
    values: Values
    log_density: Array
    error: Array


@dataclass(frozen=True)
class Run:
    """The draws for one problem without ``by=``."""

    #: Every parameter, as (chain, draw) or (chain, draw, level).
    draws: Values
    #: The logit of unit and simplex parameters and the log of positive ones, where the sampler
    #: has them exactly. They stay distinct where the draws themselves round to 0 or 1.
    unconstrained: Values
    #: Sampler statistics under ArviZ's names, as (chain, draw).
    stats: Values
    #: For each sampled parameter but a long vector, each element's bulk ESS, tail ESS and R-hat.
    mixing: Values
    diagnostics: Diagnostics
    probes: Probes
    #: Where `draws` were rescaled to a survey's design, those parameters as NUTS gave them.
    sampled: Values = field(default_factory=dict)
