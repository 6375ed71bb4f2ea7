"""The dashboard, in Chromium."""

import os
import re
import shutil
import threading

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

from support.delta_table import DeltaTable
from support.program import TIMEOUT_SECONDS
from support.rows import assert_same_rows
from support.served_lake import BATCHES, fill
from support.server import serving, wait_until
from support.servers import left_out

pytestmark = pytest.mark.slow
ORDERS = "#/tables/lake/sales/orders"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or left_out("Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page, which must throw nothing, and load nothing from elsewhere."""
    contexts, faults = [], []

    def open_page(server, place="#/", token=None, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Policy" in note.text and faults.append(note.text))
        page.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
        if token != "":
            page.goto(f"{server.url}/#token={token or server.token}")
            expect(page.get_by_role("heading", name="Lake", exact=True)).to_be_visible()
        page.goto(f"{server.url}/{place}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("Tab does not reach it")


def test_signing_in_and_out(visit, lakepack, server):
    page = visit(server, token="")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("lp_wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("wrong, or has been revoked")
    page.keyboard.type(f" {server.token} \n")
    expect(page.get_by_role("link", name="lake.sales.orders")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    page = visit(server)
    assert server.token not in page.url
    lakepack("token", "revoke", "tester")
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_the_lake_is_ranked_by_health(visit, lakepack, lake):
    lake.delta.add_files(BATCHES * 10, partition={"ship_to": "north_east"})
    with serving(lakepack, lake) as server:
        page = visit(server)
        rows = region(page, "Tables").locator("tbody tr")
        expect(rows).to_have_text([re.compile("lake.sales.orders.*poor"), re.compile("ice.db.t")])
        expect(page.get_by_text("in 72 files")).to_be_visible()
        page.get_by_label("Filter tables").fill("ICE")
        expect(rows).to_have_count(1)
        page.get_by_label("Filter tables").fill("nothing")
        expect(page.get_by_text("No table matches")).to_be_visible()

        page.goto(f"{server.url}/{ORDERS}")
        expect(page.get_by_role("img", name="66 files from 0 B to 64 KB")).to_be_visible()
        expect(region(page, "Partitions")).to_contain_text("ship_to=north_east")
        expect(region(page, "Advice")).to_contain_text("lakepack optimize sales.orders")


def test_optimize_by_keyboard_with_a_preview(visit, server, lake):
    page = visit(server)
    expect(region(page, "Tables")).not_to_contain_text("Measuring")
    tab_to(page, page.get_by_role("link", name="ice.db.t"))
    page.keyboard.press("Enter")
    expect(region(page, "History")).to_contain_text(str(lake.iceberg.version()))
    dialog = page.get_by_role("dialog")

    tab_to(page, page.get_by_role("button", name="Optimize…"))
    with lake.iceberg.unchanged():
        page.keyboard.press("Enter")
        expect(dialog).to_contain_text("6 → 1")
        page.keyboard.press("Enter")  # the focus is on Cancel
        expect(dialog).to_be_hidden()
    page.keyboard.press("Enter")
    tab_to(page, dialog.get_by_role("button", name="Optimize"))
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("Rewrote 6 files into 1.")
    page.keyboard.press("Escape")

    assert len(lake.iceberg.files()) == 1
    assert_same_rows(lake.iceberg.read(), BATCHES)
    expect(region(page, "History")).to_contain_text("replace")
    expect(region(page, "Average file size over time").locator(".point.good")).to_have_count(1)


def test_vacuum_deletes_only_after_its_preview(visit, server, lake):
    page = visit(server, ORDERS)
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Vacuum…").click()
    expect(dialog).to_contain_text("Nothing to delete")
    page.keyboard.press("Escape")

    orphan = lake.delta.write_file(BATCHES[0])
    os.utime(orphan, (0, 0))
    page.get_by_role("button", name="Vacuum…").click()
    expect(dialog).to_contain_text("in 1 file")
    expect(dialog).to_contain_text("cannot be undone")
    assert orphan.exists()
    dialog.get_by_role("button", name="Vacuum").click()
    expect(dialog).to_contain_text("Deleted 1 file")
    assert not orphan.exists()
    assert_same_rows(lake.delta.read(), BATCHES)


def test_switches_change_the_policy(visit, server):
    route = "/v1/policies/lake/sales/orders"
    server.put(route, {"optimize": {"every": "5h"}})
    page = visit(server, ORDERS)
    switch = page.get_by_role("switch", name="Auto-optimization")
    tab_to(page, switch)
    page.keyboard.press("Space")
    expect(page.get_by_text("On for this table")).to_be_visible()
    expect(switch).to_be_focused()
    page.get_by_role("switch", name="Optimize").click()
    wait_until(lambda: server.get(route)["effective"]["optimize"]["enabled"] is False)
    expect(page.get_by_label("Refresh")).to_have_count(0)
    assert server.get(route)["policy"] == {
        "enabled": True,
        "optimize": {"every": "5h", "enabled": False},
    }

    page.get_by_role("link", name="Lake", exact=True).click()
    region(page, "Automatic maintenance of ice").get_by_role("switch").first.click()
    expect(page.get_by_role("row", name="ice.db.t")).to_contain_text("On")


def test_a_folder_is_refreshed_at_a_click_and_on_a_schedule(visit, lakepack, lake):
    folder = lake.warehouse / "raw" / "clicks"
    folder.mkdir(parents=True)
    pq.write_table(BATCHES[0], folder / "0.parquet")
    route = "/v1/policies/lake/raw/clicks"
    with serving(lakepack, lake) as server:
        server.put(route, {"enabled": True, "refresh": {"cron": "@yearly", "expireAfter": "9h"}})
        page = visit(server, "#/tables/lake/raw/clicks")
        expect(region(page, "Advice")).to_contain_text("Nothing needs doing")
        expect(region(page, "History")).not_to_contain_text("Loading")
        expect(page.get_by_role("alert")).to_have_count(0)
        pq.write_table(BATCHES[1], folder / "1.parquet")
        page.get_by_role("button", name="Refresh now").click()
        expect(page.get_by_text("4 rows")).to_be_visible()

        page.get_by_label("Refresh").select_option("6h")
        wait_until(lambda: "every" in server.get(route)["policy"]["refresh"])
        kept = {"mode": "all", "every": "6h", "expireAfter": "9h"}
        assert server.get(route)["policy"]["refresh"] == kept
        page.get_by_role("link", name="Jobs").click()
        expect(page.get_by_role("row", name="Request")).to_contain_text("Succeeded")


def test_a_table_whose_job_fails_says_why(visit, server, lake):
    lake.delta.paths()[0].write_bytes(b"no Parquet")
    server.put("/v1/policies/lake", {"enabled": True, "minRows": 0})
    row = visit(server).get_by_role("row", name="lake.sales.orders")
    expect(row).to_contain_text("Failing")
    expect(row).to_contain_text(lake.delta.paths()[0].name)


def test_a_job_shows_its_progress_and_can_be_cancelled(visit, lakepack, lake, faults):
    release = threading.Event()
    faults.before("upload").run(lambda: release.wait(TIMEOUT_SECONDS))
    with serving(lakepack, lake, faults=faults) as server:
        page = visit(server, "#/jobs")
        expect(page.get_by_text("No jobs yet")).to_be_visible()
        for _ in range(2):
            server.submit("/v1/tables/lake/sales/orders/optimize")
        running = page.get_by_role("row", name="Running")
        expect(running).to_contain_text("Rewriting")
        expect(running.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("row", name="Waiting for its turn").get_by_role("button").click()
        expect(page.get_by_role("row", name="Cancelled")).to_be_visible()
        release.set()
        expect(page.get_by_role("row", name="Succeeded")).to_contain_text("6 files into 1")


def test_a_read_only_token_can_change_nothing(visit, still_server):
    page = visit(still_server, ORDERS, token=still_server.read_only_token)
    expect(page.get_by_text("viewer (read-only)")).to_be_visible()
    expect(page.get_by_role("button", name="Optimize…")).to_be_disabled()
    expect(page.get_by_role("switch", name="Auto-optimization")).to_be_disabled()


def test_light_and_dark_on_a_narrow_screen(visit, still_server):
    page = visit(still_server, ORDERS, color_scheme="dark", viewport={"width": 390, "height": 800})

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    expect(region(page, "History").get_by_role("table")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert brightness() < 64
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(page.get_by_role("button", name="Dark theme")).to_be_visible()
    assert brightness() > 192


def test_names_stay_text(visit, lakepack, lake):
    name = "<img> & 100% #1"
    table = DeltaTable(lake.warehouse / "sales" / name).create(BATCHES[0].schema, ["ship_to"])
    table.add_files(BATCHES[:1], partition={"ship_to": "<b>bold</b>"})
    with serving(lakepack, lake) as server:
        page = visit(server)
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        expect(region(page, "Partitions")).to_contain_text("<b>bold</b>")
        assert page.locator("main img, td b").count() == 0


def test_a_table_needs_no_namespace(visit, lakepack, lake):
    fill(DeltaTable(lake.warehouse / "loose"))
    with serving(lakepack, lake) as server:
        page = visit(server)
        page.get_by_role("link", name="lake.loose").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("lake.loose")
        expect(region(page, "Partitions")).to_contain_text("ship_to=north_east")


def test_empty_and_error_states(visit, lakepack, tmp_path):
    warehouse = tmp_path / "empty"
    warehouse.mkdir()
    with serving(lakepack, "--catalog", warehouse) as server:
        page = visit(server)
        expect(page.get_by_text("No tables yet")).to_be_visible()
        page.goto(f"{server.url}/#/nowhere")
        expect(page.get_by_text("There is no such page")).to_be_visible()

        page.goto(f"{server.url}/#/tables/default/db/late")
        expect(page.get_by_role("alert")).to_contain_text("could not be read")
        fill(DeltaTable(warehouse / "db" / "late"))
        page.get_by_role("button", name="Try again").click()
        expect(region(page, "Partitions")).to_be_visible()
        page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
