"""The manual's commands, links and example hold for today's product."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from octreview.cli import app
from octreview.training.config.recipe import load_recipe
from octreview.training.runs.study import study_path

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"))}


def blocks(language):
    return [block for text in PAGES.values() for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


@pytest.mark.parametrize("line", sorted(re.findall(r"^octreview (.*)", "".join(blocks("sh")), re.MULTILINE)))
def test_each_command_is_understood(line):
    words, commands = shlex.split(line, comments=True), typer.main.get_group(app).commands
    name, *rest = words if words[0] in commands else ["open", *words]
    options = commands[name].make_context(name, rest).params
    if name == "train":
        assert load_recipe(options["recipe"], options["settings"] or ())
    if name == "study" and options["name"]:
        assert study_path(options["name"])


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda path: path.name)
def test_each_link_leads_somewhere(page):
    for file, _, heading in (link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", PAGES[page])):
        target = (page.parent / file).resolve() if file else page
        assert target.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_python_examples_run(scans, monkeypatch, capsys):
    """Those that need other files than a folder of scans are marked `py`."""
    monkeypatch.chdir(scans.parent)
    exec("".join(blocks("python")), {})
    assert len(re.findall(r"^\w+/.*synthetic.png \w+", capsys.readouterr().out, re.MULTILINE)) == 8


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("octreview/**/__init__.py")}
    assert set(listed) == found | {"octreview.recipes", "octreview.resources"}


def test_every_resource_is_installed():
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-data"]["*"]
    files = [path for name in ("octreview", "resources", "training") for path in (ROOT / name).rglob("*.*")]
    assert {path.suffix for path in files} <= {".py", ".pyc", *(Path(pattern).suffix for pattern in patterns)}
