import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import bayes_models as bm
from bayes_models.priors import as_prior
from bayes_models.priors.distributions import distribution
from tests.helpers import assert_sound

#: Each prior for a rate, and SciPy's own spelling of it.
PRIORS = {
    "Gamma(2, 4)": stats.gamma(2, scale=0.25),
    "Gamma(mu=2, sigma=1)": stats.gamma(4, scale=0.5),
    "InverseGamma(3, 2)": stats.invgamma(3, scale=2),
    "Exponential(2)": stats.expon(scale=0.5),
    "LogNormal(1, 0.5)": stats.lognorm(0.5, scale=np.e),
    "HalfNormal(2)": stats.halfnorm(scale=2),
    "HalfCauchy(beta=2)": stats.halfcauchy(scale=2),
    "Pareto(1.5, 2)": stats.pareto(1.5, scale=2),
    "Uniform(1, 4)": stats.uniform(1, 3),
    "Weibull(2, 3)": stats.weibull_min(2, scale=3),
    "Triangular(1, 5, 2)": stats.triang(0.25, 1, 4),
    "TruncatedNormal(1, 2, lower=0)": stats.truncnorm(-0.5, np.inf, 1, 2),
}


@pytest.mark.parametrize("text", PRIORS)
def test_any_prior_on_a_rate(text):
    frozen = PRIORS[text]
    assert distribution(as_prior(frozen)).cdf(2.2) == approx(frozen.cdf(2.2))
    assert as_prior(str(as_prior(text))) == as_prior(text)

    def integral(power):
        def f(x):
            return x**power * frozen.pdf(x) * stats.poisson.pmf([2, 4], x).prod()

        return integrate.quad(
            f, frozen.support()[0], min(frozen.support()[1], 60), points=[2.0001]
        )[0]

    post = bm.exact("poisson", y=[2, 4], priors={"rate": text})
    assert post["rate"].mean() == approx(integral(1) / integral(0), rel=1e-6)
    assert post.log_evidence == approx(np.log(integral(0)), rel=1e-6)
    assert_sound(bm.fit("poisson", y=[2, 4], priors={"rate": text}, seed=1))


@pytest.mark.parametrize(
    "text",
    [
        "StudentT(3, 1, 2)",
        "Laplace(1, 0.5)",
        "Truncated(Logistic(0, 2), upper=2)",
        "Mixture([0.3, 0.7], [Cauchy(-2, 1), TruncatedNormal(3, 1, 2, 5)])",
    ],
)
def test_any_prior_on_a_mean(text):
    assert_sound(bm.fit("normal_known_sigma", y=[1, 2], sigma=3, priors={"mu": text}, seed=1))


def test_a_prior_on_sigma_is_not_one_on_sigma2():
    y = [1, 2, 4, 8, 3, 2, 5]
    on_sd = bm.exact("normal_known_mu", y=y, mu=0, priors={"sigma": "HalfFlat()"})
    on_variance = bm.exact("normal_known_mu", y=y, mu=0, priors={"sigma2": "HalfFlat()"})
    assert (on_sd["sigma2"].mean(), on_variance["sigma2"].mean()) == approx((123 / 4, 123 / 3))


def test_negligible_mass_outside_the_support_is_cut_with_a_note():
    post = bm.exact("binomial", y=3, n=9, priors={"theta": "Normal(0.5, 0.1)"})
    assert post.priors == {"theta": "Truncated(Normal(0.5, 0.1), 0, 1)"}
    assert "cut" in post.notes[0]


