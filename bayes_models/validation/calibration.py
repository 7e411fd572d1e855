"""Simulation-based calibration: is the truth uniformly ranked among the posterior draws?

Talts et al. (2018), Validating Bayesian inference algorithms with simulation-based calibration,
arXiv:1804.06788. Ranking the log likelihood too is from Modrak et al. (2025), Simulation-based
calibration checking for Bayesian computation, Bayesian Analysis 20.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayes_models.errors import BayesModelsError
from bayes_models.formatting import Block, Printable
from bayes_models.inputs.checks import LARGEST
from bayes_models.problem import Problem
from bayes_models.reference.density import pointwise
from bayes_models.reference.simulation import draw_prior, simulate
from bayes_models.sampling.run import Settings
from bayes_models.validation import bands
from bayes_models.validation.result import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Thinned draws in each fit, so that a rank is one of 0..99.
DRAWS = 99
FALSE_ALARM = 0.01
ENOUGH_SIMULATIONS = 50
MOST_FAILED = 0.05
LOG_LIKELIHOOD = "log_likelihood"
#: Of a vector or matrix, this many elements are ranked, spread from its first to its last.
_ELEMENTS_RANKED = 3


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Printable):
    """The outcome of `bm.calibrate`. It is true only if the verdict is ``"pass"``.

    Attributes
    ----------
    verdict, reasons
        As for a validation.
    table
        For each quantity, its mean rank from 0 to 1, the p-value of uniformity, and ``ok``.
    ranks
        One row for each simulation that was fitted.
    failures
        Why each of the others was not, by simulation.
    """

    verdict: Verdict
    reasons: list[str]
    table: pd.DataFrame
    ranks: pd.DataFrame
    failures: dict[int, str]
    seed: int

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def plot(self) -> "Figure":
        """Each quantity's ECDF of ranks, less the uniform one, within the simultaneous band."""
        from bayes_models.validation.plots import plot_calibration

        count = len(self.ranks)
        band = bands.simultaneous_band(count, DRAWS + 1, FALSE_ALARM / max(len(self.table), 1))
        curves = {
            name: bands.counts_below(each.to_numpy(), DRAWS + 1)
            for name, each in self.ranks.items()
        }
        return plot_calibration(self.verdict, curves, band)

    def blocks(self) -> list[Block]:
        """The verdict, the table and the reasons."""
        head = (
            f"Calibration: {self.verdict} ({len(self.ranks):,} simulations fitted, "
            f"{len(self.failures):,} failed; seed {self.seed})"
        )
        cells = [["", "mean rank", "p-value", ""]] + [
            [str(name), f"{row.mean_rank:.3f}", f"{row.p_value:.2g}", "ok" if row.ok else "off"]
            for name, row in self.table.iterrows()
        ]
        return [head, cells, *(f"- {reason}" for reason in self.reasons)]


def rank_once(problem: Problem, seed: np.random.SeedSequence) -> dict[str, int] | str:
    """Draw a truth and data from it, fit, and rank the truth; or say why that failed."""
    from bayes_models.sampling.sampler import sample

    rng = np.random.default_rng(seed)
    try:
        with np.errstate(all="ignore"):
            truth = draw_prior(problem, 1, rng)
            made = {
                name: each[0] for name, each in simulate(problem, truth, rng, problem.rows).items()
            }
    except BayesModelsError:
        raise
    except ValueError as error:
        return f"The priors gave parameters from which no data can be simulated ({error})."
    if not all(np.abs(each).max() < LARGEST for each in made.values()):
        return "The priors gave parameters whose data overflow."
    problem = problem.with_rows(
        replace(problem.rows, values={**problem.rows.values, **made}, constants={})
    )

    # Long enough for the thinned draws to be nearly independent.
    for draws in (250, 1000, 4000):
        try:
            run = sample(problem, Settings(draws, chains=2), seed, probes=False)
        except BayesModelsError as error:
            return str(error)
        if run.diagnostics.min_ess >= 1.2 * DRAWS:
            break
    if not run.diagnostics.trustworthy or run.diagnostics.min_ess < DRAWS:
        return run.diagnostics.problems[0]
    kept = np.linspace(0, 2 * draws - 1, DRAWS).astype(int)
    values = {
        name: np.concatenate([truth[name], each.reshape(-1, *each.shape[2:])[kept]])
        for name, each in run.draws.items()
    }
    # A model that ignores its data ranks every parameter uniformly, but not the likelihood.
    with np.errstate(all="ignore"):
        quantities = {LOG_LIKELIHOOD: pointwise(problem, values).sum(axis=1)}
    for name, parameter in problem.parameters.items():
        if parameter.role != "derived":
            columns = values[name].reshape(DRAWS + 1, -1).T
            ranked = np.linspace(0, parameter.size - 1, _ELEMENTS_RANKED).astype(int)
            quantities |= {parameter.labels()[i]: columns[i] for i in ranked}
    # Ties, which whole numbers have, are broken at random.
    return {
        name: int((x[1:] < x[0]).sum() + rng.integers((x[1:] == x[0]).sum() + 1))
        for name, x in quantities.items()
    }


def judge(outcomes: Sequence[dict[str, int] | str], seed: int) -> Calibration:
    """Test each quantity's ranks, corrected for the number of quantities."""
    failures = {i: outcome for i, outcome in enumerate(outcomes) if isinstance(outcome, str)}
    fitted = {i: outcome for i, outcome in enumerate(outcomes) if not isinstance(outcome, str)}
    ranks = pd.DataFrame.from_dict(fitted, orient="index")
    table = pd.DataFrame({"mean_rank": ranks.mean() / DRAWS})
    table["p_value"] = [bands.p_value(each.to_numpy(), DRAWS + 1) for _, each in ranks.items()]
    table["ok"] = table["p_value"] > FALSE_ALARM / max(len(table), 1)
    faults = [
        f"{name}: {_symptom(str(name), ranks[name] / DRAWS)} (p = {row.p_value:.1g})."
        for name, row in table[~table["ok"]].iterrows()
    ]
    doubts = []
    if len(failures) > MOST_FAILED * len(outcomes):
        doubts.append(
            f"{len(failures):,} of {len(outcomes):,} fits failed, which can bias the ranks. Try "
            f"narrower priors. The first: {next(iter(failures.values()))}"
        )
    if len(ranks) < ENOUGH_SIMULATIONS:
        doubts.append(f"Fewer than {ENOUGH_SIMULATIONS} simulations cannot show much. Run more.")
    biased = len(failures) > MOST_FAILED * len(outcomes)
    verdict: Verdict = "fail" if faults and not biased else "inconclusive" if doubts else "pass"
    return Calibration(verdict, faults + doubts, table, ranks, failures, seed)


def _symptom(name: str, ranks: pd.Series) -> str:
    # The ranks' mean and mean distance from the middle, each standardised as for uniform ones.
    lean, spread = (ranks.mean() - 0.5) / 0.289, ((ranks - 0.5).abs().mean() - 0.2525) / 0.144
    if name == LOG_LIKELIHOOD:
        return f"the draws fit the data {'worse' if lean > 0 else 'better'} than the truth does"
    if abs(lean) > abs(spread):
        return f"the posterior tends to lie too {'low' if lean > 0 else 'high'}"
    return f"the posterior tends to be too {'narrow' if spread > 0 else 'wide'}"
