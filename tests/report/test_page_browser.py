"""The page in a real browser, opened from a folder that holds nothing else."""

import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report.pages import MARKUP, build_page, store_folder, store_tones

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
CLEAN = "#datasets table[aria-label$='clean test']"
MARKERS = ".trace:not(:has(.textpoint)) .point"
PATIENCE_MS = 30_000  # for a busy machine

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome on PATH")]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    runs = store_folder(folder)
    alone = tmp_path_factory.mktemp("sent") / "alone.html"
    shutil.copy(build_page(folder), alone)
    return SimpleNamespace(address=alone.as_uri(), folder=folder / "report", **runs)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, report):
    """Opens the page. The test fails if the page logs an error, or asks for anything but itself."""
    troubles = []
    contexts = []

    def open_page(state="", address=report.address, **options):
        contexts.append(browser.new_context(offline=True, **{"viewport": {"width": 1300, "height": 700}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("request", lambda ask: ask.url.startswith((address, "blob:", "data:")) or troubles.append(ask))
        page.goto(address + state)
        page.wait_for_selector("body.ready")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []


def column(page, heading):
    table = page.locator(CLEAN)
    number = table.locator("th").all_text_contents().index(heading) + 1
    return table.locator(f"tbody tr:visible td:nth-child({number})")


def plot(page, title):
    card = page.locator(".plot").filter(has=page.locator("h3", has_text=title))
    card.scroll_into_view_if_needed()
    return card


def point_at(page, marker):
    box = marker.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_filters_narrow_tables_and_plots_and_outlast_back_and_reload(visit):
    page = visit()
    expect(page.locator("#overview h2").first).to_have_text("Findings")
    markers = plot(page, "WER against RTFx: corpus clean test").locator(MARKERS)
    expect(markers).to_have_count(7)
    page.get_by_role("group", name="Method").get_by_label("AR").check()
    expect(page.locator("#run-count")).to_have_text("4 of 10 runs")
    expect(column(page, "RTFx")).to_have_text(["40.0", "90.0"])
    expect(page.locator("#tuning")).to_be_visible()
    page.get_by_role("group", name="Batch size").locator("[value='4']").check()
    expect(column(page, "RTFx")).to_have_text(["40.0"])
    expect(plot(page, "WER against RTFx: corpus clean test").locator(MARKERS)).to_have_count(1)
    expect(page.locator("table[aria-label$='noisy test']:visible")).to_have_count(0)
    assert page.url.endswith("#method=AR&batch_size=4")

    page.go_back()
    expect(page.locator("#run-count")).to_have_text("4 of 10 runs")
    page.locator(CLEAN).get_by_role("button", name="RTFx").click()
    page.locator(CLEAN).get_by_role("button", name="RTFx").click()
    page.reload()
    expect(column(page, "RTFx")).to_have_text(["90.0", "40.0"])
    expect(page.locator(CLEAN)).to_be_in_viewport()
    page.get_by_role("group", name="Method").get_by_label("CTC").check()
    page.get_by_role("button", name="Clear filters").click()
    expect(column(page, "RTFx")).to_have_text(["1000", "300.0", "300.0", "210.0", "200.0", "90.0", "40.0"])
    page.goto(page.url + "&method=Lossless")
    expect(page.get_by_text("No run has all of these settings")).to_be_visible()


def test_a_point_gives_its_values_and_opens_its_run_again_and_again(visit, report):
    page = visit()
    card = plot(page, "WER against RTFx: corpus clean test")
    for _ in range(2):
        point_at(page, card.locator(MARKERS).first)
        expect(card.locator(".hovertext")).to_contain_text("RTFx 1000")
        expect(card.locator(".hovertext")).to_contain_text("<img")
        place = page.evaluate("scrollY")
        page.mouse.down()
        page.mouse.up()
        expect(page.locator("#run h2")).to_contain_text("<img src=x")
        assert page.url.endswith(f"#run={report.rival}")
        page.go_back()
        expect(card).to_be_in_viewport()
        assert page.evaluate("scrollY") == place
        page.mouse.move(0, 0)
        page.wait_for_timeout(400)  # or plotly would take the next click for a double one
    expect(page.locator(".canvas a, main img")).to_have_count(0)
    expect(page).to_have_title("draftbench report")


def test_a_run_by_keyboard_with_its_command_and_beside_another(visit, report):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    link = page.locator(f"{CLEAN} a[href*='{report.speculative}']")
    link.press("Enter")
    expect(page.locator("#run")).to_be_focused()
    expect(page.locator(".utterance")).to_have_count(7)
    worst = page.locator(".utterance").first
    expect(worst.locator("ins").first).to_have_text("zebra")
    expect(worst).to_contain_text(f"0.75 (threshold 0.7); verifier score 0.5 (threshold 0.2), weakest token “{MARKUP}”")
    expect(page.locator("#run .notes")).to_contain_text(MARKUP)
    page.locator("#run").get_by_role("button", name="Copy").press("Enter")
    expect(page.locator("#run .copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == MARKUP

    page.get_by_label("Side by side with").select_option(report.ar)
    expect(page.locator(".utterance .id")).to_have_text(["clip-6", "clip-5"])
    expect(page.locator(".utterance").last.locator(".transcript b")).to_have_text(["1 error", "0 errors"])
    expect(page.locator(".verdict")).to_contain_text("It has fewer errors in 0 rows, and more in 2.")
    expect(page.get_by_label("Side by side with")).to_be_focused()
    expect(page.locator("main img")).to_have_count(0)
    page.go_back()
    page.go_back()
    expect(link).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".utterance")).to_have_count(7)
    page.get_by_role("link", name="The whole report").click()
    expect(link).to_be_in_viewport()

    page.goto(f"{report.address}#run-{report.earlier}")  # as links were before
    expect(page.locator(".utterance")).to_have_count(9)
    page.goto(f"{report.address}#run=gone")
    expect(page.locator("#run h2")).to_have_text("No such run")


def test_downloads_are_the_reports_files_and_no_link_leaves_the_page(visit, report):
    page = visit("#at=downloads")
    expect(page.locator("#downloads")).to_be_in_viewport()
    for name in ("results.csv", "results.tex", "wer-rtfx-corpus-clean-test.csv"):
        with page.expect_download() as started:
            page.get_by_role("button", name=f"Download {name}").click()
        assert started.value.suggested_filename == name
        assert started.value.path().read_bytes() == (report.folder / name).read_bytes()
    expect(page.get_by_role("button", name=".pdf")).to_have_count(0)  # none was drawn
    expect(page.locator("a:not([href^='#'])")).to_have_count(0)


def test_a_dark_phone_has_nothing_off_its_screen(visit, report):
    page = visit(viewport={"width": 360, "height": 700}, color_scheme="dark", has_touch=True)
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.goto(f"{report.address}#run={report.speculative}&vs={report.rival}")
    expect(page.locator(".utterance").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Dark theme").tap()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_focus_stays_clear_of_the_bar_and_print_has_every_plot(visit):
    page = visit("#at=terms", color_scheme="dark")
    page.locator(f"{CLEAN} a").last.focus()
    page.evaluate("document.activeElement.scrollIntoView()")
    for _ in range(4):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate("""() => {
            const { x, y } = document.activeElement.getClientRects()[0];
            return document.elementFromPoint(x + 3, y + 3) === document.activeElement;
        }""")
    page.wait_for_selector(".main-svg")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".plot:has(.main-svg)").count() == page.locator(".plot").count() > 10
    assert page.locator("html").get_attribute("data-theme") == "light"
    assert page.locator("details.card:not([open])").count() == 0


def test_a_clip_plays(visit, tmp_path):
    store_tones(tmp_path)
    page = visit(address=build_page(tmp_path, audio=True).as_uri())
    page.locator("#datasets td a").click()
    expect(page.locator("audio")).to_have_count(2)
    duration_s = page.locator("audio").first.evaluate("async clip => { await clip.play(); return clip.duration; }")
    assert duration_s == pytest.approx(1, abs=0.2)
