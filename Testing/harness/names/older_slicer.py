"""Names that the module uses and the oldest supported Slicer lacks. The harness itself runs the newest."""

import ast
import re

import vtk

from harness.names.declarations import without_comments


def used_but_absent(module_folder, newest, oldest):
    """Functions and options of `slicer.util`, and the C++ classes, methods and constants that came in between."""
    functions = {getattr(it, "name", None): it for it in ast.parse(_util(oldest).read_text()).body}
    added = _header_words(newest) - _header_words(oldest)
    for path in [*module_folder.glob("*.py"), *module_folder.glob("*Lib/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute):
                is_util = ast.unparse(node.value) == "slicer.util"
                if node.attr not in functions if is_util else node.attr in added and not _is_vtks_own(node.attr):
                    yield f"{path.name}: {ast.unparse(node)}"
            elif isinstance(node, ast.Call) and ast.unparse(node.func).startswith("slicer.util."):
                parameters = getattr(functions.get(getattr(node.func, "attr", "")), "args", None)
                if parameters and not parameters.kwarg:
                    unknown = {it.arg for it in node.keywords} - {it.arg for it in parameters.args} - {None}
                    yield from (f"{path.name}: {ast.unparse(node.func)}({name}=)" for name in unknown)


def _util(root):
    return root / "Base" / "Python" / "slicer" / "util.py"


def _header_words(root):
    words = set()
    for header in root.rglob("vtk*.h"):
        text = without_comments(header)
        words.update(re.findall(r"\b(?:vtk|[A-Z])\w+", text))
        for name in re.findall(r"vtk\w*Macro\(\s*(\w+)", text):
            words.update((f"Get{name}", f"Set{name}", f"{name}On", f"{name}Off"))
    return words


def _is_vtks_own(name):
    return hasattr(vtk, name) or any(hasattr(it, name) for it in vars(vtk).values() if isinstance(it, type))
