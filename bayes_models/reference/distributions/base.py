"""Distributions of one number, with SciPy's method names and a few more."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
import scipy
from scipy import special

from bayes_models.errors import DataError
from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import probability

_SCORES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
#: Gauss-Hermite quadrature in the quantile: ``WEIGHTS @ g(ppf(LEVELS))`` is about E g(x).
LEVELS, WEIGHTS = special.ndtr(_SCORES), _WEIGHTS / _WEIGHTS.sum()


@runtime_checkable
class Frozen(Protocol):
    """What SciPy returns for ``scipy.stats.norm(0, 1)``: a family with its arguments."""

    dist: Any
    args: tuple[Any, ...]
    kwds: dict[str, Any]

    def rvs(self, size: Any = None, random_state: Any = None) -> Any: ...


class Distribution:
    """A marginal or a predictive. Subclasses give ``logpdf``, ``cdf``, ``ppf`` and moments."""

    discrete = False
    logpdf: Callable[..., Any]
    cdf: Callable[..., Any]
    ppf: Callable[..., Any]
    mean: Callable[..., Any]
    var: Callable[..., Any]

    def pdf(self, x: Any) -> Any:
        """The density, or for a count the probability."""
        return np.exp(self.logpdf(x))

    pmf = pdf

    def logpmf(self, x: Any) -> Any:
        """The log probability of a count."""
        return self.logpdf(x)

    def sf(self, x: Any) -> Any:
        """The probability of a value above x."""
        return 1 - self.cdf(x)

    def std(self) -> Any:
        """The standard deviation."""
        return np.sqrt(self.var())

    def median(self) -> Any:
        """The 50% quantile."""
        return self.ppf(0.5)

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """Random draws, by inverting the distribution function."""
        return self.ppf(np.random.default_rng(random_state).random(size))

    def prob(self, lower: float = -np.inf, upper: float = np.inf) -> Any:
        """The probability of a value from ``lower`` to ``upper``, both included."""
        if not lower <= upper:
            raise DataError(f"lower ({lower}) must not be above upper ({upper}).")
        below = np.ceil(lower) - 1 if self.discrete else lower
        return self.sf(below) if upper == np.inf else self.cdf(upper) - self.cdf(below)

    def interval(self, prob: float = 0.95) -> tuple[Any, Any]:
        """The equal-tailed interval."""
        tail = (1 - probability(prob)) / 2
        return self.ppf(tail), self.ppf(1 - tail)

    def hdi(self, prob: float = 0.95) -> tuple[Any, Any]:
        """The shortest interval, which for one peak is the highest-density interval."""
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

    def power(self, exponent: float) -> "Distribution":
        """The distribution of ``x ** exponent``, for positive x and exponent."""
        return Powered(self, exponent)

    def power_moments(self, exponent: float) -> tuple[Any, Any]:
        """The mean and variance of ``x ** exponent``."""
        x = self.ppf(LEVELS) ** exponent
        return WEIGHTS @ x, WEIGHTS @ (x - WEIGHTS @ x) ** 2

    def __repr__(self) -> str:
        mean, sd = self.mean(), self.std()
        if np.ndim(mean):
            return f"{np.size(mean):,} distributions"
        lower, upper = self.interval()
        ends = (f"{x:.0f}" if self.discrete else number(x, upper - lower) for x in (lower, upper))
        return f"mean {number(mean, sd)}, sd {number(sd, sd)}, 95% interval [{', '.join(ends)}]"


class Closed(Distribution):
    """A SciPy family with its arguments, which may be arrays. Cheaper to make than a frozen one."""

    def __init__(self, family: Any, *args: Any, **kwds: Any) -> None:
        self.dist = family
        # SciPy overflows on large integer arguments.
        self.args = tuple(np.asarray(each, np.float64)[()] for each in args)
        self.kwds = {name: np.asarray(each, np.float64)[()] for name, each in kwds.items()}
        self.discrete = isinstance(family, scipy.stats.rv_discrete)

    @classmethod
    def of(cls, given: Any) -> Any:
        """A frozen SciPy distribution as a `Distribution`."""
        frozen = not isinstance(given, Distribution) and isinstance(given, Frozen)
        return cls(given.dist, *given.args, **given.kwds) if frozen else given

    def _call(self, method: str, *x: Any) -> Any:
        return getattr(self.dist, method)(*x, *self.args, **self.kwds)

    def logpdf(self, x: Any) -> Any:
        return self._call("logpmf" if self.discrete else "logpdf", x)

    def cdf(self, x: Any) -> Any:
        return self._call("cdf", x)

    def sf(self, x: Any) -> Any:
        return self._call("sf", x)

    def ppf(self, q: Any) -> Any:
        return self._call("ppf", q)

    def mean(self) -> Any:
        return self._call("mean")

    def var(self) -> Any:
        return self._call("var")

    def support(self) -> Any:
        return self._call("support")

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        # NumPy's samplers want a number of trials as an integer.
        args = list(self.args)
        if self.dist.name in ("binom", "betabinom"):
            args[0] = np.asarray(args[0]).astype(np.int64)
        rng = np.random.default_rng(random_state)
        return self.dist.rvs(*args, **self.kwds, size=size, random_state=rng)

    def __getitem__(self, index: Any) -> "Closed":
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

    def power_moments(self, exponent: float) -> tuple[Any, Any]:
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

    def __init__(self, base: Any, exponent: float) -> None:
        self.base, self.exponent = base, exponent

    def _root(self, x: Any) -> Any:
        return np.maximum(x, 0.0) ** (1 / self.exponent)

    def logpdf(self, x: Any) -> Any:
        slope = special.xlogy(1 / self.exponent - 1, np.maximum(x, 1e-300)) - np.log(self.exponent)
        return np.where(np.greater(x, 0), self.base.logpdf(self._root(x)) + slope, -np.inf)[()]

    def cdf(self, x: Any) -> Any:
        return self.base.cdf(self._root(x))

    def ppf(self, q: Any) -> Any:
        return self.base.ppf(q) ** self.exponent

    @cached_property
    def _moments(self) -> tuple[Any, Any]:
        return self.base.power_moments(self.exponent)

    def mean(self) -> Any:
        return self._moments[0]

    def var(self) -> Any:
        return self._moments[1]

    def __getitem__(self, index: Any) -> "Powered":
        return Powered(self.base[index], self.exponent)


class Stack(Distribution):
    """Unlike distributions side by side, answering as a `Closed` with array arguments does."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts
        self.discrete = parts[0].discrete

    def _each(self, method: str, *x: Any) -> Array:
        """A last axis of x runs over the parts."""
        if x and np.ndim(x[0]):
            columns = np.moveaxis(x[0] + np.zeros(len(self.parts)), -1, 0)
            pairs = zip(self.parts, columns, strict=True)
            return np.stack([getattr(part, method)(column) for part, column in pairs], axis=-1)
        return np.array([getattr(part, method)(*x) for part in self.parts])

    def logpdf(self, x: Any) -> Any:
        return self._each("logpdf", x)

    def cdf(self, x: Any) -> Any:
        return self._each("cdf", x)

    def ppf(self, q: Any) -> Any:
        return self._each("ppf", q)

    def mean(self) -> Any:
        return self._each("mean")

    def var(self) -> Any:
        return self._each("var")

    def __getitem__(self, index: Any) -> Any:
        if np.ndim(index):
            return Stack([self.parts[i] for i in index])
        return self.parts[index]


class Shifted(Distribution):
    """A distribution plus a constant."""

    def __init__(self, base: Distribution, shift: float) -> None:
        self.base, self.shift, self.discrete = base, shift, base.discrete

    def logpdf(self, x: Any) -> Any:
        return self.base.logpdf(np.subtract(x, self.shift))

    def cdf(self, x: Any) -> Any:
        return self.base.cdf(np.subtract(x, self.shift))

    def ppf(self, q: Any) -> Any:
        return self.base.ppf(q) + self.shift

    def mean(self) -> Any:
        return self.base.mean() + self.shift

    def var(self) -> Any:
        return self.base.var()
