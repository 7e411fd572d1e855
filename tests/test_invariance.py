"""Changes that must not matter, for every entry of the registry.

Each entry's example becomes a table and a call that names its columns. A change that leaves the
numbers as they are must give the same draws from the same seed. One that reorders or rescales them
must give the same exact answer, and the same sampled one within Monte Carlo error.
"""

import json
import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import bayes_models as bm
from bayes_models.cli import main
from bayes_models.outcomes import outcome_of
from tests.helpers_draws import with_draws

FIVE = ["mean", "sd", "lower", "median", "upper"]
#: What the library itself calls its inputs, parameters, dimensions and arguments.
NAMES = ["n", "sigma", "N", "group", "y", "exposure", "eta", "by", "chain", "censored", "row"]
NAMES += ["theta", "time", "Intercept", "changepoint", "mean", "category", "draw", "rate"]
NAMES += ["event", "se", "weights", "frequency", "cluster"]
#: The known inputs that are in the outcome's unit, and whether each moves with its origin.
IN_OUTCOME_UNITS = {"mu": True, "sigma": False, "se": False}
#: What a predictor and an exposure are multiplied by.
STRETCH, DAYS = 100, 365.0
SHORT = {"seed": 1, "chains": 2, "draws": 100}

MODELS = list(bm.models())
REGRESSIONS = [name for name in MODELS if bm.describe(name).family]


@dataclass(frozen=True)
class Case:
    """A call in which every string names a column of ``table``, or is the formula."""

    model: str
    table: pd.DataFrame
    call: dict
    priors: dict | None
    #: What is passed as ``data=``: by default the table itself.
    convert: object = staticmethod(lambda table: table)

    @property
    def spec(self):
        return bm.describe(self.model)

    @property
    def labels(self):
        return [name for name in self.table if self.table[name].dtype.kind == "O"]

    @property
    def arguments(self):
        return {"data": self.convert(self.table), "priors": self.priors, **self.call}

    def renamed(self, names):
        def rename(text):
            return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)

        call = {key: rename(x) if isinstance(x, str) else x for key, x in self.call.items()}
        return replace(self, table=self.table.rename(columns=names), call=call)

    def changed(self, **columns):
        return replace(self, table=self.table.assign(**columns))

    def fit(self, **settings):
        try:
            return bm.fit(self.model, **self.arguments, **(settings or SHORT))
        except bm.ConvergenceError as error:
            if settings:
                raise
            return error.fit  # Draws that are compared one by one need not have mixed.

    def exact(self):
        return bm.exact(self.model, **self.arguments)

    def predict(self, fit, rows=slice(None), **options):
        if not outcome_of(self.spec).independent_rows:
            return fit.predict(kind="mean", n=100, **options)
        # New rows have one trial unless they say otherwise.
        trials = self.spec.inputs[self.spec.outcome].at_most
        options |= {trials: self.call[trials]} if isinstance(self.call.get(trials), int) else {}
        return fit.predict(self.convert(self.table.iloc[rows]), kind="mean", **options)


