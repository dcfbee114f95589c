"""The examples in docstrings and the Python blocks in the docs all run."""

import doctest
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import edgewise
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("name", sorted(set(edgewise.__all__) - {"clear_cache"}))
def test_docstring_examples(name):
    public = getattr(edgewise, name)
    names = vars(sys.modules[public.__module__]) | vars(edgewise)
    test = doctest.DocTestParser().get_doctest(public.__doc__, names, name, None, None)

    result = doctest.DocTestRunner().run(test)

    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_doc_pages(page):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    if "torch" in code and importlib.util.find_spec("torch") is None:
        pytest.skip("needs PyTorch")
    subprocess.run([sys.executable, "-c", code], check=True)
