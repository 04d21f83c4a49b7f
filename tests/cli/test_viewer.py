"""The page, in headless Chromium."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from affine import Affine
from gis_files import write_bands
from playwright.sync_api import expect, sync_playwright
from projects import ACCESS, DRY, DRY_NAME, NORTH, WEST, Project
from serving import serving

from kgseg.kg.colors import SEVERITY_COLORS

MARKUP = "<img src=x onerror=alert(1)>"
LABELLED = f'Class: House Annotations: rdfs:label "{MARKUP}"\n'
# The column and row of a pixel of each region of the lakeside.
GRASS, DRY_HOUSE, LAKE, WET_HOUSE = (4, 1), (1, 2), (5, 2), (7, 2)
HEIGHT, WIDTH = 5, 11
# What the highlight layer has painted at a point of the screen.
PAINTED = """([x, y]) => {
  for (const tile of document.querySelectorAll("canvas.leaflet-tile-loaded")) {
    const box = tile.getBoundingClientRect(), scale = tile.width / box.width;
    if (x >= box.left && x < box.right && y >= box.top && y < box.bottom)
      return [...tile.getContext("2d").getImageData((x - box.left) * scale - 8, (y - box.top) * scale, 16, 1).data];
  }
}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@contextmanager
def opened(browser, server):
    """The page. It must log no error, run nobody's script, and ask nothing of anyone but its server."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page, faults, requests = context.new_page(), [], []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(server.url)
        expect(page.locator("#findings-head")).to_contain_text("finding")
        yield page
        assert not faults
        assert all(url.removeprefix("blob:").startswith(server.url) for url in requests)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("viewer"), DRY + ACCESS + LABELLED)
    image = np.full((3, HEIGHT, WIDTH), 120)
    write_bands(project.folder / "image.tif", image, transform=Affine(2, 0, WEST, 0, -2, NORTH))
    project.reason(image=project.folder / "image.tif")
    with serving(project.run) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as page:
        yield page


def on_screen(page, pixel):
    """Where the middle of a pixel of the map is, going by the first tile."""
    (tile := page.locator("img.leaflet-tile-loaded[src*='/0/0?']").first).wait_for()
    box, zoom = tile.bounding_box(), int(tile.get_attribute("src").split("/")[2])
    side = box["width"] / tile.evaluate("tile => tile.offsetWidth") * 2**zoom
    return box["x"] + (pixel[0] + 0.5) * side, box["y"] + (pixel[1] + 0.5) * side


def expect_paint(page, pixel, color):
    """Wait until the pixel is painted in a colour, or in none."""
    wanted = color and np.frombuffer(bytes.fromhex(color[1:]), np.uint8).astype(int)
    for _ in range(600):
        if painted := page.evaluate(PAINTED, on_screen(page, pixel)):
            colors = np.reshape(painted, (-1, 4))
            if not colors.any() if color is None else (abs(colors[:, :3] - wanted).max(axis=1) < 6).any():
                return
        page.wait_for_timeout(50)
    pytest.fail(f"{pixel} is painted {painted}, not {color}")


VEIL, INVOLVED, RESULT = "#14181F", "#8FF0FF", "#FFE14D"


def test_choosing_a_rule_lists_and_lights_its_findings_and_keys_step_through_them(page):
    expect(page.locator("#findings li")).to_have_count(2)
    expect_paint(page, WET_HOUSE, SEVERITY_COLORS["violation"])
    expect_paint(page, GRASS, None)
    page.locator(".rule", has_text="Access").click()
    expect(page.locator("#findings li")).to_have_count(1)
    expect_paint(page, WET_HOUSE, SEVERITY_COLORS["warning"])
    expect_paint(page, DRY_HOUSE, VEIL)

    page.locator(".rule", has_text="All findings").click()
    expect(page.locator("#findings li")).to_have_count(2)
    for key, rule in (("j", "rcc8ec some WaterArea"), ("j", "Access"), ("k", "rcc8ec some WaterArea")):
        page.keyboard.press(key)
        expect(page.locator("#findings [aria-current=true]")).to_contain_text(rule)
    expect(page.locator("#inspector h2")).to_contain_text("r4")


def test_a_click_explains_a_region_and_lights_the_neighbours_involved(page):
    expect_paint(page, WET_HOUSE, SEVERITY_COLORS["violation"])
    page.mouse.click(*on_screen(page, WET_HOUSE))
    inspector = page.locator("#inspector")
    expect(inspector).to_contain_text("touches r3 (WaterArea)")
    expect(inspector.locator(".axioms").first).to_contain_text("site.owl")
    expect(inspector).to_contain_text("Labels that would fit: VegetationArea")
    expect_paint(page, LAKE, INVOLVED)
    expect_paint(page, DRY_HOUSE, None)

    inspector.get_by_role("link", name="r3").first.click()
    expect(inspector).to_contain_text("Has a part in 1 finding")


def test_a_label_that_holds_html_shows_as_text(page):
    page.fill("#go input", "r4")
    page.keyboard.press("Enter")
    for part in ("#rules", "#findings", "#legend", "#inspector h2", "#inspector .axioms >> nth=0"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    page.get_by_role("tab", name="SPARQL").click()
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#sparql-panel .results")).to_contain_text(MARKUP)
    expect(page.locator("img:not(.leaflet-tile)")).to_have_count(0)


def test_a_query_is_completed_lights_its_regions_and_downloads(page):
    page.get_by_role("tab", name="SPARQL").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text("SELECT ?r { ?r geo:rcc8ec/a ")
    page.keyboard.type("oc:Roa")
    expect(page.locator(".CodeMirror-hint-active")).to_have_text("oc:Road")
    page.keyboard.press("Enter")
    page.keyboard.insert_text(" ; a oc:Building }")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#sparql-panel .total")).to_have_text("1 row, 1 lit on the map")
    expect_paint(page, DRY_HOUSE, RESULT)
    expect_paint(page, WET_HOUSE, VEIL)
    with page.expect_download() as download:
        page.get_by_role("button", name="GeoJSON").click()
    assert [f["properties"] for f in json.loads(download.value.path().read_bytes())["features"]] == [{"r": "run:r2"}]

    page.select_option("#named-queries", label=page.locator("option", has_text="islands:").inner_text())
    expect(page.locator("#sparql-panel .results")).to_contain_text("hostClass")


def test_a_dl_query_lights_its_instances(page):
    page.get_by_role("tab", name="DL query").click()
    page.keyboard.insert_text("WaterArea and encloses some Building")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#dl-panel .total")).to_have_text("1 instance")
    expect_paint(page, LAKE, RESULT)


def test_a_save_updates_the_open_page_and_a_broken_one_shows_its_error(browser, tmp_path, monkeypatch):
    project = Project(tmp_path)
    monkeypatch.chdir(tmp_path)
    project.reason("map.tif", "run", ontology="site.owl", legend="legend.csv")
    with serving(project.run, "--watch", cwd=tmp_path.parent) as server, opened(browser, server) as page:
        expect(page.locator("#headline")).to_have_text("5 regions: 1 violation")
        project.write_rules(ACCESS)
        expect(page.locator("#changes")).to_contain_text("1 appeared, 1 went")
        expect(page.locator("#changes li")).to_have_text(["+1 Access", f"−1 {DRY_NAME}"])
        expect_paint(page, WET_HOUSE, SEVERITY_COLORS["warning"])
        page.get_by_role("button", name="Show the new ones").click()
        expect(page.locator("#findings-head")).to_contain_text("1 new finding")

        project.write_rules("Class: House SubClassOf: and and")
        expect(page.locator("#error")).to_contain_text("site.owl")
        expect(page.locator("#headline")).to_have_text("5 regions: 1 warning")
        project.write_rules(DRY)
        expect(page.locator("#headline")).to_have_text("5 regions: 1 violation")
        expect(page.locator("#error")).to_be_hidden()
        project.write_rules(DRY.replace("WaterArea", "WaterAera"))
        expect(page.locator("#changes")).to_contain_text("the nearest term is oc:WaterArea")


def test_a_folder_with_no_georeference_shows_and_a_moved_image_only_loses_its_layer(browser, tmp_path):
    project = Project(tmp_path)
    for name, pixels in (("a", [[1, 1], [2, 2]]), ("b", [[4, 4, 4], [4, 3, 4], [4, 4, 4]])):
        write_bands(tmp_path / "maps" / f"{name}.png", pixels)
        write_bands(tmp_path / "images" / f"{name}.png", [pixels] * 3)
    project.reason(tmp_path / "maps", image=tmp_path / "images")
    (tmp_path / "images").rename(tmp_path / "elsewhere")
    with serving(project.run) as server, opened(browser, server) as page:
        expect(page.locator("#error")).to_contain_text("The image is no longer at")
        expect(page.locator("#layers")).not_to_contain_text("Image")
        top, left, _, _ = json.loads(server.fetch("/api/run").body)["maps"][1]["box"]
        expect_paint(page, house := (left + 1, top + 1), SEVERITY_COLORS["violation"])
        page.mouse.click(*on_screen(page, house))
        expect(page.locator("#inspector")).to_contain_text("b.png")
