"""Reads what Slicer's and CTK's source declares. Python reaches a C++ method only if moc or a decorator exposes it."""

import ast
import re
from pathlib import Path

_SECTION = re.compile(r"^\s*((?:public|protected|private)(?: +(?:slots|Q_SLOTS))?|signals|Q_SIGNALS) *:", re.MULTILINE)
_PYTHON_FILES = {"slicer.i18n": "i18n.py", "slicer.packaging": "packaging.py", "PyTorchUtilsLogic": "PyTorchUtils.py"}


def without_comments(path):
    return re.sub(r"//.*|/\*(?s:.*?)\*/", "", path.read_text(errors="replace"))


class Source:
    def __init__(self, roots):
        """`roots` are folders by the name to write for them."""
        self._roots = roots
        self.files = {path.name: path for root in roots.values() for path in sorted(root.rglob("*")) if path.is_file()}

    def shown(self, path):
        return next(Path(name, path.relative_to(root)) for name, root in self._roots.items() if root in path.parents)

    def ancestry(self, name):
        """A C++ class and its first bases, down to the one that is Qt's."""
        if f"{name}.h" not in self.files:
            return [name]
        return [name, *self.ancestry(re.match(r"\s*:\s*(?:virtual +)?public +(\w+)", self._body(name))[1])]

    def cpp_members(self, name):
        """{name: (kind, file)}. A property hides any method of its name."""
        members = {}
        for owner in reversed(self.ancestry(name)[:-1]):
            for file in (path for name, path in self.files.items() if name.endswith("PythonQtDecorators.h")):
                wrapped = re.findall(rf"static_{owner}_(\w+)\(|(\w+)\({owner} ?\*", without_comments(file))
                members |= {static or method: ("decorator", file) for static, method in wrapped}
            for member, kind in _exposed(self._body(owner)):
                if members.get(member, ("",))[0] != "property" or kind == "property":
                    members[member] = kind, self.files[f"{owner}.h"]
        return members

    def python_members(self, name):
        """{name: (parameter names, file)} of a module, or of a class with what its methods assign to `self`."""
        file = self.files.get(_PYTHON_FILES.get(name, "ScriptedLoadableModule.py"))
        scope = ast.parse(file.read_text())
        if not name.startswith("slicer."):
            scope = next(node for node in scope.body if getattr(node, "name", "") == name)
        assigned = (it.attr for it in ast.walk(scope) if isinstance(it, ast.Attribute) and type(it.ctx) is ast.Store)
        members = dict.fromkeys(assigned, ((), file))
        for node in scope.body:
            if isinstance(node, ast.FunctionDef):
                members[node.name] = [parameter.arg for parameter in node.args.args + node.args.kwonlyargs], file
        return members

    def _body(self, name):
        text = without_comments(self.files[f"{name}.h"])
        return re.search(rf"^class (?:\w+ +)?{name}\b(\s*:.*?)^}};", text, re.DOTALL | re.MULTILINE)[1]


def _exposed(body):
    parts = _SECTION.split(body)
    for section, text in zip(parts[1::2], parts[2::2], strict=True):
        section = section.lower().replace("q_", "")
        for statement in re.split("[;}]", text):
            if call := re.search(r"(\w+)\s*\(([^)]*)\)", statement):
                if section == "signals":
                    types = (re.match(r"\s*(?:const )?([\w:]* ?\*?)", it)[1] for it in call[2].split(","))
                    yield f"{call[1]}({','.join(types).replace(' ', '')})", "signal"
                elif section == "public slots":
                    yield call[1], "slot"
                elif section == "public" and "Q_INVOKABLE" in statement:
                    yield call[1], "invokable"
    for enum, values in re.findall(r"enum (\w+)\s*{([^}]*)}", body):
        if re.search(rf"Q_(?:ENUM|FLAG)S?\([^)]*\b{enum}s?\b", body):
            yield from ((name, "enum") for name in re.findall(r"(?:^|,)\s*(\w+)", values))
    yield from ((name, "property") for name in re.findall(r"Q_PROPERTY\([^)]*?(\w+)\s+READ", body))
