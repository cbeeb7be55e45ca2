"""The HTML report in Chromium, offline."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 800, "height": 600}
QUIET = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(offline=True, viewport=DESKTOP)


@pytest.fixture
def page(tab):
    """Fails the test if the page logs anything, or asks for anything but itself."""
    expect.set_options(timeout=30_000)
    trouble = []
    tab.on("pageerror", trouble.append)
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("request", lambda request: request.is_navigation_request() or trouble.append(request))
    yield tab
    assert not trouble


def drawn(figure):
    figure.scroll_into_view_if_needed()
    expect(figure.locator(".point").first).to_be_visible()
    return figure


def styles(elements, name):
    return elements.evaluate_all("(all, name) => all.map(e => getComputedStyle(e)[name])", name)


def test_charts_are_drawn_and_follow_the_filters(reporter, page):
    figures = [
        reporter.figure(backend, rate * batch, op, size, batch=batch, keys=batch, spread=spread)
        for backend, rate, spread in [("fast", 3000, 0.01), ("shaky", 1000, 0.3)]
        for op, size in [("sha1", 64), ("sha1", 1500), ("sha1", 16384), ("rsa-2048-private", 256)]
        for batch in (1, 16)
    ]
    checks = [reporter.check("fast", "sha1"), reporter.check("shaky", "sha1", passed=0, skipped=3)]
    page.goto(
        reporter.write("r.html", reporter.result(measurements=figures, checks=checks)).as_uri()
    )
    expect(page.locator(".answers .lead").first).to_have_text("3.00\xd7 over shaky noisy")
    expect(page.locator(".matrix td")).to_have_text(["✓ 10", "3 skipped"])

    sha1, rsa = (drawn(page.locator("figure").nth(index)) for index in (0, 1))
    expect(sha1.locator(".xtick")).to_have_text(["64 B", "1500 B", "16 KiB"])
    expect(rsa.locator(".xtick")).to_have_text(["1", "16"])
    # Each chart orders its curves by value, so these two are in opposite orders.
    shaky, fast = styles(drawn(sha1).locator(".js-line"), "stroke")
    assert styles(rsa.locator(".js-line"), "stroke") == [fast, shaky] != [shaky, fast]
    assert styles(sha1.locator(".point"), "fill") == ["none"] * 3 + [fast] * 3
    expect(sha1.locator(".yerror")).to_have_count(6)

    expect(rsa.locator(".legend .backend").first).to_have_attribute("data-value", "48,000")

    sha1.locator("select").select_option("batch 1")
    assert sha1.locator(".plot").evaluate("plot => plot.data[0].y[0]") == 3e9 / 1000 / 64

    page.get_by_role("checkbox", name="shaky").uncheck()
    expect(drawn(sha1).locator(".legend .backend")).to_have_text(["fast"])
    expect(sha1.locator(".point")).to_have_count(3)
    expect(page.locator("#figures tbody tr:visible")).to_have_count(8)
    page.get_by_label("Filter by operation").fill("rsa-*-priv")
    expect(sha1).to_be_hidden()
    expect(page.locator("#figures tbody tr:visible")).to_have_count(2)
    page.get_by_role("button", name="None").click()
    expect(rsa.locator(".point")).to_have_count(0)
    page.get_by_role("button", name="Show all").click()
    expect(drawn(sha1).locator(".point")).to_have_count(6)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size(DESKTOP)


def test_the_longest_curves_come_first_and_show_where_a_device_overtakes(reporter, page):
    figures = [reporter.figure("cpu", 1000, "rsa-1024-private", 128, threads=2)]
    for batch, rate in [(1, 10), (16, 2000), (256, 4000)]:
        point = {"op": "rsa-1024-private", "size": 128, "batch": batch}
        figures += [
            reporter.figure("cpu", 1000, **point),
            reporter.figure("gpu", rate, **point, device_ops_per_second=1e9),
        ]
    page.goto(reporter.write("r.html", reporter.result(measurements=figures)).as_uri())
    chart = drawn(page.locator("figure").first)
    expect(chart.locator(".xtick")).to_have_text(["1", "16", "256"])
    line, tick = (chart.locator(part).bounding_box() for part in (".shapelayer path", "text='16'"))
    assert tick["x"] < line["x"] < tick["x"] + tick["width"]
    page.get_by_role("checkbox", name="gpu").uncheck()
    expect(chart.locator(".shapelayer path")).to_have_count(0)


def test_hostile_names_stay_text(reporter, page):
    page.goto(reporter.write("r.html", reporter.hostile_result()).as_uri())
    names = list(reporter.hostile)
    assert page.locator(".matrix thead .backend").all_text_contents() == names
    assert page.title() == f"cipherbed report: {names[0]}"

    chart = drawn(page.locator("figure").first)
    assert chart.locator(".legend .backend").all_text_contents() == names
    shortened = [name if len(name) <= 16 else f"{name[:15]}…" for name in names]
    assert chart.locator(".xtick").all_text_contents() == shortened
    chart.locator(".plot").evaluate("p => Plotly.Fx.hover(p, [{curveNumber: 2, pointNumber: 0}])")
    expect(chart.locator(".hovertext")).to_contain_text(names[2])
    assert page.locator("img, main a").count() == 0
    assert page.evaluate("window.hacked") is None


def test_specs_that_start_alike_keep_their_difference_on_an_axis(reporter, page):
    specs = [f"openssl:lib=/opt/{path}/lib/libcrypto.so" for path in ("ssl-3.0", "ssl-4.0")]
    figures = [reporter.figure(name, 1000) for name in [*specs, "aws-lc"]]
    page.goto(reporter.write("r.html", reporter.result(measurements=figures)).as_uri())
    old, new, other = drawn(page.locator("figure").first).locator(".xtick").all_text_contents()
    assert "ssl-3.0" in old and "ssl-4.0" in new and other == "aws-lc"


def test_a_users_sbox_and_core_are_drawn_among_ours(reporter, page):
    def core(name, cycles_per_byte, op="aes-128-ecb-enc", **members):
        return reporter.figure(
            name, 1000, op, clock="simulated", cycles_per_byte=cycles_per_byte, **members
        )

    ours = {"sbox_tower.ge": "213.0", "sbox_tower.depth": "50"}
    facts = {
        "rtl:sbox=s.v": ours | {"proof": "all", "sbox_mine.ge": "400.0", "sbox_mine.depth": "20"},
        "rtl": ours | {"design.ge": "70000", "design.ram_bits": "15360"},
        "small": {"design.ge": "4000.3", "ecp5.luts": "900", "ecp5.mhz": "100.0"},
        "faulty": {"design.ge": "3000"},
    }
    result = reporter.result(
        backends=[{"name": name, "available": True, "facts": facts[name]} for name in facts],
        measurements=[
            *(core(name, cost) for name, cost in zip(facts, (1, 1, 4, 1), strict=True)),
            core("small", 8, batch=1),
            core("rtl", 2, "aes-256-ctr"),
        ],
        checks=[reporter.check("faulty", "aes-128-ecb-enc", failed=1)],
    )
    page.goto(reporter.write("r.html", result).as_uri())

    def plotted(title):
        figure = drawn(page.locator("figure", has=page.locator("b", has_text=title)))
        traces = figure.locator(".plot").evaluate("plot => plot.data")
        points = {
            p for each in traces for p in zip(each["text"], each["x"], each["y"], strict=True)
        }
        expect(figure.locator(".textpoint")).to_have_count(len(points))
        return points, figure.locator(".legend .backend").all_text_contents()

    sboxes = {("sbox_mine", 20, 400), ("sbox_tower", 50, 213)}
    assert plotted("S-boxes") == (sboxes, ["rtl:sbox=s.v", "rtl"])
    assert plotted("In gates")[0] == {("rtl + 15,360 bits of RAM", 70000, 8), ("small", 4000.3, 2)}
    assert plotted("On an ECP5")[0] == {("small, 100 MHz", 900, 200)}