@cache
def case_of(model):
    """The example repeated, under default priors, with two arms to compare if it has no groups."""
    spec = bm.describe(model)
    inputs = spec.example["inputs"]
    if spec.family:
        table, call = pd.DataFrame(spec.example["data"]), dict(inputs)
    else:
        lists = {k: x for k, x in inputs.items() if isinstance(x, list) or k == spec.outcome}
        table = pd.DataFrame({f"{k}_column": np.atleast_1d(x) for k, x in lists.items()})
        call = {**inputs, **{name: f"{name}_column" for name in lists}}
    table = pd.concat([table] * (1 + max(4 // len(table), 1)), ignore_index=True)
    if spec.family or not any(each.kind == "label" for each in spec.inputs.values()):
        table["arm"] = np.where(np.arange(len(table)) % 3 == 1, "b", "a")
        call |= {"formula": f"{call['formula']} + arm"} if spec.family else {"by": "arm"}
    return Case(model, table, call, None)


@cache
def exact_case_of(model):
    """A regression has an exact posterior with few parameters, or under its example's priors."""
    case, example = case_of(model), bm.describe(model).example
    if not case.spec.family:
        return case
    conjugate = example["priors"] if "joint" in example["priors"] else None
    formula = example["inputs"]["formula"]
    if case.spec.family.cutpoints:
        return None
    if (case.spec.parameters or case.spec.family.link == "softmax") and not conjugate:
        formula = re.sub(r"~.*", "~ 1", formula)
    case = replace(case, call={**case.call, "formula": formula}, priors=conjugate)
    return case if conjugate or len(case.spec.parameters) < 2 else None


def answers(case, fit):
    """All that is worked out from a fit, as numbers without their labels."""
    tables = {"summary": fit.summary(), "predict": case.predict(fit)}
    tables["outcomes"] = fit.predict(kind="outcome")
    if case.spec.family:
        tables["effects"] = fit.average_effects()
    else:
        first, second = sorted(set(case.table[case.labels[0]]))[:2]
        parameter = next(iter(case.spec.parameters)) if "by" in case.call else None
        tables["contrast"] = fit.contrast(first, second, parameter)
    return {name: table[FIVE].to_numpy(float) for name, table in tables.items()}


@cache
def plain_answers(model):
    return answers(case_of(model), case_of(model).fit())


@cache
def plain_exact(model):
    return exact_case_of(model).exact().summary()


def assert_same(found, right):
    for name in right:
        assert found[name] == approx(right[name], rel=1e-7, nan_ok=True), name


def assert_nothing_changes(case):
    assert_same(answers(case, case.fit()), plain_answers(case.model))


def renamings(case, count):
    """Every column takes one of `NAMES`, each time the next."""
    for shift in range(0, len(NAMES), -(-len(NAMES) // count)):
        yield case.renamed(dict(zip(case.table, np.roll(NAMES, -shift).tolist(), strict=False)))


def with_unused_columns(case):
    """Of every name but that of an input given as a number, which would rightly be asked about."""
    constants = [key for key, x in case.call.items() if not isinstance(x, str)]
    names = [n for n in NAMES if n not in case.table and n.lower() not in constants]
    return case.changed(**dict.fromkeys(names, 7.0), note=None)


def with_awkward_labels(case):
    """In the same order as before."""
    return case.changed(**{name: "É $<" + case.table[name] + ">/ 1" for name in case.labels})


def in_other_dtypes(case):
    """The smallest that hold the same numbers."""
    numbers = case.table.select_dtypes("integer").apply(pd.to_numeric, downcast="unsigned")
    labels = {name: case.table[name].astype("category") for name in case.labels}
    return case.changed(**numbers, **labels)


def as_file(folder, suffix):
    def write(table):
        path = folder / f"{len(list(folder.iterdir()))}{suffix}"
        (table.to_csv if suffix == ".csv" else table.to_parquet)(path, index=False)
        return path

    return write


LIBRARIES = {
    "polars": pl.from_pandas,
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
    "arrow-backed": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "nullable": lambda table: table.convert_dtypes(),
    "objects": lambda table: table.astype(object),
    "another index": lambda table: table.set_axis(["same"] * len(table)),
    "mapping": lambda table: table.to_dict("list"),
}


def some(items, model, count):
    """A few for each model, so that between them the models cover all."""
    start = count * MODELS.index(model)
    return [list(items)[(start + i) % len(items)] for i in range(count)]


@pytest.mark.parametrize("model", MODELS)
def test_names_of_columns(model):
    for case in renamings(case_of(model), 7 if model in REGRESSIONS else 3):
        assert_nothing_changes(case)


@pytest.mark.parametrize("model", MODELS)
def test_unused_columns_and_the_spelling_of_labels(model):
    assert_nothing_changes(with_awkward_labels(with_unused_columns(case_of(model))))


@pytest.mark.parametrize("model", MODELS)
def test_unused_columns_beside_inputs_that_were_left_out(model):
    case = case_of(model)
    optional = [name for name, each in case.spec.inputs.items() if each.default is not None]
    call = {key: x for key, x in case.call.items() if key not in optional}
    if trials := case.spec.inputs[case.spec.outcome].at_most:
        y = call["formula"].split()[0] if case.spec.family else call[case.spec.outcome]
        case = case.changed(**{y: np.arange(len(case.table)) % 2})
    if optional or trials:
        plain = replace(case, call=call)
        cluttered = with_unused_columns(plain)
        assert_same(answers(cluttered, cluttered.fit()), answers(plain, plain.fit()))


@pytest.mark.parametrize("model", MODELS)
def test_types_of_column_and_of_table(model, tmp_path):
    case = case_of(model)
    assert_nothing_changes(replace(in_other_dtypes(case), convert=as_file(tmp_path, ".parquet")))
    for library in some(LIBRARIES, model, 2):
        assert_nothing_changes(replace(case, convert=LIBRARIES[library]))


@pytest.mark.parametrize("model", MODELS)
def test_the_command_line_and_a_saved_fit(model, tmp_path, capsys):
    (case,) = some(list(renamings(with_awkward_labels(case_of(model)), len(NAMES))), model, 1)
    options = [f"--{key}={value}" for key, value in {**case.call, **SHORT}.items()]
    path, saved = as_file(tmp_path, ".csv")(case.table), tmp_path / "fit.nc"
    assert main(["fit", model, str(path), *options, f"--save={saved}", "--json"]) in (0, 1)
    printed = pd.DataFrame(json.loads(capsys.readouterr().out)["summary"]).T
    assert list(printed["median"]) == approx(plain_answers(model)["summary"][:, 3])
    assert_same(answers(case, bm.load(saved)), plain_answers(model))


def of_rows(case, draws, rows):
    """Where the outcome is a category, a row has a column of draws for each."""
    return draws.reshape(len(draws), len(case.table), -1)[:, rows].reshape(len(draws), -1)


@pytest.mark.parametrize("model", MODELS)
def test_predicting_some_of_the_rows(model):
    case = case_of(model)
    fit, rows = case.fit(), np.random.default_rng(1).permutation(len(case.table))[:3]
    whole = case.predict(fit, draws=True)
    if outcome_of(case.spec).independent_rows:
        for some_rows in (rows, rows[:1]):
            found = case.predict(fit, some_rows, draws=True)
            assert found == approx(of_rows(case, whole, some_rows), rel=1e-9)
    if outcome_of(case.spec).independent_rows and not case.spec.ordered:
        assert fit.predict(kind="mean", draws=True) == approx(whole, rel=1e-9)


def shuffled(case):
    order = np.random.default_rng(2).permutation(len(case.table))
    return case if case.spec.ordered else replace(case, table=case.table.iloc[order])


@pytest.mark.parametrize("model", [name for name in MODELS if exact_case_of(name)])
def test_batches_in_another_order_under_other_names(model):
    (case,) = some(list(renamings(shuffled(exact_case_of(model)), len(NAMES))), model, 1)
    case, cut = with_unused_columns(case), 3 * len(case.table) // 4
    (library,) = some(LIBRARIES.values(), model, 1)
    first = replace(case, table=case.table[:cut]).exact()
    found = first.update(data=library(case.table[cut:])).summary().to_numpy()
    assert found == approx(plain_exact(model).to_numpy(), rel=1e-4, nan_ok=True)


def in_other_units(case):
    """Every number that has a unit in another one, and what that does to the expected outcome."""
    spec, outcome = case.spec, outcome_of(case.spec)
    unit = 1.0 if outcome.discrete or spec.inputs[outcome.name].kind == "proportion" else 1e-3
    origin = 40.0 if spec.inputs[outcome.name].kind == "real" else 0.0
    moves = {name: (origin * shifts, unit) for name, shifts in IN_OUTCOME_UNITS.items()}
    if spec.inputs[outcome.name].kind != "label":
        moves[outcome.name] = (origin, unit)
    if exposure := spec.inputs[outcome.name].zero_without:
        moves[exposure] = (0.0, DAYS)
    table, call = case.table.copy(), dict(case.call)
    named = dict(call)
    if spec.family:
        named[outcome.name], predictor = re.findall(r"\w+", call["formula"])[:2]
        table[predictor] = 2000 + STRETCH * table[predictor]
    for name in moves.keys() & named.keys():
        holder, key = (table, named[name]) if isinstance(named[name], str) else (call, name)
        holder[key] = moves[name][0] + moves[name][1] * holder[key]
    return replace(case, table=table, call=call), origin, unit


@pytest.mark.parametrize("model", MODELS)
def test_units_row_order_and_the_order_of_levels(model):
    case = case_of(model)
    other, origin, unit = in_other_units(case)
    if "arm" in case.table:
        other = other.changed(arm=other.table["arm"].map({"a": "z", "b": "y"}))
    fits = case.fit(seed=1), shuffled(other).fit(seed=2)
    before = case.predict(fits[0], draws=True)
    after = (other.predict(fits[1], draws=True) - origin) / unit
    error = np.sqrt(sum(1 / fit.diagnostics.min_ess for fit in fits))
    known = np.ptp(before, axis=0) == 0
    assert after[0, known] == approx(before[0, known])
    for level in (0.1, 0.5, 0.9):
        below = (after <= np.quantile(before, level, axis=0)).mean(axis=0)[~known]
        assert below == approx(level, abs=4.5 * error * np.sqrt(level * (1 - level)))
    if case.spec.family:
        slope, moved = (fit.average_effects().iloc[0] for fit in fits)
        spread = slope["upper"] - slope["lower"]
        # An effect is per unit of the predictor, and per unit of any exposure.
        back = moved["median"] * STRETCH / unit * (DAYS if "exposure" in case.call else 1)
        assert back == approx(slope["median"], abs=1.5 * error * spread)
    elif "by" in case.call and not case.spec.ordered:
        best, moved = (each.exact().best()["prob_best"] for each in (case, shuffled(other)))
        assert list(moved[["z", "y"]]) == approx(list(best[["a", "b"]]), abs=1e-4)


@pytest.mark.parametrize("model", REGRESSIONS)
def test_group_effects(model):
    """On arbitrary draws, since only what follows the sampling is at stake."""

    def found(case):
        fit = with_draws(model, **case.arguments)
        tables = {"predict": case.predict(fit), "effects": fit.average_effects()}
        assert "new_group" not in tables["predict"]
        fifth = of_rows(case, fit.predict(draws=True), [4])
        assert case.predict(fit, [4], draws=True) == approx(fifth)
        return {name: table.to_numpy() for name, table in tables.items()}

    case = case_of(model)
    slope = re.findall(r"\w+", case.call["formula"])[1]
    case = replace(
        case, call={**case.call, "formula": f"{case.call['formula']} + ({slope} | site)"}
    )
    case = case.changed(site=[f"s{i % 4}" for i in range(len(case.table))])
    right, (library,) = found(case), some(LIBRARIES.values(), model, 1)
    changes = some(list(renamings(case, len(NAMES))), model, 2)
    for changed in [*changes, replace(with_awkward_labels(case), convert=library)]:
        assert_same(found(changed), right)
