"""Numbers and tables as people read them, in a terminal and in a notebook."""

import html
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 30
_WIDTH = 100
#: The columns that every summary starts with.
ESTIMATES = ["mean", "sd", "lower", "median", "upper"]


def number(value: float, uncertainty: float | None = None) -> str:
    """Write ``value`` down to the third significant digit of ``uncertainty``.

    A value much smaller than its uncertainty keeps one digit, so that it never reads as zero.
    """
    if not math.isfinite(value) or value == 0:
        return f"{value + 0.0:g}"
    size = math.floor(math.log10(abs(value)))
    if uncertainty is None or not 0 < uncertainty < math.inf:
        return f"{value:.4g}"
    last = math.floor(math.log10(uncertainty)) - 2
    last = max(min(last, size), size - 16)
    if size < -5 or last > 4:
        return f"{value:.{size - last}e}"
    return f"{value:.{max(-last, 0)}f}"


def rounded(value: float, uncertainty: float) -> str:
    """Down to the second significant digit of ``uncertainty``, and no further."""
    if not (math.isfinite(value) and 0 < uncertainty < math.inf):
        return number(value)
    digits = 1 - math.floor(math.log10(uncertainty))
    if not -9 < digits < 9 or abs(value) > 1e15:
        return number(value, 10 * uncertainty)
    return f"{round(value, digits) + 0.0:.{max(digits, 0)}f}"


def spread_of(row: "pd.Series") -> float:
    """The uncertainty that sets the digits of a summary row, also where there is no sd."""
    widths = (row["sd"], (row["upper"] - row["lower"]) / 2)
    return min((float(width) for width in widths if 0 < width < math.inf), default=math.nan)


def precision_of(row: "pd.Series") -> float:
    """About one sd, from the interval: from its nearer end, if a tail is long."""
    gaps = [(row["upper"] - row["lower"]) / 4]
    if "median" in row:
        gaps += [row["median"] - row["lower"], row["upper"] - row["median"]]
    return min((float(gap) for gap in gaps if 0 < gap < math.inf), default=math.nan)


def rounded_in(row: "pd.Series", value: float, spread: float) -> str:
    """One of a row's numbers. Far out in a long tail it is known less well than the others."""
    distance = abs(value - row.get("median", value))
    return rounded(value, distance / 10 if distance > 100 * spread else spread)


def rounded_cells(row: "pd.Series") -> list[str]:
    """A row of a result table, to the second digit of its uncertainty. More would be noise."""
    spread = next((float(row[name]) for name in ("dse", "se") if row.get(name, 0) > 0), math.nan)
    if {"lower", "upper"} <= set(row.index):
        spread = precision_of(row)
    cells = []
    for name, value in row.items():
        if not isinstance(value, float):
            cells.append(str(value))
        elif str(name).startswith("prob") or name in ("p_value", "p_worse", "weight", "r_hat"):
            cells.append(f"{value:.3f}")
        elif str(name).startswith("ess_"):
            cells.append(f"{value:.0f}")
        elif name in ("sd", "se", "dse", "mcse_mean", "expected_loss", "bayes_factor"):
            cells.append(rounded(value, abs(value)))
        else:
            cells.append(
                rounded(value, 100 * spread)
                if name == "percent_change"
                else rounded_in(row, value, spread)
            )
    return cells


def summary_cells(
    summary: "pd.DataFrame", prob: float = 0.95, most: int = MOST_ROWS
) -> list[list[str]]:
    """A header and the first rows of a ``summary()`` table, as text.

    Of the sampler's precision it gives R-hat, and the lesser of the bulk and the tail ESS.
    """
    sampled = "r_hat" in summary
    ends = f"{50 - 50 * prob:g}%", f"{50 + 50 * prob:g}%"
    cells = [["", "mean", "sd", ends[0], "median", ends[1], *["ess", "r_hat"] * sampled]]
    for label, row in summary.head(most).iterrows():
        spread = spread_of(row)
        # With a very long tail, the mean and sd are far coarser than the quantiles.
        coarse = max(spread, row["sd"] / 10) if math.isfinite(row["sd"]) else spread
        written = [number(row[x], coarse if x in ("mean", "sd") else spread) for x in ESTIMATES]
        if sampled:
            written += [f"{min(row['ess_bulk'], row['ess_tail']):.0f}", f"{row['r_hat']:.3f}"]
        cells.append([str(label), *written])
    if len(summary) > most:
        cells.append([f"({len(summary) - most:,} more)", *[""] * (len(cells[0]) - 1)])
    return cells


def packed(title: str, items: Sequence[str], separator: str) -> list[str]:
    """A list on as few lines as it takes, with no item split. Nothing for no items."""
    lines = [title]
    for i, item in enumerate(items, 1):
        text = item + separator * (i < len(items))
        if len(lines[-1]) + len(text) >= _WIDTH and lines[-1] != title:
            lines.append(" ")
        lines[-1] += f" {text}"
    return lines if items else []


def inert(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return re.sub("[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def text_table(cells: Sequence[Sequence[str]]) -> str:
    """Align cells: the first column to the left, the others to the right."""
    cells = [[inert(cell) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
        ).rstrip()
        for row in cells
    )


def html_table(cells: Sequence[Sequence[str]]) -> str:
    """The same cells as an HTML table, escaped."""

    def line(row: Sequence[str], tag: str) -> str:
        rest = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row[1:])
        return f"<tr><th>{html.escape(row[0])}</th>{rest}</tr>"

    body = "".join(line(row, "td") for row in cells[1:])
    return f"<table><thead>{line(cells[0], 'th')}</thead><tbody>{body}</tbody></table>"


type Block = str | Sequence[Sequence[str]]


def as_text(blocks: Sequence[Block]) -> str:
    """For a terminal."""
    return "\n".join(inert(b) if isinstance(b, str) else text_table(b) for b in blocks)


class Printable:
    """Prints as its ``blocks()``: lines of text and tables of cells."""

    def blocks(self) -> list[Block]:
        """What to show, top to bottom."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(b)}</p>" if isinstance(b, str) else html_table(b)
            for b in self.blocks()
        )
