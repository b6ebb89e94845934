import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from trustsim import scenarios
from trustsim.app.cli import main

MARKUP = "<i>{{1+1}}*x*"
PLACE_OF_NODE = """({__vue__: {chart}}, index) => {
    const node = chart.getOption().series[0].data[index];
    const [x, y] = chart.convertToPixel({seriesIndex: 0}, [node.x, node.y]);
    return {x, y};
}"""
PATIENCE = 60_000


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("dashboard")
    values = {
        "network.n": 30,
        "metrics": ["squared_error"],
        "trust.fading": None,
        "trust.likeliest": None,
        "trust.oracle.assume": {"kind": "hmm", "stability": 0.98, "success": [1, 0.7, 0.3, 0]},
        f"trust.{MARKUP}": {"kind": "decayed_beta", "decay": 0.7},
        "cases": {"sparse": {}, "dense": {"network.k": 6}},
    }
    scenarios.save(scenarios.load("demo", values), tmp_path / "mine.toml")
    command = [Path(sys.executable).with_name("trustsim"), "dashboard", tmp_path / "mine.toml"]
    command += ["--set", "ticks=5000", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            said = server.stdout.readline() + server.stdout.readline()
            found = re.search(r"http://127\.0\.0\.1:\d+", said)
            assert found, said
            yield found[0]
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=30)[0]
            assert server.returncode == 130
        finally:
            server.kill()


@pytest.fixture
def page(browser, url):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)
    faults = []
    page.on("pageerror", faults.append)
    page.route(
        lambda wanted: not wanted.startswith(url),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    page.goto(url)
    yield page
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, label, option):
    page.locator(".v-select", has_text=label).first.click()
    page.get_by_role("option", name=option).click()


def ticks(page):
    return int(page.locator(".trustsim-tick").inner_text().split()[1].replace(",", ""))


def wait_for_tick(page, least):
    while ticks(page) < least:
        expect(page.locator(".trustsim-tick")).not_to_contain_text(f"Tick {ticks(page):,} of")


def test_a_user_steps_changes_resets_finds_and_saves(page, tmp_path):
    table = page.locator(".trustsim-running .trustsim-grid")

    def after_three_ticks():
        """Each model's simulated and exact mean."""
        expect(table).to_contain_text("From tick 1")
        for _ in range(3):
            press(page, "Step")
        expect(table).to_contain_text("Ticks 1 to 3")
        expect(page.get_by_text("Why some theory is missing")).to_be_visible()
        rows = [row.split("\t") for row in table.locator("tr").all_inner_texts()[1:]]
        return {name[2:]: cells[:2] for name, *cells in rows}

    def download(name):
        with page.expect_download() as saved:
            press(page, name)
        saved.value.save_as(file := tmp_path / saved.value.suggested_filename)
        return file

    first = after_three_ticks()
    assert list(first) == ["plain", "oracle", MARKUP]
    expect(table).to_be_in_viewport(ratio=1)
    best = table.locator("td:nth-child(2).trustsim-best")
    expect(best.first).to_have_text(min((mean for mean, _ in first.values()), key=float))
    expect(page.locator(".trustsim-chart canvas")).to_have_count(3)
    chart = page.locator(".trustsim-running .trustsim-chart")
    chart.hover(position={"x": 100, "y": 60})
    expect(chart).to_contain_text(f"{MARKUP}, theory")  # The tooltip.

    rater = page.locator(".trustsim-pair .v-select__selection").first
    network = page.locator(".trustsim-network .trustsim-chart")
    network.click(position=network.evaluate(PLACE_OF_NODE, 15))
    expect(rater).to_contain_text("15 (")
    page.get_by_label("Find a principal").fill("27")
    page.get_by_role("option", name="27").click()
    expect(rater).to_contain_text("27 (")
    page.get_by_role("slider", name=f"Decay of {MARKUP}").press("Home")
    expect(page.get_by_label(f"Decay of {MARKUP}", exact=True)).to_have_value("0")
    press(page, "Reset")
    second = after_three_ticks()
    assert second["plain"] == first["plain"]
    assert all(new != old for new, old in zip(second[MARKUP], first[MARKUP], strict=True))
    assert set(pd.read_csv(download("Pair CSV")).rater) == {27}

    results = pd.read_csv(download("Results CSV")).query("rater_group == group == 'all'")
    row = results.query("model == @MARKUP and metric == 'squared_error' and tick == 3").iloc[0]
    assert [f"{row.running_mean:#.4g}", f"{row.theory:#.4g}"] == second[MARKUP]
    short = ["--set", "ticks=3", "--set", "burn_in=0", "--set", "replicates=1", "--no-report"]
    assert main(["run", str(download("Scenario")), "--out", str(tmp_path / "out"), *short]) == 0
    summary = pd.read_csv(tmp_path / "out/summary.csv").query("rater_group == group == 'all'")
    again = summary.query("model == @MARKUP and metric == 'squared_error'")["mean"].item()
    assert again == pytest.approx(row.running_mean)

    page.get_by_label("Size").fill("many")
    press(page, "Reset")
    expect(page.get_by_text("network.n: give a number, not 'many'")).to_be_visible()


def test_a_user_plays_at_full_speed_and_pauses_resets_and_changes_case_meanwhile(page):
    def stays_stopped():
        """A Step goes on from the tick on show, so nothing else has run."""
        expect(page.get_by_role("button", name="▶")).to_be_visible()
        expect(page.locator(".trustsim-idle")).to_be_attached()
        stopped = ticks(page)
        press(page, "Step")
        wait_for_tick(page, stopped + 1)
        assert ticks(page) == stopped + 51
        return stopped

    page.get_by_role("slider", name="Play Interval").press("Home")
    expect(page.get_by_text("Play Interval (ms): 0")).to_be_visible()
    press(page, "▶")
    wait_for_tick(page, 60)  # Solara gives up after 50 frames that follow without a break.
    for _ in range(5):
        page.get_by_role("slider", name="Render Interval").press("PageUp")
    expect(page.get_by_text("Render Interval (ticks): 51")).to_be_visible()
    press(page, "❚❚")
    assert stays_stopped() >= 60

    press(page, "▶")
    page.get_by_label("Size").fill("4e1")
    page.get_by_label("Seed").fill("7")
    wait_for_tick(page, ticks(page) + 100)  # Typing outlasts a frame.
    press(page, "Reset")
    expect(page.get_by_text("Case: sparse · Size (network.n): 4e1 · Seed: 7")).to_be_visible()
    assert stays_stopped() == 0

    press(page, "▶")
    wait_for_tick(page, 100)
    choose(page, "Case", "dense")
    expect(page.get_by_text("Case: dense · Size (network.n): 4e1 · Seed: 7")).to_be_visible()
    expect(page.get_by_label("network.k")).to_have_value("6")
    assert stays_stopped() == 0


def test_bad_input_is_refused_before_anything_is_served(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["dashboard", "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another --port" in capsys.readouterr().err
    assert main(["dashboard", "--port", "0", "--set", "network.n=2"]) == 2
    assert "demo: " in capsys.readouterr().err
