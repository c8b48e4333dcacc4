"""The rules of docs/architecture.md that import-linter does not hold."""

import ast
from collections import defaultdict

from tests.conftest import ROOT

EXAMS = ROOT / "scinti" / "exams"


def test_no_folder_has_more_than_fourteen_files():
    counts = {path.parent: len(list(path.parent.glob("*.py"))) for path in EXAMS.rglob("__init__.py")}
    assert {folder: count for folder, count in counts.items() if count > 14} == {}


def test_within_an_examination_a_constant_has_one_value():
    values = defaultdict(set)
    for path in EXAMS.rglob("*.py"):
        if "train" in path.parts:  # Each network has its own seed and sizes.
            continue
        for node in (node for node in ast.parse(path.read_text(encoding="utf-8")).body if isinstance(node, ast.Assign)):
            (target,) = node.targets
            pairs = (
                zip(target.elts, getattr(node.value, "elts", ()), strict=False)
                if hasattr(target, "elts")
                else [(target, node.value)]
            )
            for name, value in pairs:
                if isinstance(value, ast.Constant):
                    values[path.relative_to(EXAMS).parts[0], name.id].add(value.value)
    assert {name: own for name, own in values.items() if len(own) > 1} == {}
