import doctest
import importlib
import re
import runpy
import tomllib
from pathlib import Path

import pytest

from trustsim.sim import Scenario

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(["trustsim", *file.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")
    for folder in ("agents", "sim", "analysis", "scenarios", "app")
    for file in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in file.read_text("utf-8")
]
EXAMPLE_PAGES = [page for page in PAGES if page.name != "tutorial.md"]  # That has its own test.


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@each_of([page for page in EXAMPLE_PAGES if blocks(page, "python")])
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    assert runpy.run_path(str(script), run_name="__main__")


@each_of([page for page in EXAMPLE_PAGES if blocks(page, "toml")])
def test_a_pages_toml_is_valid_and_its_whole_scenarios_load(page):
    for table in map(tomllib.loads, blocks(page, "toml")):
        assert table
        if {"network", "population", "trust"} <= table.keys() and "file" not in table["network"]:
            assert Scenario.parse(table).trust


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_of(PAGES)
def test_a_pages_links_lead_to_files_and_headings_that_exist(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page_of_the_manual():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text("utf-8"))
    assert set(listed) == {page.name for page in (ROOT / "docs").glob("*.md")}


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_a_modules_docstring_examples_hold(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted
    assert not failed


def test_the_reference_is_what_the_schema_gives():
    writer = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))
    assert writer["PAGE"].read_text("utf-8") == writer["page"](), "Run docs/write_reference.py."


def test_the_mesa_example_runs(capsys):
    runpy.run_path(str(ROOT / "scenarios" / "mesa_agents.py"), run_name="__main__")
    assert "reputation" in capsys.readouterr().out
