"""Every example, and the code of every page, runs as it stands. The reference is complete."""

import re
import runpy
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pepd_pymoo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")
SUBPACKAGES = [
    ".".join(path.parent.relative_to(ROOT).parts)
    for path in sorted(ROOT.glob("pepd_pymoo/*/**/__init__.py"))
    if path.parent.name != "cli"  # Its `main` is the command.
]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_and_reports_its_figures(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    printed = capsys.readouterr().out
    assert len(re.findall(r"\d+(?:\.\d+)?", printed)) >= 4
    assert not re.search(r"\b(nan|inf)\b", printed, re.I)


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda path: path.name)
def test_the_code_of_a_page_runs(page):
    exec(compile(code_of(page), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def documented(module):
    """Return the names of a module for which the site generates a page."""
    lists = re.findall(rf"currentmodule:: {re.escape(module)}\n(.*?)```", REFERENCE, re.S)
    return set(re.findall(r"^   (\w+)$", "".join(lists), re.M))


def test_the_reference_has_every_name_of_the_package():
    assert documented("pepd_pymoo") == set(pepd_pymoo.__all__)


@pytest.mark.parametrize("module", SUBPACKAGES)
def test_the_reference_has_every_name_of_a_subpackage(module):
    names = set(getattr(import_module(module), "__all__", ()))
    in_parents = set(pepd_pymoo.__all__) | documented(module.rpartition(".")[0])
    assert documented(module) == names - in_parents


def test_the_readme_prints_held_out_scores_within_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    exec(code_of(ROOT / "README.md"), {"__name__": "__main__"})
    printed = capsys.readouterr().out
    assert "held_out_error" in printed
    assert "..." not in printed
    assert max(map(len, printed.splitlines())) <= 80
