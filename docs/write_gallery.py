"""Write gallery.md and its images from the built-in scenarios.

`python docs/write_gallery.py [NAME ...]` runs the scenarios that it is given, or else all of them.
"""

import sys
from io import BytesIO
from pathlib import Path
from textwrap import fill
from typing import Any

from PIL import Image

from trustsim import analysis, scenarios
from trustsim.analysis.output.style import png

PAGE = Path(__file__).with_name("gallery.md")
FIGURES: dict[str, dict[str, Any]] = {
    "demo": {"kind": "series"},
    "strategies": {},
    "stability_decay": {},
    "mixed": {},
    "topology": {},
    "wrong_prior": {"kind": "learning", "metric": ["bayes_risk", "worst_risk"]},
    "partner_choice": {"metric": ["success_rate", "utility", "regret", "detection_delay"]},
    "never": {"kind": "trust"},
    "tournament": {},
    "travos_liars": {},
    "eigentrust_threats": {},
    "storage": {"kind": "series"},
    "market": {},
}
"""The options of `plot`, in the order of the page. Other scenarios follow, with the default."""
INVADED = {"honesty": "honest"}
"""The scenarios that are shown as invasions, and their residents."""
INTRODUCTION = """# Gallery

The built-in scenarios. `trustsim run NAME` runs one, and `trustsim scenarios NAME > study.toml`
gives a copy to edit. Points are simulated means, and bands their 95% intervals. Where the legend
names theory, solid lines or dashes are exact expectations. Dotted lines only join values.
`docs/write_gallery.py` writes this page."""


def page() -> str:
    descriptions, parts = scenarios.descriptions(), [INTRODUCTION]
    for name in dict.fromkeys([*FIGURES, *descriptions]):
        subject = descriptions[name].partition(". ")[0]
        parts += [f"## `{name}`", fill(descriptions[name], 100), f"![{subject}](images/{name}.png)"]
    return "\n\n".join(parts) + "\n"


def draw(name: str) -> None:
    if name in INVADED:
        figure = analysis.invade(scenarios.load(name), residents=INVADED[name]).plot()
    else:
        figure = analysis.run(scenarios.load(name)).plot(**FIGURES.get(name, {}))
    image = Image.open(BytesIO(png(figure))).convert("RGB")
    # With a palette, a file is a third of the size.
    image = image.quantize(256, kmeans=1, dither=Image.Dither.NONE)
    image.save(PAGE.parent / "images" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    for name in sys.argv[1:] or scenarios.descriptions():
        draw(name)
