"""Write a file whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bayes_models.errors import DataError


def writable(path: str | os.PathLike[str]) -> Path:
    """The path, if its folder exists and it is not one."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise DataError(f"Cannot write {str(path)!r}: give a file name in a folder that exists.")
    return target


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary file beside ``path``, which takes its place if all goes well."""
    target = writable(path)
    temporary = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {str(path)!r}: {error}") from None
    finally:
        temporary.unlink(missing_ok=True)
