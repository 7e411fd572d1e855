"""Arithmetic and elementary functions that write LLVM instructions as they run.

The C library's ``exp`` and ``log1p`` take one number at a time, and would be most of the cost of a
regression's gradient. The ones here are short series without branches, which the processor runs
for several rows at once. They agree with NumPy to a few units in the last place.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from llvmlite import ir

DOUBLE, WHOLE = ir.DoubleType(), ir.IntType(64)
# ln 2 in two parts, of which the first times a whole number is exact (Cody and Waite 1980).
_LN2_HIGH = round(math.log(2) * 2**32) / 2**32
_LN2_LOW = -4.2009150726810846e-11
#: Adding this leaves the nearest whole number in the low bits.
_ROUNDER = 1.5 * 2**52


@dataclass(frozen=True)
class Number:
    """A float64 in the function being written. A comparison gives 0 or 1."""

    code: ir.IRBuilder
    value: ir.Value

    def like(self, other: "Number | float") -> "Number":
        """A constant as a number in the same function."""
        return other if isinstance(other, Number) else Number(self.code, DOUBLE(float(other)))

    def _apply(self, instruction: str, other: "Number | float") -> "Number":
        operands = self.value, self.like(other).value
        return Number(self.code, getattr(self.code, instruction)(*operands, flags=("contract",)))

    def __add__(self, other: "Number | float") -> "Number":
        return self._apply("fadd", other)

    def __sub__(self, other: "Number | float") -> "Number":
        return self._apply("fsub", other)

    def __mul__(self, other: "Number | float") -> "Number":
        return self._apply("fmul", other)

    def __truediv__(self, other: "Number | float") -> "Number":
        return self._apply("fdiv", other)

    def __neg__(self) -> "Number":
        return Number(self.code, self.code.fneg(self.value))

    def compare(self, sign: str, other: "Number | float") -> "Number":
        """Such as ``x.compare("<", 0)``. With NaN, only "!=" holds."""
        compare = self.code.fcmp_unordered if sign == "!=" else self.code.fcmp_ordered
        holds = compare(sign, self.value, self.like(other).value)
        return Number(self.code, self.code.uitofp(holds, DOUBLE))

    def choose(self, if_true: "Number | float", if_false: "Number | float") -> "Number":
        """``if_true if self else if_false``"""
        holds = self.code.fcmp_unordered("!=", self.value, DOUBLE(0))
        choices = self.like(if_true).value, self.like(if_false).value
        return Number(self.code, self.code.select(holds, *choices))

    def call(self, name: str, *others: "Number") -> "Number":
        """A function of the C library, or of LLVM."""
        module, kind = self.code.module, ir.FunctionType(DOUBLE, [DOUBLE] * (1 + len(others)))
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return Number(self.code, self.code.call(function, [x.value for x in (self, *others)]))

    def __abs__(self) -> "Number":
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


def exp(x: Number) -> Number:
    """``2**k * exp(r)`` with ``|r| <= ln(2) / 2``. Underflows at -708 and overflows at 709."""
    code = x.code
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    series = r * _polynomial(r, [1 / math.factorial(n) for n in range(1, 14)]) + 1
    exponent = code.shl(code.add(_bits(rounded), WHOLE(1023)), WHOLE(52))
    value = series * Number(code, code.bitcast(exponent, DOUBLE))
    return x.compare(">", 709).choose(math.inf, x.compare("<", -708).choose(0, value))


def log1p(x: Number) -> Number:
    """``k ln 2 + 2 atanh(f / (2 + f))``, where ``1 + x = 2**k (1 + f)`` and f is small."""
    code, bits = x.code, _bits(x + 1)
    power = code.ashr(code.sub(bits, _bits_of(math.sqrt(0.5))), WHOLE(52))
    k = Number(code, code.bitcast(code.add(power, _bits_of(_ROUNDER)), DOUBLE)) - _ROUNDER
    mantissa = Number(code, code.bitcast(code.sub(bits, code.shl(power, WHOLE(52))), DOUBLE))
    f = k.choose(mantissa - 1, x)
    t = f / (f + 2)
    value = k * math.log(2) + t * _polynomial(t * t, [2 / n for n in range(1, 22, 2)])
    value = x.compare("==", -1).choose(-math.inf, x.compare("<", math.inf).choose(value, x))
    return x.compare("<", -1).choose(math.nan, value)


def digamma(x: Number) -> Number:
    """For x > 0: the recurrence up to x + 8, then the series (Abramowitz and Stegun 6.3.18)."""
    shifted, one = x + 8, x.like(1)
    inverse_square = one / (shifted * shifted)
    series = [1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12]
    total = shifted.call("llvm.log.f64") - x.like(0.5) / shifted
    total -= inverse_square * _polynomial(inverse_square, series)
    for step in range(8):
        total -= one / (x + step)
    return x.compare(">", 0).choose(total, math.nan)
