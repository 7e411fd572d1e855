"""Arithmetic and elementary functions that write LLVM instructions as they run.

The C library's ``exp``, ``log`` and ``lgamma`` take one number at a time, and would be most of the
cost of a regression's gradient. The ones here are short series without branches, which the
processor runs for several rows at once. They agree with NumPy and SciPy to a few units in the last
place. What two of them share, such as a function and its derivative, LLVM computes once.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy
from llvmlite import ir
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

DOUBLE, WHOLE = ir.DoubleType(), ir.IntType(64)
# ln 2 in two parts, of which the first times a whole number is exact (Cody and Waite 1980).
_LN2_HIGH = round(math.log(2) * 2**32) / 2**32
_LN2_LOW = -4.2009150726810846e-11
#: Adding this leaves the nearest whole number in the low bits.
_ROUNDER = 1.5 * 2**52
# Lanczos's approximation (1964, SIAM J. Numer. Anal. B 1), with the 13 terms that Boost.Math finds
# for doubles: Gamma(x) = above(x) / below(x) * ((x + g - 1/2) / e) ** (x - 1/2).
_LANCZOS_G = 6.024680040776729583740234375
_LANCZOS_BELOW = Polynomial.fromroots(-np.arange(12))
_LANCZOS_ABOVE = Polynomial(
    [
        56906521.913471563881,
        103794043.11634454519,
        86363131.288138591455,
        43338889.324676138348,
        14605578.087685068084,
        3481712.1549806459088,
        601859.61716810987867,
        75999.293040145426499,
        6955.9996025153761404,
        449.94455690631681194,
        19.519927882476174828,
        0.50984166556566761881,
        0.0060618423462489065258,
    ]
)
#: Their ratio is as good as constant from here on, and their product still finite.
_LANCZOS_FAR = 1e12
#: The x that `erfcx` maps to the middle of its polynomial's range.
_ERFCX_MIDDLE = 3.75


@dataclass(frozen=True)
class Number:
    """A float64 in the function being written. A comparison gives 0 or 1."""

    code: ir.IRBuilder
    value: ir.Value

    def like(self, other: Number | float) -> Number:
        """A constant as a number in the same function."""
        return other if isinstance(other, Number) else Number(self.code, DOUBLE(float(other)))

    def _apply(self, instruction: str, other: Number | float) -> Number:
        operands = self.value, self.like(other).value
        return Number(self.code, getattr(self.code, instruction)(*operands, flags=("contract",)))

    def __add__(self, other: Number | float) -> Number:
        return self._apply("fadd", other)

    def __sub__(self, other: Number | float) -> Number:
        return self._apply("fsub", other)

    def __mul__(self, other: Number | float) -> Number:
        return self._apply("fmul", other)

    def __truediv__(self, other: Number | float) -> Number:
        return self._apply("fdiv", other)

    def __neg__(self) -> Number:
        return Number(self.code, self.code.fneg(self.value))

    def compare(self, sign: str, other: Number | float) -> Number:
        """Such as ``x.compare("<", 0)``. With NaN, only "!=" holds."""
        compare = self.code.fcmp_unordered if sign == "!=" else self.code.fcmp_ordered
        holds = compare(sign, self.value, self.like(other).value)
        return Number(self.code, self.code.uitofp(holds, DOUBLE))

    def choose(self, if_true: Number | float, if_false: Number | float) -> Number:
        """``if_true if self else if_false``"""
        holds = self.code.fcmp_unordered("!=", self.value, DOUBLE(0))
        choices = self.like(if_true).value, self.like(if_false).value
        return Number(self.code, self.code.select(holds, *choices))

    def call(self, name: str, *others: Number) -> Number:
        """A function of the C library, or of LLVM."""
        module, kind = self.code.module, ir.FunctionType(DOUBLE, [DOUBLE] * (1 + len(others)))
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return Number(self.code, self.code.call(function, [x.value for x in (self, *others)]))

    def __abs__(self) -> Number:
        return self.call("llvm.fabs.f64")


def _polynomial(x: Number, coefficients: Sequence[float]) -> Number:
    """Lowest power first. Horner's rule on the even and odd powers, which can run side by side."""
    square, halves = x * x, []
    for *lower, highest in (coefficients[::2], coefficients[1::2]):
        total = x.like(highest)
        for coefficient in reversed(lower):
            total = total * square + coefficient
        halves.append(total)
    return halves[1] * x + halves[0]


def _bits(x: Number) -> ir.Value:
    return x.code.bitcast(x.value, WHOLE)


def _bits_of(x: float) -> ir.Value:
    return WHOLE(int(np.float64(x).view(np.int64)))


