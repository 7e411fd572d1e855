"""Whether the model fits: the data against data sets simulated from the fit.

These are posterior predictive checks (Gelman et al., Bayesian Data Analysis, third edition, section
6.3). Most err towards finding nothing, since the model was fitted to the same data.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_models.analysis.comparisons import MOST_PREDICTORS, varying_predictors
from bayes_models.analysis.telling_values import MOST_LEVELS
from bayes_models.formatting import rounded
from bayes_models.formula.design import design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import BY, CLUSTER, Array
from bayes_models.plots.columns import bins, totals_by
from bayes_models.plots.residuals import fitted_values, quantile_residuals
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import is_yes_or_no, outcome_name
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: The data are unlike the simulations if fewer than this share of them are as extreme, on one side.
_RARE = 0.005
_BINS, _FEWEST_PAIRS = 6, 20
#: A serial correlation below this leaves the intervals much as they are.
_LEAST_CORRELATION = 0.1
#: A level's mean is a misfit only beyond this many of its own standard errors.
_LEAST_ERRORS = 1.5
#: Rows times data sets, for the levels' means.
_CELLS_FOR_MEANS = 2_000_000
_WORDS = {"mean": "average", "sd": "spread (sd)", "min": "lowest value", "max": "highest value"}


@dataclass(frozen=True)
class _Check:
    """One statistic of the data, and of each simulated data set."""

    name: str
    observed: float
    simulated: Array
    #: What to say if it is a misfit. It may have a place for the {numbers}.
    sentence: str
    #: Whether a low value is one too, and whether the gap is large enough to matter.
    two_sided: bool = True
    matters: bool = True
    is_share: bool = False

    @property
    def ends(self) -> Array:
        return np.quantile(self.simulated, [0.025, 0.975])

    @property
    def is_misfit(self) -> bool:
        tied = np.isclose(self.simulated, self.observed, rtol=1e-13, atol=0)
        above, below = (
            np.mean(tied | f(self.simulated, self.observed)) for f in (np.greater, np.less)
        )
        return self.matters and bool(above < _RARE or (self.two_sided and below < _RARE))

    @property
    def words(self) -> str:
        unit, sign = (100, "%") if self.is_share else (1, "")
        spread = unit * (np.ptp(self.ends) / 4 or abs(self.observed - self.ends[0]))
        value, low, high = (
            rounded(unit * x, spread).removesuffix(".0") + sign for x in (self.observed, *self.ends)
        )
        start, found, end = self.sentence.rpartition("{numbers}")
        numbers = f"{value}; the model expects {low if low == high else f'{low} to {high}'}"
        return start + numbers * bool(found) + end


def checks(fit: SampledPosterior) -> pd.DataFrame:
    """See `Fit.checks`."""
    sample = Sample.of(fit, 10_000, 400)
    found = list(_of_outcome(sample))
    if fit.problem.design is not None:
        residuals = _residuals(sample)
        found += [*_level_means(sample), *_patterns(sample, residuals), *_serial(sample, residuals)]
    table = pd.DataFrame(
        [(each.observed, *each.ends, each.is_misfit) for each in found],
        pd.Index([each.name for each in found]),
        ["observed", "lower", "upper", "misfit"],
    )
    misfits = [each.words for each in found if each.is_misfit]
    table = noted(table, [*misfits, *[f"Checked on {sample.note}."] * bool(sample.note)])
    table.attrs["misfits"] = misfits
    return table


def _of_outcome(sample: Sample) -> Iterator[_Check]:
    """The outcome's own test quantities."""
    problem, outcome = sample.whole.problem, sample.outcome
    observed = outcome.statistics(sample.rows, outcome.observed(sample.rows))
    for label, simulated in outcome.statistics(sample.rows, sample.simulated).items():
        (seen,), words = observed[label], _WORDS.get(label, label)
        is_fixed = np.allclose(simulated, seen, rtol=1e-13, atol=0)
        # A rounded measurement is zero now and then, as it is any other value.
        by_rounding = label == "share of zeros" and not (simulated.any() or outcome.discrete)
        if is_fixed or (by_rounding and seen < 0.1) or (is_yes_or_no(problem) and label != "mean"):
            continue
        sentence = f"For {outcome_name(problem)}, the {words} is {{numbers}}."
        yield _Check(words, seen, simulated, sentence, is_share=label.startswith(("share", "surv")))


