"""The verdict of a validation, and the evidence for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Literal

import pandas as pd

from bayes_models.errors import NoReferenceError
from bayes_models.formatting import MOST_ROWS, Block, Printable, number
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import whole
from bayes_models.reference.distributions.base import Distribution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Verdict = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Printable):
    """Draws beside the reference's answer. It is true only if the verdict is ``"pass"``.

    Attributes
    ----------
    verdict
        ``"pass"``, ``"fail"``, or ``"inconclusive"`` when an error could have gone unseen.
    reference
        ``"conjugate"``, ``"enumeration"``, ``"quadrature"``, ``"importance"``,
        ``"score identities"`` or ``"none"``.
    reasons
        What is off and by how much, or why there is no verdict. Empty for a pass.
    table
        For each parameter the draws' mean, sd and 95% interval, the ``exact_`` ones, and the
        gaps in Monte Carlo errors: ``z_mean``, ``z_sd``, ``z_quantile`` and ``z_cdf``. Score
        identities give only the draws' columns and the first two gaps.
    density
        The density check: ``"pass"``, ``"fail"`` or ``"not checked"``.
    threshold
        The gap, in Monte Carlo errors, beyond which a comparison fails.
    effects_threshold
        The same for group effects, if there are any.
    """

    verdict: Verdict
    reference: str
    reasons: list[str]
    table: pd.DataFrame
    density: str
    threshold: float
    #: For the plot: the draws and the reference marginal of the first few parameters.
    pairs: Mapping[str, tuple[Array, Distribution]] = field(default_factory=dict)
    effects_threshold: float | None = None
    #: On what was compared.
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    @property
    def scale_of_gaps(self) -> str:
        """How to read the table's gaps, in a sentence."""
        effects = (
            f", or {self.effects_threshold:.1f} for a group effect,"
            if self.effects_threshold
            else ""
        )
        return f"Gaps are in Monte Carlo errors; beyond {self.threshold:.1f}{effects} is a failure."

    def plot(self, most: int = 12) -> "Figure":
        """The draws over the reference's density, for the first few parameters."""
        from bayes_models.validation.plots import plot_validation

        if not self.pairs:
            why = self.reasons[0] if self.table.empty else "Score identities need none: see .table."
            raise NoReferenceError(f"There is no reference posterior to draw. {why}")
        title = f"Draws against the {self.reference} reference: {self.verdict}"
        pairs = dict(islice(self.pairs.items(), whole("most", most, 1, 100)))
        return plot_validation(title, list(self.table.index), pairs)

    def blocks(self) -> list[Block]:
        """The verdict, the table and the reasons."""
        basis = f"reference: {self.reference}; density check: {self.density}"
        head = f"Validation: {self.verdict} ({basis})"
        sides = {"": "draws"}
        if self.table["exact_mean"].notna().any() or self.table["exact_lower"].notna().any():
            sides["exact_"] = "reference" if self.reference == "importance" else "exact"
        cells = [["", "", "mean", "sd", "2.5%", "97.5%", "largest gap"]]
        for label, row in self.table.head(MOST_ROWS // 2).iterrows():
            gap = row[["z_mean", "z_sd", "z_quantile", "z_cdf"]].abs().max()
            spread = min(row["sd"], row["upper"] - row["lower"])
            for prefix, side in sides.items():
                values = [row[prefix + name] for name in ("mean", "sd", "lower", "upper")]
                shown = ["" if pd.isna(value) else number(value, spread) for value in values]
                cells.append([*(("", side) if prefix else (str(label), side)), *shown])
                cells[-1].append("" if prefix or pd.isna(gap) else f"{gap:.1f}")
        lines: list[Block] = [head]
        if len(self.table):
            more = len(self.table) - MOST_ROWS // 2
            lines += [cells, *([f"({more:,} more in .table)"] if more > 0 else [])]
            lines.append(self.scale_of_gaps)
        return [*lines, *self.notes, *(f"- {reason}" for reason in self.reasons)]
