"""A table of curves, from its upload to a saved figure."""

import io
import json
import re
import shutil
import zipfile
from xml.etree import ElementTree

import pytest
from browsing import choose, listed, save_figure, settle, unfold, visit
from playwright.sync_api import expect
from sample_curves import curves, run_files, wide

pytestmark = pytest.mark.slow

# Eight seeds of two arms. Dropout leads by 4 points, give or take, from step 10 on.
CURVES = "Versuch;seed;step;accuracy\n" + "".join(
    f"{arm};{seed};{step};{60 + seed + lead * (4 + (seed - 3.5) / 8):.4f}\n".replace(".", ",")
    for arm, lead in (("<b>Dropout</b>", 1), ("plain", 0))
    for seed in range(8)
    for step in (10, 20, 40)
)


@pytest.fixture(autouse=True)
def _clear_workspace(server):
    yield
    shutil.rmtree(server.home / "workbench", ignore_errors=True)


def pick(page, label, option):
    choose(page.get_by_role("combobox", name=label), option)


def enter(page, role, label, text):
    page.get_by_role(role, name=label).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def test_a_csv_goes_from_upload_to_a_saved_figure(page, server):
    visit(page, f"{server.url}/evidence?view=curves")
    finding, asked = page.locator(".finding"), page.get_by_test_id("stAlert")
    expect(finding).to_contain_text("Sharp leads at first")
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": CURVES.encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(asked).to_contain_text("the arm?")
    settle(page)
    pick(page, "Twin (arm)", "Versuch")
    for arm in ("<b>Dropout</b>", "plain"):
        pick(page, "Two twins (arms)", arm)
    enter(page, "textbox", "Three readings", "10, 21, 40")
    expect(asked).to_contain_text("the nearest is 20")
    enter(page, "textbox", "Three readings", "10, 20, 40")
    expect(asked).to_contain_text("Smallest gap")
    enter(page, "spinbutton", "Smallest gap", "0.005")
    verdict = re.compile(r"Critical period.*67\.5000 for <b>Dropout</b>.*63\.5000 for Plain")
    expect(finding).to_contain_text(verdict)

    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, page.url)  # the file and the answers are still there
    expect(finding).to_contain_text(verdict)
    expect(finding).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("textbox", name="Three readings")).to_have_value("10, 20, 40")
    words = " ".join(ElementTree.parse(save_figure(page, "svg")).getroot().itertext())
    assert "<b>Dropout</b>" in words
    assert "From mine.csv, seeds 0-7" in words


def upload(page, files):
    settle(page)
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    expect(page.get_by_role("button", name="Forget")).to_be_visible()
    settle(page)


def answer(page, readings):
    for arm in ("early", "late"):
        pick(page, "Two twins (arms)", arm)
    enter(page, "textbox", "Three readings", readings)
    enter(page, "spinbutton", "Smallest gap", "1")


def test_a_zip_of_runs_goes_to_a_verdict_and_answers_stay_with_their_measure(page, server):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for (arm, seed), run in curves().groupby(["arm", "seed"]):
            log = [
                {"step": 100 * step + seed, "eval_accuracy": score, "eval_wer": 100 - score}
                for step, score in zip(run["step"], run["accuracy"], strict=True)
            ]
            folder = f"runs/{arm}_{seed}_1900000{len(arm)}{seed}0"
            for done in (3, 5):
                state = json.dumps({"epoch": 1, "global_step": done, "log_history": log[:done]})
                archive.writestr(f"{folder}/checkpoint-{done}/trainer_state.json", state)
            archive.writestr(f"{folder}/config.json", '{"layers": 2}')
    visit(page, f"{server.url}/evidence?view=curves")
    finding, asked = page.get_by_test_id("stMain"), page.get_by_test_id("stAlert")
    upload(page, {"runs.zip": file.getvalue()})
    expect(asked).to_contain_text("time stamp")
    expect(page.get_by_role("combobox", name="Encoding")).to_be_hidden()  # it was not asked for
    enter(page, "textbox", "Pattern of run names", "{arm}_{seed}_*")
    pick(page, "Measure", "eval_wer")
    answer(page, "1,000, 2,000, 4,000")
    expect(page.get_by_role("textbox", name="Three readings")).to_have_value("1000, 2000, 4000")
    expect(asked).to_contain_text("Better is")
    expect(finding).to_contain_text("No verdict.")
    pick(page, "Better is", "Lower")
    expect(finding).to_contain_text("Critical period.")
    expect(finding).to_contain_text("32.50 for Early and 36.50")
    expect(finding).to_contain_text("at most 7 away")
    expect(page.locator(".finding")).to_be_in_viewport(ratio=1)

    pick(page, "Measure", "eval_accuracy")
    expect(page.get_by_role("spinbutton", name="Smallest gap")).to_have_value("")
    enter(page, "spinbutton", "Smallest gap", "5")
    expect(finding).to_contain_text("Higher is better.")
    pick(page, "Measure", "eval_wer")
    expect(page.get_by_role("spinbutton", name="Smallest gap")).to_have_value("1")
    expect(finding).to_contain_text("Lower is better.")


