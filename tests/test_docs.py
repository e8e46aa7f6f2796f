"""The manual agrees with the product."""

import re
import runpy
import tomllib
from itertools import chain, takewhile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from critperiod import Edit, Lab, open_study, summarize
from critperiod.findings.dictionaries import NEGLIGIBLE, DictionaryCost
from critperiod.findings.verdict import verdict
from critperiod.spec.files import parse_spec
from critperiod.training.plan import BREAK_EVEN

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text("utf-8")


def shares_in(name):
    """The percentages of each paragraph, list item and table row, as they are written."""
    passages = re.split(r"\n(?=\n|- |\|)", read(name))
    return [re.findall(r"[\d.]+%", passage) for passage in passages]


def take_out(passages, *shares):
    """Finds `shares` side by side in one passage, in any words, and removes them from it."""
    for found in passages:
        for start in range(len(found)):
            if tuple(found[start : start + len(shares)]) == shares:
                del found[start : start + len(shares)]
                return
    pytest.fail(f"no passage has {shares}")


def percents(*shares):
    return [f"{share:.0%}" for share in shares]


@pytest.mark.parametrize("name", ["results", "glossary"])
def test_a_generated_page_is_current(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/tools")
    assert read(f"docs/{name}.md") == runpy.run_path(ROOT / f"docs/tools/{name}.py")["page"]()


def test_the_requirements_are_the_apps_and_every_tested_version_is_allowed():
    def pins(name):
        return dict(re.findall(r"^([\w-]+)==(\S+)$", read(name), re.MULTILINE))

    project = tomllib.loads(read("pyproject.toml"))["project"]
    needed = [*map(Requirement, project["dependencies"])]
    assert sorted(pins("requirements.txt")) == sorted(each.name for each in needed)
    assert "-c requirements.txt" in read("constraints.txt").splitlines()
    tested = pins("requirements.txt") | pins("constraints.txt")
    for each in [*needed, *map(Requirement, chain(*project["optional-dependencies"].values()))]:
        assert each.name == project["name"] or tested[each.name] in each.specifier


@pytest.mark.parametrize(
    "name", ["paper", "relations", "head-start", "deprivation", "deprivation-both"]
)
def test_the_readme_gives_each_studys_verdict(name):
    (row,) = re.findall(rf"^\| `{name}` \|.*", read("README.md"), re.MULTILINE)
    assert row.endswith(f"| {verdict(open_study(name)).title} |")
    assert f"| {len(summarize(name)['seeds'])} |" in row


def numbers_in(text):
    """The numbers as they are written, without signs, code or the addresses of links."""
    return re.findall(r"\d+(?:[.,]\d+)*%?", re.sub(r"`.*?`|\]\(.*?\)", "", text))


def section_of(page, anchor):
    """The text under a heading, up to the next heading that is as high."""
    parts = re.split(r"^(#+) (.*)", read(page), flags=re.MULTILINE)[1:]
    headings = list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    start = [anchor_of(title) for _, title, _ in headings].index(anchor)
    (level, _, text), *later = headings[start:]
    below = takewhile(lambda heading: len(heading[0]) > len(level), later)
    return text + "".join(text for *_, text in below)


def test_each_finding_has_at_most_three_numbers_and_links_to_where_the_results_have_them():
    passages = read("docs/findings.md").split("\n\n")
    findings = [each for each in passages if each.startswith("- **")]
    assert len(findings) > 30
    assert [each for each in passages if each not in findings and numbers_in(each)] == []
    for finding in findings:
        linked = re.findall(r"\(results\.md#(.*?)\)", finding)
        assert linked, finding
        tables = " ".join(section_of("docs/results.md", anchor) for anchor in linked)
        assert len(numbers_in(finding)) <= 3, finding
        assert set(numbers_in(finding)) <= set(numbers_in(tables)), finding


def share(name, arm):
    """The mean share of color swaps passed at the end."""
    study = open_study(name)
    step, split = study.spec.steps, study.spec.primary.split
    rows = study.metrics.set_index(["arm", "step", "split", "foil"]).sort_index()
    return rows.loc[(arm, step, split, "color"), "text"].mean()


def test_every_share_in_the_readme_comes_from_its_study():
    def both(name, arms=("early", "late")):
        return percents(*(share(name, arm) for arm in arms))

    slider = ["100%"]
    claims = [
        both("deprivation"),
        both("deprivation-both"),
        both("deprivation", ("late", "therapy")),
    ]
    claims.append(slider)
    passages = shares_in("README.md")
    for claim in claims:
        take_out(passages, *claim)
    assert list(chain(*passages)) == []


def test_the_readmes_first_use_turns_out_as_it_says():
    lab = Lab("paper", "late", 0, 600)  # which Interventions opens on
    passed = [lab.metrics([Edit(layer=layer)])["text"] for layer in (2, 0)]
    assert passed[0] > 0.95 > 0.05 > passed[1]


def test_the_shipped_studies_do_not_rely_on_their_dictionaries():
    """The README and docs/findings.md say so."""
    for kind in ("", "-caption", "-answer", "-relation", "-graph", "-transfer"):
        assert DictionaryCost(open_study(f"confounded{kind}")).cost("catt") < NEGLIGIBLE


def test_the_threshold_for_compiling_is_the_codes_and_stands_once():
    figure = f"{BREAK_EVEN:,} updates"
    assert [p.name for p in ROOT.glob("docs/*.md") if figure in read(p)] == ["training.md"]


def test_the_verdict_on_exported_curves_can_be_had_as_the_manual_says(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = read("docs/own-experiment.md").replace("\\\n", "")
    export, file, judge = re.findall(
        r"^critperiod (export .*) > (.*)\ncritperiod (.*)", lines, re.M
    )[0]
    Path(file).write_text(cli(*export.split())[1], "utf-8")
    assert "**Critical period" in cli(*judge.split())[1]


def test_the_example_spec_is_valid():
    (example,) = re.findall(r"```toml\n(.*?)```", read("docs/studies.md"), re.DOTALL)
    assert parse_spec(example.encode(), "example").steps == 400


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]+))?", read(page)):
            assert (found := page.parent / (target or page.name)).exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(found), f"{page.name}: {target}#{anchor}"


def test_the_readme_lists_every_page_and_other_files_name_only_pages_that_exist():
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
    assert set(re.findall(r"docs/[\w-]+\.md", read("README.md"))) == pages
    folders = [ROOT / name for name in ("critperiod", "pages", "lab", "examples")]
    kinds = (".py", ".toml", ".md", ".ipynb", ".js")
    for file in (file for folder in folders for file in folder.rglob("*") if file.suffix in kinds):
        assert set(re.findall(r"docs/[\w-]+\.md", read(file))) <= pages, file


def anchors(page):
    titles = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return set(map(anchor_of, titles))


def anchor_of(title):
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
