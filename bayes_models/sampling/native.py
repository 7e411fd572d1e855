"""Keep numba's machine code between processes. The only file that uses numba's internals.

Loading this way needs neither PyMC nor PyTensor, and unpickles nothing.
"""

import base64
import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from bayes_models.sampling import cache

DOUBLES, INTEGERS = types.CPointer(types.float64), types.CPointer(types.int64)
#: kernel(task, count, points, gradients, results, table) -> 1, or 0 if the model raised.
KERNEL = types.int64(types.int64, types.int64, DOUBLES, DOUBLES, DOUBLES, INTEGERS)

lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )
_loaded: dict[str, "Code"] = {}


@dataclass(frozen=True)
class Code:
    """A C function's address, what its maker noted about it, and what keeps it alive."""

    address: int
    notes: Any
    owner: Any


def compiled(description: str, make: Callable[[], tuple[Any, Any]]) -> Code:
    """The code for a description: from memory, from disk, or from ``make() -> (cfunc, notes)``."""
    with lock:
        if description not in _loaded:
            name = cache.key(description)
            stored = cache.read(name)
            _loaded[description] = _load(stored) if stored else _make(name, *make())
        return _loaded[description]


def _make(name: str, function: Any, notes: Any) -> Code:
    library = function._library
    # Code that calls back into Python, or holds this process's addresses, cannot be moved.
    calls_python = any(
        f.name == "PyObject_CallFunctionObjArgs" for f in library._final_module.functions
    )
    if not (calls_python or library.has_dynamic_globals):
        title, kind, blobs = library.serialize_using_object_code()
        encoded = [base64.b64encode(blob).decode() for blob in blobs]
        cache.write(name, json.dumps([title, kind, encoded, function.native_name, notes]).encode())
    return Code(function.address, json.loads(json.dumps(notes)), function)


@global_compiler_lock
def _load(stored: bytes) -> Code:
    title, kind, encoded, symbol, notes = json.loads(stored)
    context = cpu_target.target_context
    rtsys.initialize(context)
    blobs = tuple(base64.b64decode(blob) for blob in encoded)
    library = context.codegen().unserialize_library((title, kind, blobs))
    return Code(library.get_pointer_to_function(symbol), notes, library)


def _pointer_cast(pointer: Any) -> Any:
    @intrinsic
    def cast(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(pointer))

        return pointer(types.int64), emit

    return cast


doubles_at, integers_at = _pointer_cast(DOUBLES), _pointer_cast(INTEGERS)


@intrinsic
def advance(typing: Any, pointer: Any, items: Any) -> Any:
    """Pointer arithmetic."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), emit


@intrinsic
def call_kernel(
    typing: Any, address: Any, task: Any, x: Any, grad: Any, out: Any, table: Any
) -> Any:
    """Call the `KERNEL` at an address for one point."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = cgutils.ir.FunctionType(
            cgutils.intp_t, [context.get_value_type(t) for t in KERNEL.args]
        )
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        return builder.call(function, [arguments[1], cgutils.intp_t(1), *arguments[2:]])

    return types.int64(types.int64, types.int64, *KERNEL.args[2:]), emit


_malloc = types.ExternalFunction("malloc", DOUBLES(types.int64))
release = types.ExternalFunction("free", types.void(DOUBLES))


@numba.njit(inline="always")
def allocate(items: int) -> Any:
    """Room for some doubles, to `release`. Compiles much faster than a NumPy array does."""
    return _malloc(8 * items)
