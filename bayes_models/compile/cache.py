"""Compiled code on disk: private, written atomically, checked before use, limited in size.

The cache is only ever a shortcut. Whatever goes wrong with it, the code is compiled afresh.
"""

import contextlib
import hashlib
import os
import platform
import re
import stat
import sys
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent.parent
#: The source that decides what the machine code is.
_SOURCES = (
    "builders/**/*.py",
    "compile/*.py",
    "formula/names.py",
    "formula/terms/*.py",
    "priors/families.py",
    "sampling/transport_code.py",
    "targets/*.py",
)
#: The folder's size limit. All of the built-in models together take about 2 MB.
MOST_BYTES = 100 * 2**20
_DIGEST = hashlib.sha256().digest_size


def folder() -> Path:
    """``BAYES_MODELS_CACHE``, or the platform's cache folder for this user."""
    return Path(os.environ.get("BAYES_MODELS_CACHE") or user_cache_path("bayes_models"))


def key(description: str) -> str:
    """A name for code that also changes with this package's source, its libraries and the CPU."""
    return hashlib.sha256((_environment() + description).encode()).hexdigest()


def read(name: str) -> bytes | None:
    """What was written under this name, if it is whole and nobody else could have changed it."""
    try:
        with (folder() / name).open("rb") as file:
            if not _private(os.fstat(file.fileno())):
                return None
            content = file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(folder() / name)
    return content[_DIGEST:] if content[:_DIGEST] == _digest(name, content[_DIGEST:]) else None


def write(name: str, content: bytes) -> None:
    """Store content, if the folder allows."""
    with contextlib.suppress(OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder(), delete_on_close=False) as file:
            file.write(_digest(name, content) + content)
            file.close()
            os.replace(file.name, folder() / name)
        _prune()


def _prune() -> None:
    """Delete what was used longest ago, but only files that are named like a `key`."""
    ours = [path for path in folder().iterdir() if re.fullmatch("[0-9a-f]{64}", path.name)]
    files = [(path.stat(), path) for path in ours]
    total = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _private(status: os.stat_result) -> bool:
    if not hasattr(os, "getuid"):
        return True
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@cache
def _environment() -> str:
    from numba.core.registry import cpu_target

    sources = sorted(path for pattern in _SOURCES for path in _PACKAGE.glob(pattern))
    source = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    libraries = [version(name) for name in ("pymc", "pytensor", "numba", "llvmlite", "numpy")]
    cpu = cpu_target.target_context.codegen().magic_tuple()
    return repr((source, libraries, cpu, sys.version, platform.machine()))
