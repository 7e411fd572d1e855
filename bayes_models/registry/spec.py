"""What the registry knows about a model."""

import importlib
import importlib.util
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from bayes_models.errors import DataError, NoReferenceError, RegistryError, listing
from bayes_models.formatting import Block, Printable
from bayes_models.inputs.kinds import InputSpec
from bayes_models.inputs.rows import WEIGHTS
from bayes_models.inputs.weights import ROW_INPUTS
from bayes_models.priors import Prior

#: The links of a probability: the inverses of the logistic, normal and Gumbel distributions.
BINARY_LINKS = ("logit", "probit", "cloglog")
#: The link of a family with a predictor for each category but the first: its log odds against that.
SOFTMAX = "softmax"


@dataclass(frozen=True)
class Family:
    """What makes a model a regression: its outcome depends on a linear predictor."""

    #: "identity", "log", one of `BINARY_LINKS`, or `SOFTMAX`.
    link: str
    #: What the inverse link of the predictor is for the outcome: its "mean", "median" or
    #: "scale", or the "rate" of its events. The default prior of the intercept is centred there.
    centre: str = "mean"
    #: What ``link=`` may be, the default first. Empty if there is no choice.
    links: tuple[str, ...] = ()
    #: The ordered parameter that takes the intercept's place. Only ``cutpoint - eta`` may matter.
    cutpoints: str | None = None
    #: Whether the likelihood needs only the means and cross products of the outcome and the design.
    least_squares: bool = False


@dataclass(frozen=True)
class ParameterSpec:
    """One parameter of a model.

    It has a default ``prior``, or is the ``square_root_of`` or ``square_of`` one that has (the
    user may then put a prior on either), or is ``recovered``: summed out for NUTS and drawn
    afterwards.
    """

    name: str
    support: str
    description: str = ""
    prior: Prior | None = None
    square_root_of: str | None = None
    square_of: str | None = None
    recovered: bool = False
    #: One label input for a vector with an element for each of its levels; two for a matrix.
    per: tuple[str, ...] = ()
    #: A label input: the parameter has an element between each two neighbouring levels.
    between: str | None = None
    #: Whether the default prior is adapted to the data: in a regression, to the outcome's sd.
    scaled: bool = False
    #: Whether by default it has a formula, with the right side of the outcome's.
    follows_outcome: bool = False


@dataclass(frozen=True, repr=False)
class ModelSpec(Printable):
    """A registry entry. The first input is the outcome."""

    name: str
    description: str
    inputs: Mapping[str, InputSpec]
    parameters: Mapping[str, ParameterSpec]
    #: Where the two halves are: a module name, ``module:attribute``, a .py path, or an object.
    builder_source: Any
    reference_source: Any = None
    likelihood: str = ""
    #: None for a model that is not a regression.
    family: Family | None = None
    #: The variance parameter that a joint NormalInverseGamma prior is about.
    joint: str | None = None
    #: Whether the order of the rows carries information.
    ordered: bool = False
    #: ``inputs``, ``data`` and proper ``priors`` for the demo and the inherited tests; ``source``.
    example: Mapping[str, Any] = field(default_factory=dict)

    #: Differs each time a model is registered, and stays the same in worker processes.
    token: str = field(default_factory=lambda: os.urandom(8).hex(), compare=False)

    @property
    def outcome(self) -> str:
        """The name of the input that the model explains."""
        return next(iter(self.inputs))

    @property
    def arguments(self) -> dict[str, InputSpec]:
        """The inputs as users give them: the likelihood's weights come from `ROW_INPUTS`."""
        own = {name: each for name, each in self.inputs.items() if each.kind != WEIGHTS}
        return own | (ROW_INPUTS if len(own) < len(self.inputs) else {})

    @property
    def links(self) -> tuple[str, ...]:
        """What ``link=`` may be."""
        return self.family.links if self.family else ()

    def with_link(self, link: object) -> ModelSpec:
        """The same model with another of its `links`. None keeps the one that it has."""
        if link is None or (self.family and link == self.family.link):
            return self
        if self.family is None or link not in self.links:
            own = self.links or ((self.family.link,) if self.family else ())
            raise DataError(f"{self.name} has no link {link!r}. It has {listing(own) or 'none'}.")
        family = replace(self.family, link=str(link))
        return replace(self, family=family, token=f"{self.token} {link}")

    @property
    def builder(self) -> Any:
        """The half that NUTS samples, imported on first use."""
        return _resolve(self.builder_source)

    @property
    def reference(self) -> Any:
        """The half that checks it, imported on first use."""
        if self.reference_source is None:
            raise NoReferenceError(f"The model {self.name!r} was registered without a reference.")
        return _resolve(self.reference_source)

    def blocks(self) -> list[Block]:
        """The entry in words."""
        lines: list[Block] = [f"{self.name}: {self.description}"]
        if self.likelihood:
            lines.append(f"  {self.likelihood}")
        lines.append("Inputs")
        if self.family:
            lines.append('  formula: The outcome and its predictors, as "y ~ x + (1 | g)".')
        for each in list(self.arguments.values())[bool(self.family) :]:
            default = "" if each.default is None else f", default {each.default:g}"
            lines.append(f"  {each.name} ({each.kind}{default}): {each.description}")
        if self.links:
            lines.append(f"  link (default {self.links[0]}): Or {' or '.join(self.links[1:])}.")
        lines.append("Parameters")
        if self.family:
            lines.append("  Intercept, and one for each design column: priors scale with the data.")
        in_its_unit = self.family and self.family.link == "identity"
        adapted = " times the outcome's sd" if in_its_unit else ", adapted to the data"
        for one in self.parameters.values():
            name = f"{one.name}[{', '.join(one.per)}]" if one.per else one.name
            prior = f", default prior {one.prior}" if one.prior else ""
            scaled = adapted if one.scaled else ""
            lines.append(f"  {name} ({one.support}{prior}{scaled}): {one.description}")
        if self.joint:
            lines.append('  Conjugate: {"joint": "NormalInverseGamma(mu, kappa, alpha, beta)"}')
        return lines


def _resolve(source: Any) -> Any:
    try:
        if isinstance(source, Path):
            return _load_file(source, source.stat().st_mtime_ns)
        if isinstance(source, str):
            module, _, attribute = source.partition(":")
            found = importlib.import_module(module)
            return getattr(found, attribute) if attribute else found
    except (ImportError, AttributeError, OSError, SyntaxError) as error:
        raise RegistryError(f"Cannot load {str(source)!r}: {error}") from error
    return source


@cache
def _load_file(path: Path, modified: int) -> Any:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
