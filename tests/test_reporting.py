from html.parser import HTMLParser

import matplotlib.pyplot as plt
import pytest

import bayes_models as bm
from bayes_models.formatting import number
from bayes_models.testing import example_call

HOSTILE = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)> $\\bad{$']


def assert_labelled(figure):
    figure.canvas.draw()
    assert figure.get_suptitle()
    assert all(axis.get_xlabel() and axis.get_ylabel() and axis.has_data() for axis in figure.axes)
    plt.close(figure)


@pytest.mark.parametrize(
    ("model", "kinds"),
    [
        ("binomial", "posterior prior validation trace rank ppc prior_ppc"),
        ("normal", "prior sequential ppc prior_ppc"),
        ("poisson", "sequential ppc"),
        ("multinomial", "posterior groups"),
        ("hierarchical_normal", "shrinkage groups prior"),
        ("poisson_changepoint", "changepoint validation posterior"),
        ("logistic", "curve prior ppc"),
    ],
)
def test_plots_are_titled_and_labelled(model, kinds):
    fit = bm.fit(model, seed=1, **example_call(model))
    for kind in kinds.split():
        assert_labelled(fit.plot(kind))
    assert_labelled(fit.exact().plot())


def test_plots_of_checks():
    assert_labelled(bm.calibrate("binomial", n=9, simulations=20, seed=1).plot())
    assert_labelled(
        bm.sensitivity("binomial", y=3, n=9, priors=["Beta(1, 1)", "Beta(5, 5)"]).plot()
    )
    with pytest.raises(bm.DataError, match="Did you mean 'trace'"):
        bm.exact("binomial", y=1).plot("trase")


def test_a_predictive_check_shows_overdispersion():
    found = bm.fit("poisson", y=[0, 0, 0, 1, 40, 0, 35, 2], seed=1).predictive_check()
    assert found.loc["sd", "p_value"] < 0.01 < found.loc["mean", "p_value"]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_users_text_stays_text(tmp_path):
    fit = bm.fit("binomial", y=[120, 145], n=1000, by=HOSTILE, seed=12345)
    page = Tags(fit.report(tmp_path / "page.html", title=HOSTILE[0]).read_text())
    assert all(
        attributes["src"].startswith("data:image/png")
        for tag, attributes in page.tags
        if tag == "img"
    )
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags}
    for words in (*HOSTILE, "Validation: pass", "Beta(1, 1)", "seed 12345", "nutpie", "R-hat"):
        assert words in page.text
    for shown in (fit, fit.validate()):
        assert not {"script", "img"} & {tag for tag, _ in Tags(shown._repr_html_()).tags}
    assert "\x1b" not in str(bm.exact("binomial", y=[1], by=["\x1b[2J"]))


@pytest.mark.parametrize(
    ("value", "uncertainty", "text"),
    [
        (0.446028, 0.0159, "0.4460"),
        (1e9 + 0.00012, 1e-4, "1000000000.000120"),
        (3.7512e-12, 2e-12, "3.75e-12"),
        (0.0004, 2.0, "0.0004"),
        (5.000012e9, 40825, "5000012000"),
    ],
)
def test_digits_follow_the_uncertainty(value, uncertainty, text):
    assert number(value, uncertainty) == text
