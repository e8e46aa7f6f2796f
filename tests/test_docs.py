"""The manual agrees with the product."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

from critperiod import Lab, open_study, summarize
from critperiod.findings.verdict import verdict
from critperiod.spec.files import parse_spec

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_the_results_page_is_current():
    assert read("docs/results.md") == runpy.run_path(ROOT / "docs/tools/results.py")["page"]()


@pytest.mark.parametrize("name", ["paper", "head-start", "deprivation", "deprivation-both"])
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


def test_the_findings_on_checkpoints_hold():
    paper, findings = open_study("paper"), " ".join(read("docs/findings.md").split())
    late = [
        Lab(study, *each, foil="relation").metrics()
        for study in (paper, open_study("head-start"))
        for each in study.checkpoints
        if each.step >= 600
    ]
    assert f"the {len(late)} shipped checkpoints" in findings
    assert max(each["text"] for each in late) < 0.13
    assert all(0.36 < each["group_match"] < 0.61 for each in late)
    last = pd.DataFrame(Lab(paper, "early", seed, 600).probes().iloc[-1] for seed in range(6))
    means = last[["own", "refit", "refit_readout"]].mean().tolist()
    assert means == pytest.approx([0.12, 0.88, 0.70], abs=0.01)
    control = {"late": range(1, 301), "early": range(351, 601)}
    runs = paper.runs.items()
    losses = [loss for run, r in runs for at, loss in r.losses.items() if at in control[run.arm]]
    assert losses == pytest.approx([0.69] * len(losses), abs=0.006)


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
