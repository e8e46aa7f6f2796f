"""The lab as a student gets it: blank, answered wrongly, and filled in from the solutions."""

import ast
import re
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import critperiod as cp
from critperiod.analysis.notation import signed
from critperiod.spec.files import dump_spec

ROOT = Path(__file__).parents[2]
BLANK = re.compile(r"^(\w+) = \.\.\.$", re.MULTILINE)

# A wrong answer, and a part of the hint that it should get.
MISTAKES = [
    ("check.seed('7')", "whole number"),
    ("check.seed(2003)", "0 to 1999"),
    ("check.chance(25)", "For 90%"),
    ("check.chance(0.5)", "Both images"),
    ("check.chance(0.75)", "two coins"),
    ("check.guesses(0.5, ...)", "both lines"),
    ("check.gap(gap + 0.1, pair)", "table|order"),
    ("check.gain(gain + 0.1, pair)", "bottom row|order"),
    ("check.treatment('shape')", "in gray"),
    ("check.enough(pair)", "needs 6 pairs, and the folder has 1"),
    ("check.gaps(gaps[:2], everyone)", "each seed"),
    ("check.gaps(gaps + 3, everyone)", "one column"),
    ("check.foil(caption, caption)", "must be false"),
    ("check.foil('purple cross above cyan square', caption)", "no new word"),
    ("check.foil('cyan square above purple triangle', caption)", "blind to shape"),
    ("check.foil('pink square above cyan triangle', caption)", "do not know “pink”"),
    ("check.photo_foil(photo, photo)", "caption itself"),
    ("check.photo_foil('a dog sleeps', photo)", "only move them"),
]
# A usual pair, and one whose Early took shape as its cue.
TABLE = "check.outcome(type(table)({{'early': {}, 'late': [0.16, 1]}}, ['color', 'shape']))"
OUTCOMES = [TABLE.format([0.9, 0.95]), TABLE.format([0.22, 0.98])]