def _exp_parts(x: Number) -> tuple[Number, Number]:
    """``2**k`` and ``exp(r) - 1``, where ``x = k ln 2 + r`` and ``|r| <= ln(2) / 2``."""
    code = x.code
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    exponent = code.shl(code.add(_bits(rounded), WHOLE(1023)), WHOLE(52))
    series = r * _polynomial(r, [1 / math.factorial(n) for n in range(1, 14)])
    return Number(code, code.bitcast(exponent, DOUBLE)), series


def exp(x: Number) -> Number:
    """Underflows at -708 and overflows at 709."""
    power, series = _exp_parts(x)
    value = power * series + power
    return x.compare(">", 709).choose(math.inf, x.compare("<", -708).choose(0, value))


def expm1(x: Number) -> Number:
    """``exp(x) - 1``"""
    power, series = _exp_parts(x)
    value = power * series + (power - 1)
    return x.compare(">", 709).choose(math.inf, x.compare("<", -708).choose(-1, value))


def _log(x: Number, less_one: Number) -> Number:
    """``k ln 2 + 2 atanh(f / (2 + f))``, where ``x = 2**k (1 + f)`` and f is small.

    ``less_one`` is x - 1, which may be known to more digits than x holds.
    """
    code, bits = x.code, _bits(x)
    power = code.ashr(code.sub(bits, _bits_of(math.sqrt(0.5))), WHOLE(52))
    k = Number(code, code.bitcast(code.add(power, _bits_of(_ROUNDER)), DOUBLE)) - _ROUNDER
    mantissa = Number(code, code.bitcast(code.sub(bits, code.shl(power, WHOLE(52))), DOUBLE))
    f = k.choose(mantissa - 1, less_one)
    t = f / (f + 2)
    value = k * math.log(2) + t * _polynomial(t * t, [2 / n for n in range(1, 22, 2)])
    value = x.compare("<", sys.float_info.min).choose(-math.inf, value)
    return x.compare("<", 0).choose(math.nan, x.compare("<", math.inf).choose(value, x))


def log(x: Number) -> Number:
    """Numbers below 2e-308 count as zero."""
    return _log(x, x - 1)


def log1p(x: Number) -> Number:
    """``log(1 + x)``"""
    return _log(x + 1, x)


def log1mexp(x: Number) -> Number:
    """``log(1 - exp(x))``"""
    return _log(-expm1(x), -exp(x))


def _at_most(x: Number, limit: float) -> Number:
    return x.compare(">", limit).choose(limit, x)


def _lanczos(x: Number, polynomial: Polynomial) -> Number:
    return _polynomial(_at_most(x, _LANCZOS_FAR), polynomial.coef.tolist())


def lgamma(x: Number) -> Number:
    """For x >= 0."""
    ratio = _lanczos(x, _LANCZOS_ABOVE) / _lanczos(x, _LANCZOS_BELOW)
    value = log(ratio) + (x - 0.5) * (log(x + (_LANCZOS_G - 0.5)) - 1)
    return x.compare("<", 0).choose(math.nan, value)


def digamma(x: Number) -> Number:
    """For x > 0: the derivative of `lgamma`, with its three fractions over one denominator."""
    above, below = _LANCZOS_ABOVE, _LANCZOS_BELOW
    shifted = x + (_LANCZOS_G - 0.5)
    slope = _lanczos(x, above.deriv()) * _lanczos(x, below)
    slope -= _lanczos(x, below.deriv()) * _lanczos(x, above)
    product, divisor = _lanczos(x, above) * _lanczos(x, below), _at_most(shifted, 1e18)
    fractions = (slope * divisor - product * _LANCZOS_G) / (product * divisor)
    return x.compare(">", 0).choose(log(shifted) + fractions, math.nan)


@cache
def _erfcx_coefficients() -> list[float]:
    def smooth(t: NDArray[np.float64]) -> NDArray[np.float64]:
        x = _ERFCX_MIDDLE * (1 + t) / (1 - t)
        return (x + _ERFCX_MIDDLE) * scipy.special.erfcx(x)

    return list(Chebyshev.interpolate(smooth, 23).convert(kind=Polynomial).coef)


def erfcx(x: Number) -> Number:
    """``exp(x**2) erfc(x)``, to 14 digits, by a polynomial in ``(x - c) / (x + c)``.

    See Shepherd and Laframboise (1981), Mathematics of Computation 36.
    """
    inverse = x.like(1) / (abs(x) + _ERFCX_MIDDLE)
    right = inverse * _polynomial(inverse * (-2 * _ERFCX_MIDDLE) + 1, _erfcx_coefficients())
    return x.compare("<", 0).choose(exp(x * x) * 2 - right, right)
