import io

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from support import program
from vrquery.demo import simulate
from vrquery_server.access import Access
from vrquery_server.server import Server

TOKEN = "a-token-for-reading"


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, failures = context.new_page(), []
        page.on("pageerror", lambda error: failures.append(error))
        page.on("request", lambda one: "//127.0.0.1:" in one.url or failures.append(one.url))
        yield page
        assert failures == []


def get(server, path, **options):
    return httpx.get(server.web.url + path, trust_env=False, **options)


def test_search_by_keyboard_then_slide_and_share(page, blood, blood_server):
    page.goto(blood_server.web.url)
    expect(page.get_by_text("Search 24,000 cells in 4 datasets")).to_be_visible()
    page.keyboard.type("CD4+ fox")
    expect(page.get_by_role("option").first).to_have_text("FOXP3")
    for key in ("ArrowDown", "Enter", "+", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#total")).to_contain_text(
        f"{blood.search('CD4+ FOXP3+').matches:,} matching cells in 3 of 4"
    )
    expect(page.locator("#reading")).to_contain_text("Read as CD4+ FOXP3+ a description")
    expect(page.locator(".unsearched")).to_contain_text("missing FOXP3")
    expect(page.locator("canvas")).to_have_count(2)
    page.get_by_label("Similarity threshold").fill("20")
    lowered = f"{blood.search('CD4+ FOXP3+', threshold=20).matches:,} matching cells"
    expect(page.locator("#total")).to_contain_text(lowered)
    page.goto(page.url)
    expect(page.locator("#total")).to_contain_text(lowered)
    with page.expect_download() as download:
        page.get_by_text("Cells CSV").click()
    assert f"{pd.read_csv(download.value.path())['match'].sum():,} matching cells" == lowered


def test_an_error_is_marked_in_place_and_can_be_fixed(page, blood_server):
    page.goto(f"{blood_server.web.url}/?q=CD4%2B+FOXP33%2B")
    expect(page.locator("mark")).to_have_text("FOXP33")
    page.get_by_role("button", name="Use FOXP3").click()
    expect(page.locator("#total")).to_contain_text("matching cells")


def test_the_catalog_view(page, blood_server):
    page.goto(blood_server.web.url)
    page.get_by_role("link", name="Datasets and labels").click()
    expect(page.get_by_text("6,000 cells in 4 samples")).to_have_count(4)
    page.get_by_label("Filter labels").fill("treg")
    page.get_by_role("link", name="Regulatory T cell").click()
    expect(page.locator("#total")).to_contain_text("matching cells")


def test_users_text_stays_text(page, catalog):
    markup, cells = "<img src=x onerror=alert(1)>", simulate("mass", 200, seed=0)
    catalog.add({markup: cells, "=1+1": cells}, name="a")
    catalog.rename_marker("a", "CD25", "<b>Zq1</b>")
    with Server(catalog, 0, web_port=0) as server:
        page.goto(f'{server.web.url}/?q="<b>Zq1</b>"%2B')
        expect(page.locator(".samples")).to_contain_text(markup)
        expect(page.locator(".why")).to_contain_text("<b>Zq1</b>")
        assert page.locator("main img, main b").count() == 0
        for name in ("samples", "cells"):
            table = pd.read_csv(io.BytesIO(get(server, f"/api/{name}.csv?q=CD3%2B").content))
            assert set(table["sample"]) == {markup, "'=1+1"}


def test_the_access_rules_hold_for_the_page(blood):
    with Server(blood, 0, Access(token=TOKEN, web_hosts=("cells.example",)), web_port=0) as server:

        def status(path="/api/catalog", password=TOKEN, **headers):
            return get(server, path, auth=("me", password), headers=headers).status_code

        assert [status(), status(host="cells.example:80")] == [200, 200]
        assert [status(password="wrong"), status("/", password="")] == [401, 401]
        assert [status(host="other.example"), status(host="localhost.other.example")] == [400, 400]
        assert status(**{"sec-fetch-site": "cross-site"}) == 403
        assert [status("/api/search?q=CD3%2B&threshold=high"), status("/%2e%2e/web.py")] == [
            400,
            404,
        ]
