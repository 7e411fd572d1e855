"""Labels, dates and arguments as people really write them."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

import bayes_models as bm
from bayes_models.cli import main
from bayes_models.drawing import legible
from bayes_models.problem.preparation import prepare

DAYS = pd.date_range("2023-01-03", periods=30, freq="5D")
DATA = pd.DataFrame({"y": np.arange(1.0, 31) % 7 + 1, "x": np.arange(30.0), "g": [*"abc"] * 10})


def test_a_spreadsheet_gets_labels_as_text(tmp_path):
    data = DATA.assign(**{"=2+2": DATA["g"].map({"a": "=SUM(A1:A9)", "b": "@x", "c": "-3"})})
    saved = bm.fit("linear", formula="y ~ `=2+2`", data=data, seed=1).save(tmp_path / "fit.nc")
    assert main(["averages", str(saved), "--by", "=2+2", "-o", str(tmp_path / "out.csv")]) == 0
    table = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert set(table["'=2+2"]) == {"'=SUM(A1:A9)", "'@x", "-3"}


def test_a_nul_in_a_label_is_refused_with_its_row():
    with pytest.raises(bm.DataError, match="row 1.*NUL"):
        bm.fit("binomial", y=[1, 2], n=5, by=["a", "b\0"])


def test_a_letter_that_the_font_lacks_is_taken_from_another():
    """Matplotlib's own fonts stand in for Chinese ones: only some of them have a script g."""
    figure = Figure()
    title = figure.suptitle("\N{SCRIPT SMALL G}", family="cmr10")
    legible(figure)
    font = font_manager.get_font(font_manager.findfont(title.get_fontfamily()[-1]))
    assert font.get_char_index(ord(title.get_text()))


def days_read(texts, folder):
    DATA.assign(day=texts).to_csv(folder / "data.csv", index=False)
    problem = prepare("linear", {"formula": "y ~ s(day)"}, data=folder / "data.csv")
    return list(problem.design.table["day"])


@pytest.mark.parametrize(
    "spelling",
    ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%Y", "%Y/%m/%d"],
)
@pytest.mark.parametrize("padded", [True, False])
def test_dates_are_read_where_the_column_settles_the_order(spelling, padded, tmp_path):
    texts = DAYS.strftime(spelling)
    texts = texts if padded else texts.str.replace(r"\b0", "", regex=True)
    assert days_read(texts, tmp_path) == list(DAYS)


def test_dates_that_could_be_either_are_refused(tmp_path):
    firsts = pd.date_range("2020-02-01", periods=30, freq="MS")
    with pytest.raises(bm.DataError, match="'01/02/2020'.*ambiguous"):
        days_read(firsts.strftime("%d/%m/%Y"), tmp_path)
    with pytest.raises(bm.DataError, match="holds dates"):
        bm.fit("linear", formula="y ~ day", data=DATA.assign(day=DAYS.strftime("%d %b %Y")))


@pytest.mark.parametrize(
    ("model", "call", "cause"),
    [
        ("weibull_regression", {"entry": "x"}, "entry"),
        ("linear", {"formula": "y ~ mi(x)"}, "cannot be imputed"),
        ("logistic", {"link": "log"}, "has no link 'log'"),
        ("linear", {"missing": "impute"}, "Nothing is imputed"),
        ("linear", {"formula": "y ~ C(g, contr.poly)"}, "contr.poly"),
    ],
)
def test_no_advice_changes_the_model(model, call, cause):
    with pytest.raises(bm.DataError, match=cause) as caught:
        bm.fit(model, data=DATA, **{"formula": "y ~ x", **call})
    assert "Did you mean" not in str(caught.value)


def test_a_family_takes_its_own_link_and_a_method_names_its_arguments():
    fit = bm.fit("poisson_regression", formula="y ~ g", data=DATA, link="log", seed=1)
    with pytest.raises(bm.DataError, match=r"contrast\(\) has no among=.*'at'"):
        fit.contrast("a", "b", among={"x": 1})
