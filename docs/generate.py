"""Write docs/models.md from the registry: ``make docs``."""

from pathlib import Path

from bayes_models.registry.catalogue import built_in

HEAD = """# Models

Generated from `models_registry.yaml` by `make docs`. `bm.describe(name)` prints the same.
`Gamma` is (shape, rate), and `Power(k)` is the improper density `x ** k`: see [Priors](priors.md).
"""


def page():
    sections = [HEAD]
    for name, spec in built_in().items():
        body = "\n".join(
            line.strip() if i == 0 else line for i, line in enumerate(spec.blocks()[1:])
        )
        sections.append(f"## {name}\n\n{spec.description}\n\n```text\n{body}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    Path(__file__).with_name("models.md").write_text(page())