def solutions():
    """By name, the line that fills each blank."""
    text = (ROOT / "lab/solutions.md").read_text("utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    return {line.partition(" = ")[0]: line for line in code.splitlines()}


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def printed(cell):
    return " ".join("".join(output.get("text", "") for output in cell.outputs).split())


def shown(cell, kind):
    return "".join(output.get("data", {}).get(kind, "") for output in cell.outputs)


def shorten(file):
    """A hundredth of the updates, for a model of one narrow layer."""
    data = tomllib.loads(file.read_text("utf-8"))
    for arm in data["arms"].values():
        arm["phases"] = [dict(phase, steps=phase["steps"] // 100) for phase in arm["phases"]]
    data["readings"] = {name: step // 100 for name, step in data["readings"].items()}
    data["model"] = {"width": 4, "layers": 1, "heads": 1, "mlp": 4}
    data["evaluation"]["groups"] = 32
    file.write_text(dump_spec(cp.StudySpec.parse(data)), "utf-8")


@pytest.fixture
def handed_out(cli, tmp_path):
    assert cli("lab", "--out", tmp_path / "lab")[0] == 0
    return tmp_path / "lab"


def test_the_solutions_fill_exactly_the_blanks_and_the_notebook_keeps_to_the_public_api():
    notebook = nbformat.read(ROOT / "lab/lab.ipynb", 4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))
    code = "\n".join(cell.source for cell in code_cells(notebook))
    assert BLANK.findall(code) == list(solutions())
    assert code.count("...") == len(solutions())

    code += "\n" + (ROOT / "lab/check.py").read_text("utf-8")
    assert set(re.findall(r"\bcp\.(\w+)", code)) <= set(cp.__all__)
    imports = [n for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Import | ast.ImportFrom)]
    ours = {line for line in map(ast.unparse, imports) if "critperiod" in line}
    assert ours == {"import critperiod as cp"}

    text = "\n".join(cell.source for cell in notebook.cells)
    parts = re.findall(r"^## (\d\. .*) \((\d+) minutes\)$", text, re.MULTILINE)
    assert sum(int(minutes) for _, minutes in parts) == 90
    guide = (ROOT / "docs/teaching.md").read_text("utf-8")
    assert re.findall(r"^\| (\d\. .*?) \| (\d+) \|", guide, re.MULTILINE) == parts
    for arm in cp.load_spec(ROOT / "lab/design.toml").arms.values():
        assert re.findall(r": (\d+) updates \|", text) == [str(p.steps) for p in arm.phases]


def test_the_command_adds_solutions_only_when_asked_and_replaces_nothing(cli, handed_out):
    assert not (handed_out / "solutions.md").exists()
    (handed_out / "lab.ipynb").write_text("my work")
    status, _, error = cli("lab", "--out", handed_out)
    assert status == 1
    assert "lab.ipynb exists" in error
    assert cli("lab", "--out", handed_out, "--solutions")[0] == 0
    assert (handed_out / "lab.ipynb").read_text() == "my work"
    packaged = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]
    carried = packaged["build"]["targets"]["wheel"]["force-include"]
    assert {f"lab/{file.name}" for file in handed_out.iterdir()} <= set(carried)


def test_blanks_get_hints_and_the_solutions_run_to_the_end(handed_out, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # no workers, which would each load torch
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))  # no kernel of the user's
    shorten(handed_out / "design.toml")
    notebook = nbformat.read(handed_out / "lab.ipynb", 4)
    blank, answers = code_cells(notebook), solutions()

    def solve(source):
        source = BLANK.sub(lambda found: answers[found[1]], source)
        return source.replace("steps=150", "steps=2").replace("alone = False", "alone = True")

    solved = [nbformat.v4.new_code_cell(solve(cell.source)) for cell in blank]
    # Each blank once more, now that all it builds on is there.
    unfilled = [nbformat.v4.new_code_cell(c.source) for c in blank if BLANK.search(c.source)]
    wrong = [nbformat.v4.new_code_cell(source) for source, _ in MISTAKES]
    usual, shape_first = map(nbformat.v4.new_code_cell, OUTCOMES)
    (pooling,) = (cell.source for cell in solved if "gaps =" in cell.source)
    few = nbformat.v4.new_code_cell(f"everyone, scores = pair, scores[:1]\n{pooling}")
    notebook.cells = [*blank, *solved, *wrong, usual, shape_first, few, *unfilled]
    resources = {"metadata": {"path": handed_out}}
    NotebookClient(notebook, allow_errors=True, timeout=600, resources=resources).execute()

    assert [out.evalue for cell in notebook.cells for out in cell.outputs if "ename" in out] == []
    for cell in blank:
        if BLANK.search(cell.source) or "check.needs" in cell.source:
            assert printed(cell).startswith("Hint: "), cell.source
    assert all(printed(cell).startswith("Hint: Replace") for cell in unfilled)
    for cell, (_, hint) in zip(wrong, MISTAKES, strict=True):
        assert re.match(f"(Hint|Problem): .*({hint})", printed(cell)), cell.source
    assert printed(usual) == ""
    assert re.search("98%.*shape.*22%.*color.*Keep your seed", printed(shape_first))
    assert re.search(r"Mean gap: \S+ \(no interval.* 6 ", printed(few))
    for before, cell in zip(blank, solved, strict=True):
        assert not re.search("Hint|Problem", printed(cell)), printed(cell)
        assert "✓" in printed(cell) or not BLANK.search(before.source)
        if re.search(r"cp\.(plot|compose)", cell.source):
            assert shown(cell, "image/svg+xml").startswith("<svg"), cell.source

    def cell_with(code):
        (cell,) = (cell for cell in solved if code in cell.source)
        return cell

    pair, everyone = cp.open_study(handed_out / "work/pair-1012"), cp.pool(handed_out / "class")
    assert "Study “pair-1012”" in shown(cell_with("pair = cp.run"), "text/html")
    scores = cp.Lab(pair, "late", 1012, 7).scores()[0]
    drawn = re.findall(r'"s\d\d">(.*?)<', shown(cell_with("group=0"), "image/svg+xml"))
    assert [float(n.replace("−", "-")) for n in drawn[4:]] == pytest.approx(
        scores.ravel(), abs=0.01
    )
    assert cp.open_study(handed_out / "work/color-treatment-1012").spec.steps == 9
    assert everyone.seeds == [1012, *range(2001, 2006)]
    summary = cp.summarize(everyone)
    (gap,) = (row for row in summary["contrasts"] if (row["step"], row["metric"]) == (7, "text"))
    assert f"Mean gap: {signed(gap['delta'])} [{signed(gap['low'])}," in printed(
        cell_with("gaps =")
    )
    assert summary["reason"].replace(" ", "") in printed(cell_with("summary =")).replace(" ", "")
