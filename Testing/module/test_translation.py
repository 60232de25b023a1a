"""What a user reads can be translated: Slicer's extraction tool finds it, under the context that is looked up later."""

import ast
import re
from xml.etree import ElementTree

import pytest
import slicer
from PyQt5 import QtCore

from AttGANRegistrationLib.installation import packages
from harness.application import MODULE_FOLDER

SOURCES = [
    path
    for path in sorted([*MODULE_FOLDER.glob("*.py"), *MODULE_FOLDER.glob("*Lib/**/*.py")])
    if "-*- i18n: disabled -*-" not in path.read_text()
]
NOT_READ_BY_USERS = ("logger.", "_referenced")
NOT_TO_TRANSLATE = (
    *("AttGAN Registration", "The AttGANRegistration contributors"),
    *("Binary labelmap", "Closed surface", "Reference image geometry", "Sequences."),  # Slicer's keys
    *("Could not fetch URL", "No matching distribution", "The user requested (constraint)"),  # looked for in pip's log
    *("Difference legend", "Inverse error", "Jacobian heatmap", "Jacobian legend", "Legend key"),  # also keys
    "Likely error",  # and so is this
    "AttGANRegistration is research software",  # looked for in a stored report
    "No module named ",  # looked for in an import error
    "color: ",  # a style sheet
)
LOOKS_LIKE_WORDS = re.compile(r"(?:^|\s)[A-Za-z]+[,:]? [a-z]{2,}\b(?!=)|^[A-Z][a-z]+[.:]+$")


def slips(code):
    """The tool rewrites `_("...")` as text, so it misses any other form of the call."""
    tree = ast.parse(code)
    exempt = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr) and type(node.value) is ast.Constant}
    translates = "from slicer.i18n import tr as _" in code
    for node in ast.walk(tree):
        called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if called in ("_", "translate") or called.startswith(NOT_READ_BY_USERS):
            exempt.update(ast.walk(node))
        if called == "_":
            is_plain = re.fullmatch(r"""_\(\s*(["']).+\1\s*\)""", ast.get_source_segment(code, node), re.DOTALL)
            if not (is_plain and isinstance(node.args[0], ast.Constant)) or re.search(r"\{\d*\}", node.args[0].value):
                yield node.lineno, "not one plain string with named fields"
        elif translates and _binds_underscore(node):
            yield node.lineno, "_ is hidden by a variable"
        elif isinstance(node, ast.Constant) and node not in exempt and _is_for_users(node.value):
            yield node.lineno, f"not translated: {node.value[:60]}"


def _binds_underscore(node):
    is_assigned = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    return (node.id if is_assigned else getattr(node, "arg", "")) == "_"


def _is_for_users(value):
    return isinstance(value, str) and LOOKS_LIKE_WORDS.search(value) and not value.startswith(NOT_TO_TRANSLATE)


def test_every_sentence_goes_through_tr_in_a_form_that_the_tool_finds():
    assert [f"{path.name}:{line}: {slip}" for path in SOURCES for line, slip in slips(path.read_text())] == []


@pytest.mark.parametrize(
    "line",
    [
        'label.text = "Runs on the CPU"',
        'x = f"{n} cells are folded"',
        '_(f"{n} cells")',
        "_(words)",
        '_("a" + "b")',
        '_("{} cells")',
        "_, a = pair",
        """_('"{name}" is ' "mixed")""",
    ],
)
def test_that_check_catches_each_kind_of_slip(line):
    assert list(slips(f"from slicer.i18n import tr as _\n{line}"))


def test_every_text_of_the_forms_is_translatable():
    for path in (MODULE_FOLDER / "Resources" / "UI").glob("*.ui"):
        form = ElementTree.parse(path)
        assert form.findtext("class"), path  # the context
        texts = [
            it.find("string") for it in form.iter("property") if it.get("name") in ("text", "toolTip", "noneDisplay")
        ]
        assert [text.text for text in texts if text.get("notr")] == [], path


def test_a_file_of_a_subpackage_is_translated_under_the_context_that_the_tool_gives_it():
    class Translator(QtCore.QTranslator):
        def isEmpty(self):
            return False

        def translate(self, context, text, *_):
            return "unter 100 MB" if (context, text) == ("installation.packages", "under 100 MB") else None

    translator = Translator()
    slicer.app.installTranslator(translator)
    try:
        assert packages.download_size([]) == "unter 100 MB"
    finally:
        slicer.app.removeTranslator(translator)
