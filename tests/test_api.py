"""The public API explains itself to `help` and to editors, and a type's name means one thing."""

import ast
import doctest
import inspect
import re
from collections import Counter
from pathlib import Path
from typing import Unpack, get_origin

import pytest
from pydantic import BaseModel

import critperiod

PACKAGE = Path(critperiod.__file__).parent
MANUAL = (PACKAGE.parent / "docs/python.md").read_text("utf-8")
NAMES = {name: getattr(critperiod, name) for name in critperiod.__all__}
# The members of the public classes that the manual names.
MEMBERS = {
    f"{name}.{member}": inspect.getattr_static(kind, member)
    for name, kind in NAMES.items()
    if inspect.isclass(kind) and not issubclass(kind, Exception)
    for member in sorted(set(dir(kind)) - set(dir(BaseModel)))
    if f"`{member}`" in MANUAL or f"`{'lab.' if 'Lab' in name else ''}{member}(" in MANUAL
}
METHODS = {name: each for name, each in MEMBERS.items() if inspect.isfunction(each)}
CALLABLES = {name: each for name, each in (NAMES | METHODS).items() if name != "CritperiodError"}


@pytest.mark.parametrize("name", CALLABLES)
def test_a_docstring_has_each_argument_the_result_and_an_example(name):
    text = inspect.getdoc(CALLABLES[name])
    signature = inspect.signature(CALLABLES[name])
    arguments = [each for each in signature.parameters.values() if each.name != "self"]
    hidden = [each for each in arguments if each.kind is each.VAR_KEYWORD]
    assert all(get_origin(each.annotation) is Unpack for each in hidden)  # which editors complete
    described = re.findall(r"^ {4}\*{0,2}(\w+):", text, re.MULTILINE)
    assert [each.name for each in arguments if each.name not in described] == []
    sections = re.findall(r"^(\w+):$", text, re.MULTILINE)
    assert "Example" in sections
    if not inspect.isclass(CALLABLES[name]) and signature.return_annotation is not None:
        assert "Returns" in sections


@pytest.mark.parametrize("name", NAMES | MEMBERS)
def test_a_docstrings_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc((NAMES | MEMBERS)[name])
    assert text
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0


def test_no_two_classes_share_a_name():
    modules = (ast.parse(file.read_text("utf-8")) for file in PACKAGE.rglob("*.py"))
    classes = (node for module in modules for node in module.body if isinstance(node, ast.ClassDef))
    counts = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert [name for name, count in counts.items() if count > 1] == []