def test_the_start_is_asked_for_only_where_a_delay_is_not_ruled_out(page, server):
    rows = [
        f"{arm},{seed},{50_000 + step},{score + seed / 10}"
        for seed in range(6)
        for step in (400, 600, 1000)
        for arm, score in (("early", 90), ("late", 60 + step / 500))
    ]
    visit(page, f"{server.url}/evidence?view=curves")
    upload(page, {"tuned.csv": "\n".join(["arm,seed,step,accuracy", *rows]).encode()})
    expect(page.get_by_role("spinbutton", name="Start of the blocks")).to_have_count(0)
    answer(page, "50400, 50600, 51000")
    expect(page.locator(".finding")).to_contain_text("train longer")
    enter(page, "spinbutton", "Start of the blocks", "50000")
    expect(page.locator(".finding")).to_contain_text("Critical period.")
    expect(page.get_by_role("spinbutton", name="Start of the blocks")).to_have_value("50000")


def test_files_of_seeds_add_up_and_another_table_replaces_them(page, server):
    visit(page, f"{server.url}/evidence?view=curves")
    files = {name: text.encode() for name, text in run_files("{}-seed{}.csv").items()}
    for arm in ("early", "late"):
        upload(page, {name: data for name, data in files.items() if name.startswith(arm)})
    expect(page.get_by_role("button", name="Forget 16 files")).to_be_visible()
    answer(page, "10, 20, 40")
    expect(page.locator(".finding")).to_contain_text("67.50 for Early and 63.50")

    export = wide("{}-{} - acc").merge(wide("{}-{} - loss"))
    upload(page, {"export.csv": export.to_csv(index=False).encode()})
    expect(page.get_by_role("button", name="Forget export.csv")).to_be_visible()
    assert listed(page.get_by_role("combobox", name="Measure")) == ["acc", "loss"]


def test_a_users_words_become_no_link_icon_or_arrow(page, server):
    arms, metric = (
        ("WWW.x.org", "Ann@x.org"),
        "Accuracy http://x.org :streamlit: :smile: a -> b >= c",
    )
    text = CURVES.replace("<b>Dropout</b>", arms[0]).replace("plain", arms[1])
    text = text.replace("Versuch", "arm").replace("accuracy", metric)
    visit(page, f"{server.url}/evidence?view=curves")
    file = {"name": "www.mine.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)
    asked, main = page.get_by_test_id("stAlert"), page.get_by_test_id("stMain")
    expect(asked).to_contain_text("It has 'WWW.x.org', 'Ann@x.org'.")
    expect(main).to_contain_text(f"'{metric}' as metric")
    expect(main.locator("a[href*='x.org'], a[href*=mine]")).to_have_count(0)
    settle(page)
    for arm in arms:
        pick(page, "Two twins (arms)", arm)
    enter(page, "textbox", "Three readings", "10, 20, 40")
    enter(page, "spinbutton", "Smallest gap", "0.005")
    pick(page, "Better is", "Higher")
    expect(page.locator(".finding")).to_contain_text("Ann@x.org stays behind")
    unfold(page, "The evidence behind this")
    expect(main).to_contain_text(f"({metric}, seeds")
    expect(main).to_contain_text("WWW.x.org − Ann@x.org, is")
    expect(main.locator("a[href*='x.org'], a[href*=mine]")).to_have_count(0)
