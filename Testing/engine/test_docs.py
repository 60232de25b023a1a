"""The manual's links, paths and names are real, and its examples for plain Python run."""

import pkgutil
import re

import nibabel
import numpy as np
import pytest

from attgan import io
from attgan.cli.main import main
from attgan.phantom import make_pair
from attgan.pipeline import plan, register
from attgan.pipeline.stages import refine
from attgan.settings import PRESETS, Settings
from manual import DOCS, PAGES, ROOT, examples

MODULE = ROOT / "AttGANRegistration"


def text_of(page):
    return page.read_text("utf-8")


def prose_of(page):
    return re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    links = links_of(page)
    assert [link for link, to, anchor in links if not to.exists() or (anchor and anchor not in anchors_of(to))] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert {to for _, to, _ in links_of(index)} == {page.resolve() for page in DOCS.rglob("*.md") if page != index}


def test_every_source_path_exists():
    pattern = r"(?<![\w/.-])(?:attgan|AttGANRegistration|AttGANRegistrationLib|Testing|\.ci)/[\w./-]*(?<!\.)"
    paths = {path for page in PAGES for path in re.findall(pattern, text_of(page))}
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists() and not (MODULE / path).exists()] == []


def test_the_layout_names_every_part_of_the_engine():
    layout = text_of(DOCS / "reference/development.md").split("## Layout")[1].split("## ")[0]
    named = re.findall(r"`(\w+)/?`", " ".join(re.findall(r"^\| (`.+?) \|", layout, re.MULTILINE)))
    assert set(named) == {it.name for it in pkgutil.iter_modules([str(MODULE / "attgan")])} - {"__main__"}


def test_every_dotted_name_exists():
    for name in {name for page in PAGES for name in re.findall(r"`(attgan(?:\.\w+)+)", text_of(page))}:
        pkgutil.resolve_name(name)


def test_the_code_names_only_pages_that_exist():
    sources = [*MODULE.rglob("*.py"), *MODULE.rglob("*.ui"), *(ROOT / "Testing").rglob("*.py")]
    named = {page for source in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", text_of(source))}
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_every_preset_and_decision_is_listed():
    presets = text_of(DOCS / "reference/command-line.md")
    assert [name for name in PRESETS if f"| `{name}` |" not in presets] == []
    source = "".join(map(text_of, (MODULE / "attgan/pipeline/decisions").glob("*.py")))
    names = {it.format(side="fixed", number=1) for it in re.findall(r'Decision\(\s*f?"(.+?)"', source)}
    assert len(names) > 20
    assert [name for name in names if f"`{name}`" not in text_of(DOCS / "reference/decisions.md")] == []


def test_the_examples_for_python_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("attgan.cli.main.tune_process", lambda: None)
    assert main(["demo", "--method", "rigid"]) == 0
    inputs = make_pair(40).inputs
    io.write_volume(inputs.fixed, "fixed.nii.gz")
    io.write_volume(inputs.moving, "moving.nii.gz")
    nibabel.Nifti1Image(np.ones((8, 8, 3), np.float32), np.eye(4)).to_filename("slice_over_time.nii.gz")
    capsys.readouterr()

    exec(examples("../README", "tutorial", "reference/files"), {})
    assert capsys.readouterr().out == "No problem found\n"
    assert len(io.read_cine("cine.nii.gz")) == 3


def test_the_added_method_registers(monkeypatch):
    names = {}
    exec(examples("how-to/add-a-method"), names)
    stages = [names["DEMONS"] if stage is refine.REFINE else stage for stage in plan.STAGES["refine"]]
    monkeypatch.setitem(plan.STAGES, "refine", stages)
    inputs = make_pair(40).inputs
    demons, affine = (register(inputs, Settings(method=method)).report for method in ("refine", "affine"))
    assert "demons" in demons["seconds"]
    assert demons["quality"]["dice"] > affine["quality"]["dice"]
    assert demons["quality"]["folded_cells"] == 0
