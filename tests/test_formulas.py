"""A formula is fitted as written, or refused with the cure. Nothing here samples."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayes_models as bm
from bayes_models.formula.building import restore_design
from bayes_models.problem.preparation import prepare
from bayes_models.storage.formulas_v1 import upgraded
from tests.helpers import run_python

FLAT = {"Intercept": "Flat()", "coefficients": "Flat()", "sigma2": "Power(-1)"}
FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 1500
    frame = pd.DataFrame({"x": rng.uniform(1, 8, n), "z": rng.uniform(1, 8, n)})
    frame = frame.assign(f=rng.choice(list("abc"), n), g=rng.integers(1, 9, n))
    frame = frame.assign(month=rng.integers(1, 13, n), yes=rng.random(n) < 0.5)
    return frame.assign(y=20 + frame["x"] + rng.normal(size=n))


def problem_of(formula, data, model="linear", priors=None, **inputs):
    return prepare(model, {"formula": formula, **inputs}, data=data, priors=priors)


def columns_of(formula, data):
    return problem_of(formula, data).design.main.fixed


def least_squares(formula, data, **options):
    return bm.exact("linear", formula=formula, data=data, priors=FLAT, **options)


@pytest.mark.parametrize(
    ("outcome", "right"),
    [
        ("y - z", lambda d: d.y - d.z),
        ("log(y) - log(z)", lambda d: np.log(d.y / d.z)),
        ("y - 100", lambda d: d.y - 100),
        ("y + 1", lambda d: d.y + 1),
        ("-y", lambda d: -d.y),
        ("y ** 2", lambda d: d.y**2),
        ("100 * y / z", lambda d: 100 * d.y / d.z),
        ("{y * z}", lambda d: d.y * d.z),
        ("f == 'b'", lambda d: d.f == "b"),
        ("scale(y)", lambda d: stats.zscore(d.y, ddof=1)),
    ],
)
def test_the_outcome_is_arithmetic(data, outcome, right):
    assert problem_of(f"{outcome} ~ x", data).rows["y"] == approx(np.array(right(data), float))


@pytest.mark.parametrize(
    ("term", "right"),
    [
        ("I((x > 3) + (z > 3))", lambda d: 1 * (d.x > 3) + 1 * (d.z > 3)),
        ("I((x > 3) - (z > 3))", lambda d: 1 * (d.x > 3) - 1 * (d.z > 3)),
        ("I(yes & (z > 3))", lambda d: d.yes & (d.z > 3)),
        ("log1p(x > 3)", lambda d: np.log(2) * (d.x > 3)),
        ("C(x > 3)", lambda d: d.x > 3),
        ("C(g > 3)", lambda d: d.g > 3),
        ("I(f == 'b')", lambda d: d.f == "b"),
        ("I(center(x) * center(x))", lambda d: (d.x - d.x.mean()) ** 2),
        ("sin(2 * np.pi * month / 12)", lambda d: np.sin(np.pi * d.month / 6)),
    ],
)
def test_a_term_is_its_arithmetic_in_fitted_and_in_new_rows(data, term, right):
    design, expected = problem_of(f"y ~ {term}", data).design, np.array(right(data), float)
    assert design.main.fixed.values[:, 1] == approx(expected, rel=1e-12)
    assert design.on(data.iloc[[7, 2]]).main.fixed.values[:, 1] == approx(expected[[7, 2]])


@pytest.mark.parametrize(
    ("formula", "cure"),
    [
        ("y^2 ~ x", "I(y ** 2)"),
        ("y + z ~ x", "I(y + z)"),
        ("y:z ~ x", "I(y * z)"),
        ("y ~ x + x**2", "I(x ** 2)"),
        ("y ~ x^2", "I(x ** 2)"),
        ("y ~ log(x)**2", "I(log(x) ** 2)"),
        ("y ~ (x + 1)**2", "I((x + 1) ** 2)"),
        ("y ~ I(x^2)", "I(x ** 2)"),
        ("y ~ x * x", "I(x * x)"),
        ("y ~ f + x - z", "I(x - z)"),
        ("y ~ -x", "I(-x)"),
        ("y ~ x / 10", "I(x / 10)"),
        ("y ~ 1 / x", "I(1 / x)"),
        ("y ~ 2:x", "I(2 * x)"),
        ("y ~ f + (x**2 | g)", "I(x ** 2)"),
        ("y ~ log(x, z)", "takes one column"),
        ("y ~ scale(x, z)", "only the first argument"),
        ("y ~ I(x > 1 & z > 2)", "in brackets"),
        ("y ~ I(f == 'B')", "Did you mean 'b'"),
        ("y ~ C(x > 100)", "constant"),
        ("cbind(y, z) ~ x", "n="),
        ("y | trials(g) ~ x", "n="),
        ("y ~ factor(g)", "C(x)"),
        ("y ~ (x | g) + (z | g)", "(x + z | g), or for uncorrelated effects (x | g) + (0 + z | g)"),
        ("y ~ (1 | f:g) + (1 | g:f)", "twice"),
        ("y ~ x - (1 | g)", "only be added"),
        ("y ~ x z", "Put + between terms"),
        ("y ~ x; sigma2 ~ x", "sigma ~"),
        ("y ~ x; log(sigma) ~ x", "its link is implied"),
        ("y ~ x; z ~ x", "Choose from 'sigma'"),
        ("y ~ x; sigma ~ x; sigma ~ z", "two formulas"),
    ],
)
def test_what_cannot_be_fitted_as_written_is_refused_with_the_cure(data, formula, cure):
    with pytest.raises(bm.DataError) as refusal:
        problem_of(formula, data)
    assert cure in str(refusal.value)


def test_names_that_python_would_confuse(data):
    named = data.assign(**{"unit price": data.x, "unit_price": data.z, "log(x)": data.g})
    design = problem_of("y ~ scale(`unit price`) + unit_price + `log(x)` + log(x)", named).design
    right = [stats.zscore(data.x, ddof=1), data.z, data.g, np.log(data.x)]
    assert design.on(named[:2]).main.fixed.values[:, 1:] == approx(np.array(right).T[:2])
    assert len(set(design.main.coefficients)) == 5


NAMES = "n N y exposure sigma nu alpha group by eta row chain draw changepoint C I log Intercept"


@pytest.mark.parametrize("name", [*NAMES.split(), "coefficients", "joint", "Treatment", "yield"])
def test_a_column_may_have_any_name(data, name):
    data = data[:200].assign(out=data.month)[["out", "x", "z", "f", "g"]]
    formula = "out ~ {x} + log(z) + C(f) + I({x} ** 2) + (1 + {x} | {g}) + (1 | f)"
    for model in ("robust_linear", "negative_binomial_regression"):
        plain = problem_of(formula.format(x="x", g="g"), data, model)
        for old in "xg":
            text = formula.format(**{"x": "x", "g": "g", old: name})
            named = problem_of(text, data.rename(columns={old: name}), model)
            assert list(named.priors.values()) == list(plain.priors.values())
            assert len(named.parameters) == len(plain.parameters)
            assert np.array_equal(named.design.main.fixed.values, plain.design.main.fixed.values)
            axes = {each.dim for each in named.parameters.values()}
            assert not axes & {*named.parameters, *named.spec.inputs, "chain", "draw"}


def test_a_coefficient_gives_way_to_a_parameter(data):
    post = least_squares("y ~ sigma", data.assign(sigma=data.x))
    assert post.labels == ["Intercept", "I(sigma)", "sigma", "sigma2"]
    assert post["I(sigma)"].mean() == approx(stats.linregress(data.x, data.y).slope)


def test_a_column_may_be_a_predictor_and_a_group(data):
    design = problem_of("y ~ g + (1 | g)", data).design
    new = design.on(pd.DataFrame({"g": [8, 9]}))
    assert new.main.fixed.values[:, 1].tolist() == [8, 9]
    assert [new.terms[0].levels[i] for i in new.terms[0].index] == ["8", "9"]


@pytest.mark.parametrize("term", ["cr(x, df=5)", "cc(x, df=5)", "f * cr(x, df=4)", "0 + cr(x, 5)"])
def test_splines_have_full_rank_and_hold_a_constant(data, term):
    matrix = columns_of(f"y ~ {term}", data).values
    with_ones = np.column_stack([matrix, np.ones(len(data))])
    assert np.linalg.matrix_rank(matrix) == np.linalg.matrix_rank(with_ones) == matrix.shape[1]


@pytest.mark.parametrize(("last", "period"), [(12, ""), (12, ", period=12"), (9, ", period=12")])
def test_a_cyclic_spline_repeats_after_its_period(data, last, period):
    design = problem_of(f"y ~ cc(month, df=5{period})", data[data.month <= last]).design
    january, next_january, december = design.on(
        pd.DataFrame({"month": [1, 13, 12]})
    ).main.fixed.values
    assert january == approx(next_january)
    assert np.abs(january - december).max() > 0.05


@pytest.mark.parametrize("formula", ["center(y) ~ x", "scale(y) ~ scale(x) + f", "log(y) ~ C(g)"])
def test_batches_give_the_whole(data, formula):
    data = data.sort_values("x")
    first = least_squares(formula, data[:700])
    batches = first.update(data=data[700:-1]).update(data=data[-1:])
    pd.testing.assert_frame_equal(batches.summary(), least_squares(formula, data).summary())


def test_an_update_cannot_change_the_formula(data):
    post = least_squares("y ~ x + f", data)
    assert post.update(formula="z~x+f", data=data).problem.rows.count == 2 * len(data)
    for formula in ("log(y) ~ x + f", "y ~ z + f"):
        with pytest.raises(bm.DataError, match="keep the formula y ~ x"):
            post.update(formula=formula, data=data)


def test_the_outcome_is_centred_on_the_rows_that_are_kept(data):
    gaps = data.assign(f=data.f.mask(data.y > 26))
    post = least_squares("center(y) ~ 1", gaps, by="f", missing="drop")
    assert post.problem.rows["y"].mean() == approx(0, abs=1e-12)


def test_an_update_keeps_the_order_of_a_category(data):
    ordered = data.assign(f=pd.Categorical(data.f, list("cab")))
    post = least_squares("y ~ f", ordered).update(data=data[data.f != "b"])
    assert post.labels[:3] == ["Intercept", "f[T.a]", "f[T.b]"]


def test_labels_of_new_rows_are_matched(data, tmp_path):
    path = tmp_path / "rows.csv"
    data.assign(g=data.g.map("{:03}".format), month=data.month.map("{:02}".format)).to_csv(path)
    design = problem_of("y ~ C(month) + (1 | g) + (1 | f:g)", path).design
    again = design.on(pd.read_csv(path))
    assert np.array_equal(again.main.fixed.values, design.main.fixed.values)
    for new, old in zip(again.terms, design.terms, strict=True):
        assert (new.levels, new.index.tolist()) == (old.levels, old.index.tolist())
    with pytest.raises(bm.DataError, match="f is 'A' at row 0, .* fitted 'a'"):
        design.on(data[:1].assign(f="A"))
    doses = data.assign(dose=data.g / 10)
    design = problem_of("y ~ C(dose)", doses).design
    again = design.on(doses.astype({"dose": "float32"}))
    assert np.array_equal(again.main.fixed.values, design.main.fixed.values)


def test_a_formula_for_a_parameter(data):
    formulas = ["y ~ x + sigma_z", "sigma ~ z + (1 | g)"]
    problem = problem_of(formulas, data.assign(sigma_z=data.month))
    assert list(problem.parameters) == [
        *("Intercept", "x", "I(sigma_z)", "sigma_Intercept", "sigma_z"),
        *("sd(sigma_Intercept|g)", "sigma_Intercept|g"),
    ]
    assert [each.link for each in problem.design.predictors] == ["identity", "log"]
    design = pickle.loads(pickle.dumps(problem.design))
    again = restore_design(problem.spec, design.formula.text, design.frame, design.layout)
    assert [each.parameters for each in again.predictors] == [
        each.parameters for each in design.predictors
    ]
    in_cents = problem_of(formulas, data.assign(sigma_z=data.month, y=100 * data.y))
    centres = [each.priors["sigma_Intercept"]["mu"] for each in (in_cents, problem)]
    assert centres[0] - centres[1] == approx(np.log(100))
    for key in ("sigma", "sigma2", "joint"):
        with pytest.raises(bm.PriorError, match="sigma has a formula.*'sigma_Intercept'"):
            problem_of("y ~ x; sigma ~ x", data, priors={key: "HalfNormal(1)"})


def test_an_outcome_of_categories_has_no_intercept(data):
    from bayes_models.registry.schema import freeze

    cutpoint = {"support": "ordered", "between": "y", "prior": "Normal(0, 5)"}
    entry = {"description": "", "link": "logit", "builder": object()}
    entry |= {"inputs": {"y": {"kind": "label"}}, "parameters": {"cutpoint": cutpoint}}
    spec = freeze("ratings", entry, Path())
    data = data.assign(f=pd.Categorical(data.f, ordered=True))
    problem = problem_of("f ~ x + C(yes)", data.assign(x=data.x + 1e6), spec)
    assert list(problem.parameters) == ["x", "C(yes)[T.True]", "cutpoint"]
    assert problem.priors["x"]["sigma"] == approx(2.5 / data.x.std(), rel=0.01)
    assert problem.design.on(data[:3]).main.fixed.values[:, 0] == approx(data.x[:3])
    assert problem_of("f ~ (1 | g)", data, spec).design.main.coefficients == []
    with pytest.raises(bm.PriorError, match="whole real line"):
        problem_of("f ~ x", data, spec, {"cutpoint": "HalfNormal(1)"})


def test_a_new_kind_of_term_is_one_file_on_each_side(tmp_path):
    folder = Path(__file__).with_name("example_term")
    code = f"""
