"""What to tell someone who uses a name from PyMC, Bambi, statsmodels or R in place of ours."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from bayes_models.errors import listing, unknown

#: The arguments that `fit` and `exact` take beside a model's own inputs.
_GENERAL = ("data", "priors", "by", "missing")
#: Those that only `fit` takes.
_SAMPLING = ("draws", "tune", "chains", "seed", "progress", "executor")

#: A name this much like a known one is a slip of the keys, not the name of something else.
_SLIP = 0.8

#: For a model that takes no formula, the regression for the same kind of outcome.
_REGRESSION_FOR = {
    "binomial": "logistic",
    "exponential": "exponential_regression",
    "hierarchical_binomial": "logistic",
    "hierarchical_normal": "linear",
    "hierarchical_poisson": "poisson_regression",
    "gamma_known_shape": "gamma_regression",
    "lognormal": "lognormal_regression",
    "multinomial": "categorical",
    "negative_binomial": "negative_binomial_regression",
    "normal": "linear",
    "normal_known_mu": "linear",
    "normal_known_sigma": "linear",
    "poisson": "poisson_regression",
    "poisson_changepoint": "poisson_regression",
}
_CHOOSE_A_REGRESSION = (
    'The model\'s name sets the family: "linear" for a Gaussian outcome, "logistic" for a '
    'Bernoulli or binomial one, "poisson_regression" or "negative_binomial_regression" for counts.'
)


def _by_name(advice: dict[str, str]) -> dict[str, str]:
    """Give each of the space-separated names in a key an entry of its own."""
    return {name: cure for names, cure in advice.items() for name in names.split()}


_MODEL_CURES = _by_name(
    {
        "ols lm lmm lmer mixedlm regression linear_regression": 'Use "linear", with a formula.',
        "gaussian": 'Use "linear" with a formula, or "normal" for one mean and sd.',
        "logit logistic_regression binomial_regression": 'Use "logistic", with a formula.',
        "bernoulli binary": 'Use "logistic" with a formula, or "binomial" for one proportion.',
        "t studentt student_t student rlm robust": 'Use "robust_linear", with a formula.',
        "negativebinomial negbin nb nbinom glm_nb": (
            'Use "negative_binomial_regression" with a formula, or "negative_binomial" without.'
        ),
        "polr clm clmm cumulative ordered_logistic orderedmodel": 'Use "ordinal", with a formula.',
        "multinom mnlogit softmax": 'Use "categorical", with a formula.',
        "probit cloglog": 'Use "logistic" with a formula, and link="probit" or "cloglog".',
        "gam gamm": "Choose the family by the outcome, and write s(x) in its formula.",
        "zip zeroinfl": 'Use "zero_inflated_poisson", with a formula.',
        "zinb zero_inflated_negativebinomial": 'Use "zero_inflated_negative_binomial".',
        "hurdle": 'Use "hurdle_poisson" or "hurdle_negative_binomial" for counts, and '
        '"hurdle_lognormal" or "hurdle_gamma" for amounts.',
        "gamma": 'Use "gamma_regression" with a formula, or "gamma_known_shape" without.',
        "beta betareg": 'Use "beta_regression", with a formula.',
        "beta_binomial betabinomial": 'Use "beta_binomial_regression", with a formula.',
        "weibull survreg aft survival cox coxph": (
            'For times to an event, use "weibull_regression" or "lognormal_regression", with a '
            "formula and event=. Both are parametric: there is no Cox model."
        ),
        "glm glmm glmer": f"{_CHOOSE_A_REGRESSION} Group effects go in the formula: (1 | g).",
    }
)

#: Other libraries' names for arguments that we have too.
_OUR_NAME = _by_name(
    {
        "random_seed random_state rng": "seed",
        "iter samples n_samples num_samples": "draws",
        "warmup num_warmup burn burnin": "tune",
        "n_chains num_chains": "chains",
        "progressbar progress_bar": "progress",
        "df dataframe": "data",
        "groupby group_by": "by",
        "status observed event_observed": "event",
        "freq_weights fweights freq": "frequency",
        "pweights survey_weights": "sampling_weights",
        "ids psu clusters": "cluster",
        "sei std_error standard_error": "se",
        "trials size total_count nobs": "n",
    }
)
_ARGUMENT_CURES = _by_name(
    {
        "target_accept adapt_delta max_treedepth nuts nuts_sampler_kwargs control init initvals": (
            "Leave it out: NUTS is tuned for you, and a run that diverges is repeated with smaller "
            "steps. To set it yourself, call pm.sample on the model from bm.build."
        ),
        "nuts_sampler inference_method backend step": (
            "Leave it out: the sampler is always NUTS. For another, pass the model from bm.build "
            "to PyMC."
        ),
        "cores n_jobs njobs": (
            "Leave it out: the chains already run in parallel. executor= spreads the groups of "
            "by= over processes."
        ),
        "family": f"Leave it out. {_CHOOSE_A_REGRESSION}",
        "link": "Only a regression has one. bm.models() lists the models.",
        "entry start truncation": "Late entry is not supported: every time counts from zero.",
        "weights weight wt sample_weight": (
            "A weight has several meanings, and the wrong one can put an interval off a "
            "hundredfold. In a regression, give frequency= if a row counts that many times, or "
            "sampling_weights= for a survey's weights or inverse probabilities."
        ),
        "offset": "Write it in the formula: y ~ x + offset(log(t)).",
        "dropna na_action": 'To leave out incomplete rows, pass missing="drop".',
        "categorical": "Write C(x) in the formula to treat the column x as categories.",
        "idata_kwargs return_inferencedata": "Leave it out: fit.idata holds the draws for ArviZ.",
    }
)


def unknown_model(name: object, known: Collection[str]) -> str:
    """Say that there is no such model, and which one is meant."""
    cure = _MODEL_CURES.get(str(name).casefold().replace("-", "_").replace(".", "_"))
    if "~" in str(name):
        cure = f'The model\'s name comes first, as in bm.fit("linear", formula={name!r}, data=...).'
    if cure:
        return f"Unknown model {str(name)!r}. {cure}"
    return unknown("model", name, known, most=len(known))


def unknown_argument(name: str, known: Iterable[str], model: str | None = None) -> str:
    """Say that a call does not take the keyword argument ``name``, and what to do instead.

    ``known`` holds the inputs that the call does take, and ``model`` is the model's name.
    """
    inputs = list(known)
    head = f"Unknown argument {name!r}{f' for the model {model!r}' if model else ''}."
    if name in _SAMPLING:
        return f"{head} It is a setting of bm.fit, and has no use in this call."
    if cure := _cure(name, model):
        return f"{head} {cure}"
    arguments = [each for each in (*inputs, *_GENERAL, *_SAMPLING) if each != name]
    if _OUR_NAME.get(name) in arguments:
        return f"{head} Here it is called {_OUR_NAME[name]!r}."
    nearest = get_close_matches(name.casefold(), arguments, 1, _SLIP)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"{head}{hint} The inputs are {listing(inputs)}." if inputs else f"{head}{hint}"


def unknown_option(option: str, known: Collection[str], model: str) -> str:
    """The same for the command line, where ``known`` holds a command's options."""
    name, head = option.removeprefix("--").replace("-", "_"), f"Unknown option {option!r}."
    if (ours := f"--{_OUR_NAME.get(name)}") in known:
        return f"{head} Here it is called {ours!r}."
    if name in ("data", "file"):
        return f"{head} Give the file after the model's name, with no option before it."
    if cure := _cure(name, model):
        return f"{head} {cure}"
    return unknown("option", option, known, most=len(known))


def _cure(name: str, model: str | None) -> str | None:
    if name != "formula":
        return _ARGUMENT_CURES.get(name)
    if model in _REGRESSION_FOR:
        return f"The model that takes a formula is {_REGRESSION_FOR[model]!r}."
    return "Only a regression takes one, when it is first fitted. bm.models() lists the models."
