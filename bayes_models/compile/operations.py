"""PyTensor's elementwise operations, as arithmetic on `Number`."""

import math
import operator
from collections.abc import Callable
from functools import reduce

import pytensor.scalar as ps
from llvmlite import ir

from bayes_models.compile import elementary
from bayes_models.compile.elementary import Number

type Operation = Callable[..., Number]


def _library(name: str) -> Operation:
    return lambda x: x.call(name)


def _comparison(sign: str) -> Operation:
    return lambda x, y: x.compare(sign, y)


def _power(x: Number, exponent: Number) -> Number:
    known = exponent.value.constant if isinstance(exponent.value, ir.Constant) else math.nan
    if abs(known) not in (0.5, 1, 2, 3, 4):
        return x.call("llvm.pow.f64", exponent)
    root = abs(known) == 0.5
    power = x.call("llvm.sqrt.f64") if root else reduce(operator.mul, [x] * int(abs(known)))
    return power if known > 0 else x.like(1) / power


def maximum(x: Number, y: Number) -> Number:
    """NaN if either is."""
    return x.compare(">", y).choose(x, x.compare("!=", x).choose(x, y))


def _exponentials(exp: Operation, log1p: Operation) -> dict[type, Operation]:
    """Softplus and sigmoid share ``exp(-|x|)``, which cannot overflow and is computed once."""
    return {
        ps.Exp: exp,
        ps.Log1p: log1p,
        ps.math.Softplus: lambda x: x.compare(">", 0).choose(x, 0) + log1p(exp(-abs(x))),
        ps.math.Sigmoid: lambda x: (
            x.compare(">", 0).choose(1, exp(-abs(x))) * (x.like(1) / (exp(-abs(x)) + 1))
        ),
    }


_COMMON: dict[type, Operation] = {
    ps.Add: lambda *terms: reduce(operator.add, terms),
    ps.Mul: lambda *factors: reduce(operator.mul, factors),
    ps.Sub: operator.sub,
    ps.TrueDiv: operator.truediv,
    ps.Neg: operator.neg,
    ps.Abs: abs,
    ps.Sqr: lambda x: x * x,
    ps.Reciprocal: lambda x: x.like(1) / x,
    ps.Pow: _power,
    ps.Sign: lambda x: x.compare(">", 0) - x.compare("<", 0),
    ps.Maximum: maximum,
    ps.Minimum: lambda x, y: -maximum(-x, -y),
    ps.Switch: Number.choose,
    ps.Second: lambda shape, x: x,
    ps.Identity: lambda x: x,
    ps.LT: _comparison("<"),
    ps.LE: _comparison("<="),
    ps.GT: _comparison(">"),
    ps.GE: _comparison(">="),
    ps.EQ: _comparison("=="),
    ps.NEQ: _comparison("!="),
    ps.IsInf: lambda x: abs(x).compare("==", math.inf),
    ps.IsNan: lambda x: x.compare("!=", x),
    ps.Sqrt: _library("llvm.sqrt.f64"),
    ps.Floor: _library("llvm.floor.f64"),
    ps.Expm1: elementary.expm1,
    ps.Tanh: _library("tanh"),
    ps.Cosh: _library("cosh"),
    ps.Sinh: _library("sinh"),
    ps.math.Erf: _library("erf"),
    ps.math.Erfc: _library("erfc"),
    ps.math.Erfcx: elementary.erfcx,
    ps.math.Log1mexp: elementary.log1mexp,
    ps.math.Psi: elementary.digamma,
}
#: For a single number, and for each element of a vector.
ONCE = _COMMON | _exponentials(_library("llvm.exp.f64"), _library("log1p"))
ONCE |= {ps.Log: _library("llvm.log.f64"), ps.math.GammaLn: _library("lgamma")}
IN_LOOPS = _COMMON | _exponentials(elementary.exp, elementary.log1p)
IN_LOOPS |= {ps.Log: elementary.log, ps.math.GammaLn: elementary.lgamma}
#: For results that are true or false. On whole numbers PyTensor's are bitwise.
LOGICAL: dict[type, Operation] = {
    ps.AND: lambda x, y: x.choose(y, 0),
    ps.OR: lambda x, y: x.choose(1, y),
    ps.Invert: lambda x: x.compare("==", 0),
    ps.Cast: lambda x: x.compare("!=", 0),
}
#: Conversions to other types, by the first letter of the type's name.
CASTS: dict[str, Operation] = {"f": lambda x: x, "i": _library("llvm.trunc.f64")}
