import pandas as pd

from trustsim.analysis.output.reports.page import Code, page
from trustsim.analysis.output.tables.rankings import rankings
from trustsim.analysis.output.views.comparisons import comparisons

A4 = round((210 - 2 * 15) / 25.4 * 96)
"""Pixels between the margins."""
SPOILED = "td { white-space: nowrap } wbr { display: none } pre { height: 1em; overflow: auto }"
FAULTS = """() => {
    const right = document.documentElement.clientWidth, found = [];
    for (const part of document.body.querySelectorAll("*")) {
        const scrolls = getComputedStyle(part).overflow != "visible";
        if (part.getBoundingClientRect().right > right + 1) found.push("off the page");
        if (part.scrollWidth > part.clientWidth + 1) found.push("wider than its box");
        if (scrolls && part.scrollHeight > part.clientHeight + 1) found.push("scrolls");
    }
    for (const cell of document.querySelectorAll("td")) {
        for (const number of cell.textContent.matchAll(/\\d+\\.\\d+/g)) {
            const range = new Range();
            range.setStart(cell.firstChild, number.index);
            range.setEnd(cell.firstChild, number.index + number[0].length);
            if (range.getClientRects().length > 1) found.push("a number is broken");
        }
    }
    return [...new Set(found)];
}"""


def test_nothing_is_clipped_on_a4_or_scrolls_on_a_screen(browser, study, twelve):
    (ranking,) = rankings(comparisons(study("twelve_cases"))).values()
    ranking["model"] += "_and_a_name_that_goes_on" * 2 + "withnoplacetobreak" * 6
    wide = pd.DataFrame({"ratee": ["a", "b"]} | {name: [0.123456, 1234.5] for name in twelve})
    html = page("x" * 200, {"": [ranking, wide, study("twelve_cases").table(), Code("y" * 300)]})
    tab = browser.new_page()
    tab.set_content(html)
    assert tab.evaluate(FAULTS) == []
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": A4, "height": 1000})
    assert tab.evaluate(FAULTS) == []
    assert tab.locator("th", has_text="decayed_beta").count() == 2 * len(twelve)

    tab.add_style_tag(content=SPOILED)
    assert {"off the page", "scrolls"} <= set(tab.evaluate(FAULTS))
