"""Compile each piece of code once, and keep it between processes.

numba's code libraries optimise and link LLVM code. Loading one from the cache needs neither PyMC
nor PyTensor, and unpickles nothing.
"""

import base64
import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numba
from llvmlite import ir
from numba.core.codegen import CodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing import Signature

from bayes_models.compile import cache

lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


@dataclass(frozen=True)
class Code:
    """A C function in a library, which keeps it alive."""

    library: CodeLibrary
    symbol: str
    #: The names of the data that it reads, in order.
    data: list[str] = field(default_factory=list)
    #: JSON text that its maker wants back when the code comes from the cache.
    notes: str = ""
    address: int = 0


_loaded: dict[str, Code] = {}


def compiled(description: str, make: Callable[[], Code]) -> Code:
    """The code for a description: from memory, else from disk, else from ``make``."""
    with lock:
        if description not in _loaded:
            name = cache.key(description)
            stored = cache.read(name)
            code = _load(stored) if stored else _store(name, make())
            address = code.library.get_pointer_to_function(code.symbol)
            _loaded[description] = replace(code, address=address)
        return _loaded[description]


def from_python(function: Callable[..., int], signature: Signature) -> Code:
    """Compile a function with numba."""
    made = numba.cfunc(signature, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    return Code(made._library, made.native_name)


@global_compiler_lock
def from_llvm(module: ir.Module, symbol: str) -> Code:
    """Optimise and compile a module for this processor."""
    library = cpu_target.target_context.codegen().create_library(symbol)
    library.enable_object_caching()
    library.add_ir_module(module)
    library.finalize()
    return Code(library, symbol)


def new_module(name: str) -> ir.Module:
    """An empty module for `from_llvm`."""
    return cpu_target.target_context.create_module(name)


def _store(name: str, code: Code) -> Code:
    library = code.library
    # Code that calls back into Python, or holds this process's addresses, cannot be moved.
    calls_python = any(
        function.name == "PyObject_CallFunctionObjArgs"
        for function in library._final_module.functions
    )
    if not (calls_python or library.has_dynamic_globals):
        title, kind, blobs = library.serialize_using_object_code()
        encoded = [base64.b64encode(blob).decode() for blob in blobs]
        record = [title, kind, encoded, code.symbol, code.data, code.notes]
        cache.write(name, json.dumps(record).encode())
    return code


@global_compiler_lock
def _load(stored: bytes) -> Code:
    title, kind, encoded, symbol, data, notes = json.loads(stored)
    context = cpu_target.target_context
    rtsys.initialize(context)
    blobs = tuple(base64.b64decode(blob) for blob in encoded)
    return Code(context.codegen().unserialize_library((title, kind, blobs)), symbol, data, notes)
