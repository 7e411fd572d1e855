"""A checksum of a whole file, which is tested before HDF5 reads a byte of it.

HDF5 can hang on a damaged file. It ignores what follows its own end, so the seal goes there and the
file stays one that ArviZ opens.
"""

import hashlib
import mmap
from collections.abc import Buffer
from pathlib import Path

#: The mark is in the seal, and in this attribute too, so that a file that lost its end is known.
ATTRIBUTE, MARK = "bayes_models_seal", "bayes_models SHA-256 of all before: "
_LENGTH = len(MARK) + 64


def of(content: Buffer) -> bytes:
    """What is written after the content."""
    return (MARK + hashlib.sha256(content).hexdigest()).encode()


def is_broken(file: Path) -> bool:
    """False too for a file that never had one, as in formats 1 to 3."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        if whole.rfind(MARK.encode()) < 0:
            return False
        with memoryview(whole) as view, view[:-_LENGTH] as content:
            return of(content) != whole[-_LENGTH:]