import json, numpy as np, pandas as pd, bayes_models as bm
from bayes_models.formula import terms
from bayes_models.reference import terms as references
terms.__path__.append({str(folder / "formula")!r})
references.__path__.append({str(folder / "reference")!r})
days = np.arange(200)
y = np.random.default_rng(0).normal(np.sin(days) + days / 100, 0.1)
data = pd.DataFrame(dict(day=pd.to_datetime(days, unit="D"), y=y))
bm.fit("linear", formula="y ~ waves(day)", data=data, seed=1).save("fit.nc")
fit = bm.load("fit.nc")
print(json.dumps([fit.validate().density, list(fit.predict(data[3:5])["mean"])]))
"""
    density, predicted = json.loads(run_python(code, cwd=tmp_path))
    assert density == "pass"
    assert predicted == approx([np.sin(3) + 0.03, np.sin(4) + 0.04], abs=0.06)


@pytest.mark.parametrize(
    "right_side",
    [
        "x + x**2 + z:z - month",
        "f * cr(x, df=4) + cc(month, df=4)",
        "cc(log(x), df=3, lower_bound=0) + cr(z, df=3, constraints='center')",
        "I((x > 3) + (z > 3) + month) + I((x > 3) * (z > 3) + (g > 4))",
        "0 + f + 2:x + {(x > 3) + (z > 3)}",
        "(x + z + f)**2 - 1",
    ],
)
def test_a_format_1_formula_is_respelt_to_give_formulaics_own_columns(data, right_side):
    import formulaic

    today = problem_of(upgraded(f"y - z ~ {right_side}", data), data)
    assert today.design.main.fixed.values == approx(
        np.asarray(formulaic.model_matrix(right_side, data), float)
    )
    assert today.rows["y"] == approx(data.y)


def test_a_format_1_formula_that_means_the_same_is_left_as_it_was(data):
    text = "log(y)~x*f+(1+x|f/g)"
    assert upgraded(text, data) == text
    assert upgraded("y ~ (x**2 | g - f)", data) == "y ~ 1 + (x | g)"


@pytest.mark.parametrize("name", ["group_effects", "splines", "natural_spline", "term_left_out"])
def test_a_format_1_fit_predicts_as_it_did(name):
    expected = json.loads((FIXTURES / "expected_v1.json").read_text())[name]
    fit = bm.load(FIXTURES / f"{name}_v1.nc")
    assert list(fit.predict(expected["new_rows"])["mean"]) == approx(expected["predicted"])
    assert fit.priors == expected["priors"]


def test_updating_a_format_1_fit_keeps_defaults_that_have_changed():
    from bayes_models.problem.updating import extended

    saved = bm.load(FIXTURES / "hierarchical_v1.nc")
    more = saved.exact().update(y=[3], n=[20], group=["G"]).update(y=[1], n=[9], group=["H"])
    assert more.priors == {"mean": "Beta(1, 1)", "concentration": "LogNormal(3, 2.5)"}

    saved = bm.load(FIXTURES / "group_effects_v1.nc").problem
    more = extended(saved, {}, saved.design.frame[:5].assign(y=1.0), "raise", ())
    assert (more.priors, more.stated) == (saved.priors, saved.stated)
    assert more.design.terms[0].prior_at is None

    saved = bm.load(FIXTURES / "splines_v1.nc").problem
    more = extended(saved, {}, saved.design.frame[:5].assign(y=1.0), "raise", ())
    assert list(more.parameters) == list(saved.parameters)

    saved = bm.load(FIXTURES / "natural_spline_v1.nc").problem
    with pytest.raises(bm.DataError, match="center.y.*all the rows at once"):
        extended(saved, {}, saved.design.frame[:5].assign(y=1.0), "raise", ())
