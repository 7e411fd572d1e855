"""The examples in the docs, and the notebooks, run."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from tests.helpers import run_python

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    (page.name, language): "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for language in ("python", "sh")
    if (blocks := re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize(("page", "language"), EXAMPLES)
def test_examples(page, language, tmp_path):
    shutil.copytree(ROOT / "docs/example", tmp_path / "docs/example")
    if language == "python":
        assert run_python(EXAMPLES[page, language], cwd=tmp_path)
    else:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        script = ["sh", "-ec", EXAMPLES[page, language]]
        assert (
            subprocess.run(script, cwd=tmp_path, env={**os.environ, "PATH": path}).returncode == 0
        )


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)


def test_the_models_page_is_current():
    assert (ROOT / "docs/models.md").read_text() == runpy.run_path(ROOT / "docs/generate.py")[
        "page"
    ]()
