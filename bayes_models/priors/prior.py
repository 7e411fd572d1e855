"""The record that stands for a prior."""

from dataclasses import dataclass
from typing import Any

type Argument = float | tuple[float, ...] | Prior | tuple[Prior, ...]

IMPROPER = ("Flat", "HalfFlat", "Power")


@dataclass(frozen=True)
class Prior:
    """A family in PyMC's naming, its checked arguments, and where it has mass.

    ``str(prior)`` parses back to an equal prior. ``prior["alpha"]`` reads an argument.
    """

    family: str
    names: tuple[str, ...]
    values: tuple[Argument, ...]
    support: tuple[float, float]

    def __getitem__(self, name: str) -> Any:
        return self.values[self.names.index(name)]

    @property
    def proper(self) -> bool:
        """Whether the density integrates to one."""
        if self.family == "Truncated":
            return bool(self["dist"].proper)
        return self.family not in IMPROPER

    def __repr__(self) -> str:
        return f"{self.family}({', '.join(map(_write, self.values))})"


def _write(value: Argument) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_write, value))}]"
    return repr(value).removesuffix(".0")