def test_preliz_objects():
    import preliz

    assert str(as_prior(preliz.Gamma(mu=2, sigma=1))) == "Gamma(4, 2)"
    assert str(as_prior(preliz.Exponential(scale=2))) == "Exponential(0.5)"
    assert str(as_prior(preliz.StudentT(3, 1, 2))) == "StudentT(3, 1, 2)"
    assert as_prior(preliz.TruncatedNormal(0, 1, 0, 2)).support == (0, 2)
    assert as_prior(preliz.TruncatedNormal(1, 2, lower=0)) == as_prior("TruncatedNormal(1, 2, 0)")
    assert as_prior(preliz.TruncatedNormal(1, 2, upper=3)).support == (-np.inf, 3)
    with pytest.raises(bm.PriorError, match="all of its arguments"):
        as_prior(preliz.TruncatedNormal(lower=0))


NORMAL, STANDARD = stats.Normal(mu=1, sigma=2), stats.Normal()


def variable(name, **shapes):
    return stats.make_distribution(getattr(stats, name))(**shapes)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: NORMAL, "Normal(1, 2)"),
        (lambda: STANDARD, "Normal(0, 1)"),
        (lambda: 3 - 2 * NORMAL, "Normal(1, 4)"),
        (lambda: stats.Uniform(a=1, b=4), "Uniform(1, 4)"),
        (lambda: stats.truncate(NORMAL, lb=0), "TruncatedNormal(1, 2, lower=0)"),
        (lambda: stats.exp(NORMAL), "LogNormal(1, 2)"),
        (lambda: stats.abs(3 * STANDARD), "HalfNormal(3)"),
        (lambda: 2 * variable("logistic") + 1, "Logistic(1, 2)"),
        (lambda: 2 * variable("t", df=3), "StudentT(3, 0, 2)"),
        (lambda: variable("beta", a=2, b=10), "Beta(2, 10)"),
        (lambda: variable("gamma", a=2) / 4, "Gamma(2, 4)"),
        (lambda: 1 / (variable("gamma", a=2) / 4), "InverseGamma(2, 4)"),
        (
            lambda: stats.Mixture([NORMAL, STANDARD], weights=[0.25, 0.75]),
            "Mixture([0.25, 0.75], [Normal(1, 2), Normal(0, 1)])",
        ),
    ],
)
def test_scipy_random_variables(make, text):
    assert as_prior(make()) == as_prior(text)


@pytest.mark.parametrize(
    "make",
    [
        lambda: stats.abs(NORMAL),
        lambda: -variable("gamma", a=2),
        lambda: variable("gamma", a=2) + 1,
        lambda: variable("gumbel_r"),
        lambda: stats.Binomial(n=3, p=0.2),
        lambda: stats.Normal(mu=[1, 2], sigma=1),
    ],
)
def test_a_variable_is_never_taken_for_a_similar_one(make):
    with pytest.raises(bm.PriorError, match="not a supported prior|one number for each"):
        as_prior(make())


@pytest.mark.parametrize(
    ("family", "lower", "upper"),
    [("Beta", 0.09, 0.18), ("Gamma", 2e-9, 9e-9), ("Normal", 1e6, 1e6 + 3)],
)
def test_a_stated_belief(family, lower, upper):
    prior = distribution(as_prior(bm.elicit(family, lower, upper, 0.9)))
    assert prior.cdf(upper) - prior.cdf(lower) == approx(0.9, abs=1e-3)


@pytest.mark.parametrize(
    ("y", "prior", "conflict"),
    [(44, "Beta(200, 200)", True), (44, "Beta(2, 10)", False), (0, "Beta(1, 1)", False)],
)
def test_conflict_is_noted(y, prior, conflict):
    for result in (bm.exact, bm.fit):
        assert (
            "conflict"
            in str(result("binomial", y=y, n=2740 if y == 0 else 274, priors={"theta": prior}))
        ) == conflict


def test_sensitivity_has_a_row_for_each_prior():
    found = bm.sensitivity("binomial", priors=["Beta(1, 1)", {"theta": "Beta(2, 10)"}], y=3, n=8)
    assert list(found.table["prior"]) == ["Beta(1, 1)", "Beta(2, 10)"]
    assert list(found.table["mean"]) == approx([4 / 10, 5 / 20])
