"""The manual agrees with the product."""

import re
import runpy
from pathlib import Path

import pytest

from critperiod import open_study, summarize
from critperiod.findings.verdict import verdict
from critperiod.spec.files import parse_spec

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_the_results_page_is_current():
    assert read("docs/results.md") == runpy.run_path(ROOT / "docs/tools/results.py")["page"]()


@pytest.mark.parametrize("name", ["paper", "head-start", "deprivation"])
def test_the_readme_gives_each_studys_verdict(name):
    (row,) = re.findall(rf"^\| `{name}` \|.*", read("README.md"), re.MULTILINE)
    assert row.endswith(f"| {verdict(open_study(name)).title} |")
    assert f"| {len(summarize(name)['seeds'])} |" in row


def test_every_interval_in_the_findings_is_in_the_results():
    intervals = re.findall(r"[+−][\d.]+ \[.*?\]", " ".join(read("docs/findings.md").split()))
    assert len(intervals) > 9
    assert [each for each in intervals if each not in read("docs/results.md")] == []


def test_every_share_in_the_readme_is_in_the_findings():
    shares = set(re.findall(r"[\d.]+%", read("README.md")))
    assert len(shares) > 5
    assert shares <= set(re.findall(r"[\d.]+%", read("docs/findings.md")))


def test_the_example_spec_is_valid():
    (example,) = re.findall(r"```toml\n(.*?)```", read("docs/studies.md"), re.DOTALL)
    assert parse_spec(example.encode(), "example").steps == 400


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]+))?", read(page)):
            assert (found := page.parent / (target or page.name)).exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(found), f"{page.name}: {target}#{anchor}"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
