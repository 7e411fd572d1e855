"""The report's few sentences, and its table of comparisons as text. Nothing is computed here."""

import math
import re
from dataclasses import dataclass

import pandas as pd

from bayes_models.analysis.comparisons import CHANCES, MOST_PREDICTORS, varying_predictors
from bayes_models.formatting import precision_of, rounded_in
from bayes_models.inputs.rows import BY, CLUSTER, SAMPLING_WEIGHTS, STRATA
from bayes_models.outcomes import outcome_of
from bayes_models.plots.wording import has_known_errors, listed, outcome_name
from bayes_models.problem import Problem
from bayes_models.results.description import amount, group_counts

_UNDETERMINED = "not determined"


def what_was_modelled(problem: Problem) -> list[tuple[str, str]]:
    """A regression's outcome, predictors and data, each after its heading."""
    rows, outcome, caption = problem.rows, outcome_of(problem.spec), problem.captioned
    if problem.design is None:
        return []
    predictors = [*map(caption, varying_predictors(problem))]
    predictors[MOST_PREDICTORS:] = [f"{len(predictors) - MOST_PREDICTORS:,} more"] * (
        len(predictors) > MOST_PREDICTORS
    )
    censored, counts = outcome.censored(rows), rows.frequency
    data = [f"{rows.count:,} row{'s' * (rows.count > 1)}"]
    data += [f"{amount(counts.sum())} observations in all"] * bool((counts > 1).any())
    if censored.any():
        data.append(f"{amount(counts[~censored].sum())} with the event")
        data.append(f"{amount(counts[censored].sum())} without it when last seen")
    data += ["each with a known standard error"] * has_known_errors(problem)
    words = {SAMPLING_WEIGHTS: "weighted by", CLUSTER: "clustered by", STRATA: "stratified by"}
    found = {
        "Outcome": outcome_name(problem) + outcome.per_unit(rows, caption),
        "Predictors": listed(predictors),
        "Groups": listed([f"{caption(n)} ({x:,})" for n, x in group_counts(problem).items()]),
        "Fitted apart": f"each {caption(rows.columns.get(BY, 'group'))}" * bool(rows.groups),
        "Data": ", ".join(data),
        "Design": listed([f"{words[n]} {caption(rows.columns.get(n, n))}" for n in rows.survey]),
    }
    return [(heading, text) for heading, text in found.items() if text]


@dataclass(frozen=True)
class Line:
    """One value of a predictor. An estimate is its median and its interval."""

    #: Empty but on a predictor's first line.
    predictor: str
    value: str
    estimates: list[tuple[str, str]]
    prob: str
    #: Whether the interval of the difference leaves out zero.
    is_clear: bool


@dataclass(frozen=True)
class Section:
    """The comparisons of one quantity."""

    title: str
    headings: list[str]
    lines: list[Line]
    sentences: list[str]


def sections(table: pd.DataFrame) -> list[Section]:
    """From `Fit.comparisons`."""
    found = []
    for title, own in table.groupby(level="quantity", sort=False):
        is_chance, shown = title in table.attrs[CHANCES], set(own.index.unique("estimate"))
        headings = {
            "adjusted": "Adjusted" if len(shown) > 1 else "Average",
            "difference": "Difference" + " (points)" * is_chance,
            "lift": "Relative change",
        }
        headings = {name: text for name, text in headings.items() if name in shown}
        lines, clear = [], dict[str, bool]()
        for (name, value), rows in own.groupby(level=["predictor", "value"], sort=False):
            each = dict(rows.droplevel([0, 1, 2]).iterrows())
            gap = each.get("difference")
            is_clear = gap is not None and bool(gap["lower"] > 0 or gap["upper"] < 0)
            estimates = [_estimate(each.get(kind), kind, is_chance) for kind in headings]
            prob = "" if gap is None else _probability(gap["prob_greater"])
            lines.append(Line("" if name in clear else name, value, estimates, prob, is_clear))
            clear[name] = clear.get(name, False) or is_clear
        sentences = _sentences(clear) if len(shown) > 1 else []
        found.append(Section(title[0].upper() + title[1:], [*headings.values()], lines, sentences))
    return found


def _sentences(clear: dict[str, bool]) -> list[str]:
    yes, no = ([name for name in clear if clear[name] == kind] for kind in (True, False))
    return [
        *[f"There is a clear difference by {listed(yes)}."] * bool(yes),
        *[f"The data leave open which way it goes by {listed(no, 'or')}."] * bool(no),
    ]


def _estimate(row: pd.Series | None, kind: str, is_chance: bool) -> tuple[str, str]:
    if row is None:
        return "", ""
    if math.isnan(row["median"]):
        return _UNDETERMINED, ""
    unit = "%" if kind == "lift" or (is_chance and kind == "adjusted") else ""
    row = row * (100 if is_chance or kind == "lift" else 1)
    median, lower, upper = (
        _for_readers(rounded_in(row, row[end], 2 * precision_of(row)), signed=kind != "adjusted")
        for end in ("median", "lower", "upper")
    )
    return median + unit, f"{lower} to {upper}"


def _for_readers(number: str, signed: bool) -> str:
    """With thousands marked, a true minus, and for a change a plus."""
    if float(number) > 0 and signed:
        number = f"+{number}"
    number = re.sub(r"^([+-]?)(\d{4,})", lambda found: f"{found[1]}{int(found[2]):,}", number)
    return re.sub("^-", "\N{MINUS SIGN}", number)


def _probability(chance: float) -> str:
    if math.isnan(chance):
        return ""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