def _level_means(sample: Sample) -> Iterator[_Check]:
    """The mean of each level that is compared, against what the model makes of it.

    The model was fitted to these very rows, so it should be nearer to their mean than to that of
    a new data set: the variance of the gap is less by that of the fitted mean (Pierce 1982, Ann.
    Statist. 10).
    """
    problem, outcome = sample.whole.problem, sample.outcome
    if outcome.categories(sample.rows) or outcome.censored(sample.rows).any():
        return
    # A few hundred data sets place so small a tail poorly, so few rows get more of them.
    if (draws := _CELLS_FOR_MEANS // sample.rows.count) >= 2 * sample.most_draws:
        sample = replace(sample, most_draws=draws)
    name = outcome_name(problem) + outcome.per_unit(sample.rows, problem.captioned)
    for column, levels in list(varying_predictors(problem).items())[:MOST_PREDICTORS]:
        for level in levels if levels and len(levels) <= MOST_LEVELS else ():
            rows = np.flatnonzero(sample.frame[column] == level)
            if (size := sample.size[rows].sum()) == 0 or len(rows) < 2:
                continue
            expected = sample.expected[:, rows, 0].sum(axis=1) / size
            gaps = sample.simulated[outcome.name][:, rows].sum(axis=1) / size - expected
            if not (np.isfinite(gaps).all() and gaps.any()):
                continue
            left = np.sqrt(max(1 - expected.var() / gaps.var(), 0.1))
            seen, centre = sample.y[rows].sum() / size, np.median(expected)
            error = np.linalg.norm(sample.y[rows] - sample.fitted[rows, 0]) / size
            where = f"{problem.captioned(column)} is {label_text(level)}"
            yield _Check(
                f"average where {where}",
                seen,
                centre + left * gaps,
                f"Where {where}, the average of {name} is {{numbers}}.",
                matters=bool(abs(seen - centre) > _LEAST_ERRORS * error),
            )


def _residuals(sample: Sample) -> list[Array]:
    """As (data set, row), the data first; for categories, one such array for each."""
    if not sample.outcome.categories(sample.rows):
        return [quantile_residuals(sample)]
    data_sets = np.vstack([sample.y, sample.simulated[sample.outcome.name]])
    return [
        (((data_sets == j) - sample.fitted[:, j]) / np.sqrt(p * (1 - p))).astype(np.float32)
        for j, p in enumerate(np.clip(sample.fitted, 0.02, 0.98).T)
    ]


def _patterns(sample: Sample, residuals: list[Array]) -> Iterator[_Check]:
    """Trends in the residuals, uneven scatter, and outliers."""
    problem, outcome = sample.whole.problem, sample.outcome
    name, predictors, trends = outcome_name(problem), varying_predictors(problem), []
    if not predictors:
        return
    # Clustered rows stray together, which simulated ones do not, and the intervals allow for it.
    for column in () if CLUSTER in sample.rows.survey else list(predictors)[:MOST_PREDICTORS]:
        values, words = sample.frame[column], problem.captioned(column)
        index = pd.factorize(values)[0] if predictors[column] else bins(values.to_numpy(), _BINS)
        sentence = f"The predictions are too high at some values of {words} and too low at others."
        trends.append(_between_bins(f"trend along {words}", residuals, index, sentence))
    yield from trends
    fitted = bins(fitted_values(sample).to_numpy(), _BINS)
    if len(trends) > 1 and not any(each.is_misfit for each in trends):
        sentence = (
            "The predictions are too high for some combinations of the predictors and too low for "
            "others. An interaction may be missing."
        )
        yield _between_bins("trend along the predictions", residuals, fitted, sentence)
    if not outcome.discrete:
        sentence = (
            f"The scatter of {name} around the predictions is wider in some parts of the data, and "
            "narrower in others, than the model allows."
        )
        yield _between_bins("unevenness of the scatter", [np.abs(residuals[0])], fitted, sentence)
    if not (outcome.categories(sample.rows) or is_yes_or_no(problem)):
        values = np.vstack([sample.y, sample.simulated[outcome.name]])
        gaps = np.abs(values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
        sentence = f"At least one value of {name} is further out than the model can explain."
        furthest = gaps.max(axis=1)
        yield _Check("furthest row, in sds", furthest[0], furthest[1:], sentence, two_sided=False)


def _between_bins(name: str, residuals: list[Array], index: Array, sentence: str) -> _Check:
    """The residuals' sum of squares between bins."""
    counts, squares = np.maximum(np.bincount(index), 1), np.zeros(len(residuals[0]))
    for each in residuals:
        sums = totals_by(index, each - each.mean(axis=1, keepdims=True))
        squares += (sums**2 / counts).sum(axis=1)
    return _Check(name, squares[0], squares[1:], sentence, False, matters=bool(index.max() > 0))


def _serial(sample: Sample, residuals: list[Array]) -> Iterator[_Check]:
    """The correlation of each residual with the next, in the order of a time or of the rows."""
    if CLUSTER in sample.rows.survey or len(residuals) > 1:
        return
    problem, found = sample.whole.problem, []
    for order, earlier, later in _neighbours(sample):
        if len(earlier) >= _FEWEST_PAIRS:
            centred = residuals[0] - residuals[0].mean(axis=1, keepdims=True)
            r = (centred[:, earlier] * centred[:, later]).mean(axis=1) / centred.var(axis=1)
            sentence = (
                f"In the order of {problem.captioned(order) or 'the rows'}, the serial correlation "
                "of the residuals is {numbers}. The rows are then not independent, so the "
                "intervals may be too narrow."
            )
            matters = bool(r[0] - np.median(r[1:]) > _LEAST_CORRELATION)
            found.append(_Check("serial correlation", r[0], r[1:], sentence, False, matters))
    if found:
        yield max(found, key=lambda each: (each.is_misfit, round(each.observed, 2)))


def _neighbours(sample: Sample) -> Iterator[tuple[str, Array, Array]]:
    """Pairs of the sample's rows that are next to each other, in each order that could be time."""
    problem, design = sample.whole.problem, design_of(sample.whole.problem.rows)
    rows, y = problem.rows, problem.rows[problem.spec.outcome]
    series = design.frame[design.formula.grouping[:1]].reset_index(drop=True)
    series = (
        series.assign(**{"(by)": rows[BY] if rows.groups else 0})
        .groupby([*series, "(by)"])
        .ngroup()
        .to_numpy()
    )
    orders = {}
    for name, levels in varying_predictors(problem).items():
        x = np.zeros(0) if levels else design.frame[name].to_numpy(np.float64)
        steps = np.diff(np.unique(x))
        # A time is evenly spaced, and has one row at each of its values in each group.
        is_even = len(steps) and (name in design.dates or np.mean(steps < 1.2 * steps.min()) > 0.8)
        if is_even and not pd.DataFrame({"x": x, "series": series}).duplicated().any():
            orders[name] = np.lexsort((x, series))
    # Rows that were sorted by the outcome, or tabulated, have neighbours that are alike anyway.
    steps = np.sign(np.diff(y))
    is_sorted = min(np.sum(steps > 0), np.sum(steps < 0)) < 0.2 * np.abs(steps).sum()
    if not (rows.frequency > 1).any() and not is_sorted and np.mean(steps != 0) > 0.01:
        orders[""] = np.lexsort((np.arange(rows.count), series))
    position = np.full(rows.count, -1)
    position[sample.places] = np.arange(len(sample.places))
    for name, order in orders.items():
        earlier, later = position[order[:-1]], position[order[1:]]
        both = (earlier >= 0) & (later >= 0) & (np.diff(series[order]) == 0)
        yield name, earlier[both], later[both]
