"""The manual's Python examples run as they stand."""

import re
import runpy
from pathlib import Path

import pytensor
import pytest

ROOT = Path(__file__).parents[2]


def examples_in(page):
    """The page's blocks from the first that imports something; any before it are fragments."""
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    while blocks and not blocks[0].startswith(("import ", "from ")):
        del blocks[0]
    return "\n".join(blocks)


# The page on CUDA needs a GPU.
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if examples_in(page) and page.name != "cuda.md"
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "example.py"
    script.write_text(examples_in(page))
    with pytensor.config.change_flags(mode=pytensor.config.mode, cxx=pytensor.config.cxx):
        assert "tenfold" in runpy.run_path(str(script), run_name="__main__")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
