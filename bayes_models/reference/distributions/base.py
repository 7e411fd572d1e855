"""Distributions of one number, with SciPy's method names and a few more."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special

from bayes_models.errors import DataError
from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import probability

#: An array, or a NumPy scalar where the arguments were single numbers.
type Numbers = Array
#: As SciPy's ``rvs`` takes them.
type Size = int | tuple[int, ...] | None
type Seed = int | np.random.Generator | None
#: Picks from an array of distributions as it would from an array.
type Index = int | slice | Array | list[int] | tuple[int | slice | Array, ...]

_SCORES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
#: Gauss-Hermite quadrature in the quantile: ``WEIGHTS @ g(ppf(LEVELS))`` is about E g(x).
LEVELS, WEIGHTS = special.ndtr(_SCORES), _WEIGHTS / _WEIGHTS.sum()


@runtime_checkable
class Frozen(Protocol):
    """What SciPy returns for ``scipy.stats.norm(0, 1)``: a family with its arguments."""

    dist: "scipy.stats.rv_continuous | scipy.stats.rv_discrete"
    args: tuple[ArrayLike, ...]
    kwds: dict[str, ArrayLike]

    def rvs(self, size: Size = None, random_state: Seed = None) -> Numbers: ...


class Distribution:
    """A marginal or a predictive distribution, or an array of them.

    A subclass gives the first five methods.
    """

    discrete = False

    def logpdf(self, x: ArrayLike) -> Numbers:
        """The log density, or for a count the log probability."""
        raise NotImplementedError

    def cdf(self, x: ArrayLike) -> Numbers:
        """The probability of a value up to x."""
        raise NotImplementedError

    def ppf(self, q: ArrayLike) -> Numbers:
        """The quantile function."""
        raise NotImplementedError

    def mean(self) -> Numbers:
        """The mean."""
        raise NotImplementedError

    def var(self) -> Numbers:
        """The variance."""
        raise NotImplementedError

    def __getitem__(self, index: Index) -> Distribution:
        """Some of an array of distributions."""
        raise TypeError("This is one distribution, not an array of them.")

    def support(self) -> Numbers:
        """The least and the greatest possible value."""
        return np.array([-np.inf, np.inf])

    def pdf(self, x: ArrayLike) -> Numbers:
        """The density, or for a count the probability."""
        return np.exp(self.logpdf(x))

    pmf = pdf

    def logpmf(self, x: ArrayLike) -> Numbers:
        """The log probability of a count."""
        return self.logpdf(x)

    def sf(self, x: ArrayLike) -> Numbers:
        """The probability of a value above x."""
        return 1 - self.cdf(x)

    def std(self) -> Numbers:
        """The standard deviation."""
        return np.sqrt(self.var())

    def median(self) -> Numbers:
        """The 50% quantile."""
        return self.ppf(0.5)

    def rvs(self, size: Size = None, random_state: Seed = None) -> Numbers:
        """Random draws, by inverting the distribution function."""
        return self.ppf(np.random.default_rng(random_state).random(size))

    def prob(self, lower: float = -np.inf, upper: float = np.inf) -> Numbers:
        """The probability of a value from ``lower`` to ``upper``, both included."""
        if not lower <= upper:
            raise DataError(f"lower ({lower}) must not be above upper ({upper}).")
        below = np.ceil(lower) - 1 if self.discrete else lower
        return self.sf(below) if upper == np.inf else self.cdf(upper) - self.cdf(below)

    def interval(self, prob: float = 0.95) -> tuple[Numbers, Numbers]:
        """The equal-tailed interval."""
        tail = (1 - probability(prob)) / 2
        return self.ppf(tail), self.ppf(1 - tail)

    def hdi(self, prob: float = 0.95) -> tuple[Numbers, Numbers]:
        """The shortest interval, which for one peak is the highest-density interval."""
        # The mass below the interval is narrowed down by a factor of 8 each time.
        low, high = 0.0, 1 - probability(prob)
        for _ in range(7):
            starts = np.linspace(low, high, 17)
            lower, upper = self.ppf(starts), self.ppf(np.minimum(starts + prob, 1))
            if self.discrete:
                lower = self.ppf(starts + 1e-12)
            best = int(np.argmin(upper - lower))
            low, high = starts[max(best - 1, 0)], starts[min(best + 1, 16)]
        return lower[best], upper[best]

    def cdf_of_log(self, u: Array, logit: bool) -> Array:
        """The distribution function of log(x), or of logit(x)."""
        return self.cdf(special.expit(u) if logit else np.exp(u))

    def power(self, exponent: float) -> Distribution:
        """The distribution of ``x ** exponent``, for positive x and exponent."""
        return Powered(self, exponent)

    def power_moments(self, exponent: float) -> tuple[Numbers, Numbers]:
        """The mean and variance of ``x ** exponent``."""
        x = self.ppf(LEVELS) ** exponent
        return WEIGHTS @ x, WEIGHTS @ (x - WEIGHTS @ x) ** 2

    def __repr__(self) -> str:
        if np.ndim(self.mean()):
            return f"{np.size(self.mean()):,} distributions"
        mean, sd, lower, upper = map(float, (self.mean(), self.std(), *self.interval()))
        ends = (f"{x:.0f}" if self.discrete else number(x, upper - lower) for x in (lower, upper))
        return f"mean {number(mean, sd)}, sd {number(sd, sd)}, 95% interval [{', '.join(ends)}]"


class Closed(Distribution):
    """A SciPy family with its arguments, which may be arrays. Cheaper to make than a frozen one."""

    def __init__(
        self,
        family: scipy.stats.rv_continuous | scipy.stats.rv_discrete,
        *args: ArrayLike,
        **kwds: ArrayLike,
    ) -> None:
        self.dist = family
        # SciPy overflows on large integer arguments.
        self.args = tuple(np.asarray(each, np.float64)[()] for each in args)
        self.kwds = {name: np.asarray(each, np.float64)[()] for name, each in kwds.items()}
        self.discrete = isinstance(family, scipy.stats.rv_discrete)

    @classmethod
    def of[Other](cls, given: Frozen | Other) -> Closed | Other:
        """A frozen SciPy distribution as a `Distribution`. Anything else is left as it is."""
        if isinstance(given, Distribution) or not isinstance(given, Frozen):
            return given
        return cls(given.dist, *given.args, **given.kwds)

    def _call(self, method: Callable[..., Numbers], *x: ArrayLike) -> Numbers:
        return method(*x, *self.args, **self.kwds)

    def logpdf(self, x: ArrayLike) -> Numbers:
        return self._call(self.dist.logpmf if self.discrete else self.dist.logpdf, x)

    def cdf(self, x: ArrayLike) -> Numbers:
        return self._call(self.dist.cdf, x)

    def sf(self, x: ArrayLike) -> Numbers:
        return self._call(self.dist.sf, x)

    def ppf(self, q: ArrayLike) -> Numbers:
        return self._call(self.dist.ppf, q)

    def mean(self) -> Numbers:
        return self._call(self.dist.mean)

    def var(self) -> Numbers:
        return self._call(self.dist.var)

    def support(self) -> Numbers:
        return self._call(self.dist.support)

    def rvs(self, size: Size = None, random_state: Seed = None) -> Numbers:
        # NumPy's samplers want a number of trials as an integer.
        args = list(self.args)
        if self.dist.name in ("binom", "betabinom"):
            args[0] = np.asarray(args[0]).astype(np.int64)
        rng = np.random.default_rng(random_state)
        return self.dist.rvs(*args, **self.kwds, size=size, random_state=rng)

    def __getitem__(self, index: Index) -> Closed:
        shape = np.broadcast_shapes(*map(np.shape, [*self.args, *self.kwds.values()]))
        args = (np.broadcast_to(each, shape)[index] for each in self.args)
        kwds = {name: np.broadcast_to(each, shape)[index] for name, each in self.kwds.items()}
        return Closed(self.dist, *args, **kwds)

    def cdf_of_log(self, u: Array, logit: bool) -> Array:
        """Also where x itself would round to 0 or 1: there the first term of a series is exact."""
        with np.errstate(all="ignore"):
            if self.dist.name == "beta" and logit and len(self.args) == 2 and not self.kwds:
                a, b = self.args
                a, b, side = np.where(u < 0, a, b), np.where(u < 0, b, a), -np.abs(u)
                series = np.exp(a * side - np.log(a) - special.betaln(a, b))
                tail = np.where(side < -600, series, special.betainc(a, b, special.expit(side)))
                return np.where(u < 0, tail, 1 - tail)
            if self.dist.name == "gamma" and self.kwds.keys() == {"scale"}:
                (a,), scaled = self.args, u - np.log(self.kwds["scale"])
                series = np.exp(a * scaled - special.gammaln(a + 1))
                return np.where(scaled < -600, series, special.gammainc(a, np.exp(scaled)))
            return super().cdf_of_log(u, logit)

    def power_moments(self, exponent: float) -> tuple[Numbers, Numbers]:
        """In closed form for the inverse gamma, whose moments may not exist."""
        if self.dist.name != "invgamma" or self.kwds.keys() != {"scale"}:
            return super().power_moments(exponent)
        (a,), scale = self.args, self.kwds["scale"]
        with np.errstate(all="ignore"):
            first, second = (
                np.where(a > k, scale**k / special.poch(a - k, k), np.inf)
                for k in (exponent, 2 * exponent)
            )
            return first[()], np.where(a > 2 * exponent, second - first**2, np.inf)[()]

    def __repr__(self) -> str:
        if any(map(np.ndim, [*self.args, *self.kwds.values()])):
            return super().__repr__()
        given = [f"{x:.10g}" for x in self.args] + [f"{k}={x:.10g}" for k, x in self.kwds.items()]
        return f"scipy.stats.{self.dist.name}({', '.join(given)}): {super().__repr__()}"


class Powered(Distribution):
    """A positive power of a positive variable."""

    def __init__(self, base: Distribution, exponent: float) -> None:
        self.base, self.exponent = base, exponent

    def _root(self, x: ArrayLike) -> Numbers:
        return np.maximum(x, 0.0) ** (1 / self.exponent)

    def logpdf(self, x: ArrayLike) -> Numbers:
        slope = special.xlogy(1 / self.exponent - 1, np.maximum(x, 1e-300)) - np.log(self.exponent)
        return np.where(np.greater(x, 0), self.base.logpdf(self._root(x)) + slope, -np.inf)[()]

    def cdf(self, x: ArrayLike) -> Numbers:
        return self.base.cdf(self._root(x))

    def ppf(self, q: ArrayLike) -> Numbers:
        return self.base.ppf(q) ** self.exponent

    @cached_property
    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.base.power_moments(self.exponent)

    def mean(self) -> Numbers:
        return self._moments[0]

    def var(self) -> Numbers:
        return self._moments[1]

    def __getitem__(self, index: Index) -> Powered:
        return Powered(self.base[index], self.exponent)


class Stack(Distribution):
    """Unlike distributions side by side, answering as a `Closed` with array arguments does."""

    def __init__(self, parts: Sequence[Distribution]) -> None:
        self.parts = parts
        self.discrete = parts[0].discrete

    def _each(self, method: str, *x: ArrayLike) -> Array:
        """A last axis of x runs over the parts."""
        if x and np.ndim(x[0]):
            columns = np.moveaxis(np.add(x[0], np.zeros(len(self.parts))), -1, 0)
            pairs = zip(self.parts, columns, strict=True)
            return np.stack([getattr(part, method)(column) for part, column in pairs], axis=-1)
        return np.array([getattr(part, method)(*x) for part in self.parts])

    def logpdf(self, x: ArrayLike) -> Numbers:
        return self._each("logpdf", x)

    def cdf(self, x: ArrayLike) -> Numbers:
        return self._each("cdf", x)

    def ppf(self, q: ArrayLike) -> Numbers:
        return self._each("ppf", q)

    def mean(self) -> Numbers:
        return self._each("mean")

    def var(self) -> Numbers:
        return self._each("var")

    def __getitem__(self, index: Index) -> Distribution:
        chosen = np.arange(len(self.parts))[index]
        return Stack([self.parts[i] for i in chosen]) if chosen.ndim else self.parts[int(chosen)]


class Shifted(Distribution):
    """A distribution plus a constant."""

    def __init__(self, base: Distribution, shift: float) -> None:
        self.base, self.shift, self.discrete = base, shift, base.discrete

    def logpdf(self, x: ArrayLike) -> Numbers:
        return self.base.logpdf(np.subtract(x, self.shift))

    def cdf(self, x: ArrayLike) -> Numbers:
        return self.base.cdf(np.subtract(x, self.shift))

    def ppf(self, q: ArrayLike) -> Numbers:
        return self.base.ppf(q) + self.shift

    def mean(self) -> Numbers:
        return self.base.mean() + self.shift

    def var(self) -> Numbers:
        return self.base.var()
