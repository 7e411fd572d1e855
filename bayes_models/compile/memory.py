"""Raw memory for compiled code. Nothing here checks a bound.

Compiled code reads its input as records: `NamedTuple` classes whose fields are named the same in
Python and in numba. `pack` lays one out as a C struct, in which every field is 8 bytes:

    class Line(NamedTuple):         address + 0   | count          |
        count: int                          + 8   | slope          |
        slope: float                        + 16  | address of x   | --> x[0], x[1], ...
        x: Doubles                          + 24  | address of all | --> Point, Point, ...
        points: list[Point]

A record inside a record is laid out in place, and a list may be given already packed.
In compiled code an array or a list is a bare
pointer: it has no length, and takes one index.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import get_args, get_origin

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

type Doubles = NDArray[np.float64]
type Integers = NDArray[np.int64]

DOUBLES, INTEGERS = types.CPointer(types.float64), types.CPointer(types.int64)
_FIELDS = {int: types.int64, float: types.float64, Doubles: DOUBLES, Integers: INTEGERS}


def jit[Function: Callable[..., object]](function: Function) -> Function:
    """Mark a function that only compiled code calls. Its sums may be reordered, to vectorise.

    It is always inlined. A call would reach one copy in the process that compiled it and another in
    the cached code, and since those round differently, one seed would give two sets of draws.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(function, forceinline=True, fastmath={"reassoc", "contract"}, **options)


@cache
def numba_type(kind: type) -> types.Type:
    """The type that compiled code sees for a record, or for one of its fields."""
    if kind in _FIELDS:
        return _FIELDS[kind]
    if get_origin(kind) is list:
        return types.CPointer(numba_type(*get_args(kind)))
    return types.NamedTuple([numba_type(each) for each in kind.__annotations__.values()], kind)


@dataclass(frozen=True)
class Packed:
    """Words at an address, which stays valid for as long as this object lives."""

    words: Integers
    #: What the words point to.
    kept: list[object]

    @property
    def address(self) -> int:
        """Of the first word."""
        return self.words.ctypes.data


def pack(*records: tuple[object, ...]) -> Packed:
    """Lay out records end to end. Contiguous arrays of the right type are not copied."""
    kept: list[object] = []
    words = [word for record in records for word in _words(record, type(record), kept)]
    return Packed(np.array(words, np.int64), kept)


def _words(value: object, kind: object, kept: list[object]) -> list[int]:
    if kind is float:
        return list(struct.unpack("q", struct.pack("d", value)))
    if kind is Doubles or kind is Integers:
        array = np.ascontiguousarray(value, np.float64 if kind is Doubles else np.int64)
        kept.append(array)
        return [array.ctypes.data]
    if isinstance(value, Packed):
        kept.append(value)
        return [value.address]
    if isinstance(value, list):
        kept.append(items := pack(*value))
        return [items.address]
    if isinstance(value, tuple):
        kinds = type(value).__annotations__.values()
        return [word for pair in zip(value, kinds, strict=True) for word in _words(*pair, kept)]
    return [np.int64(value).item()]  # type: ignore[arg-type]


@intrinsic
def advance(typing: object, pointer: types.Type, items: types.Type) -> tuple[object, object]:
    """``advance(x, 3)[0]`` is ``x[3]``."""

    def emit(context: object, builder: ir.IRBuilder, _: object, given: list[ir.Value]) -> ir.Value:
        return builder.gep(given[0], [given[1]])

    return pointer(pointer, types.int64), emit


@intrinsic
def call(typing: object, *given_types: types.Type) -> tuple[object, object]:
    """``call(address, x, out, table)`` calls the `routine` at an address."""

    def emit(context: object, builder: ir.IRBuilder, _: object, given: list[ir.Value]) -> ir.Value:
        address, *arguments = (builder.extract_value(given[0], i) for i in range(4))
        kind = ir.FunctionType(address.type, [each.type for each in arguments])
        return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)

    return types.int64(types.StarArgTuple([types.int64, DOUBLES, DOUBLES, types.int64])), emit


@intrinsic
def count_one(typing: object, counter: types.Type) -> tuple[object, object]:
    """Add 1 to ``counter[0]`` and give what it was. No two threads get the same number."""

    def emit(context: object, builder: ir.IRBuilder, _: object, given: list[ir.Value]) -> ir.Value:
        return builder.atomic_rmw("add", given[0], ir.IntType(64)(1), "monotonic")

    return types.int64(INTEGERS), emit


#: ``allocate(count, 8)`` is room for that many doubles, all zero, to be given to `release`. Each
#: call of a density takes its own, since the chains run in threads.
allocate = types.ExternalFunction("calloc", DOUBLES(types.int64, types.int64))
release = types.ExternalFunction("free", types.void(DOUBLES))


@jit
def add_multiple(target: Doubles, weight: float, source: Doubles, count: int) -> None:
    """``target += weight * source``"""
    for i in range(count):
        target[i] += weight * source[i]


@jit
def dot(first: Doubles, second: Doubles, count: int) -> float:
    """``first @ second``"""
    total = 0.0
    for i in range(count):
        total += first[i] * second[i]
    return total
