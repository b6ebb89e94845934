import re
import runpy
import shlex
from pathlib import Path

from trustsim.app.cli import main

PAGE = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text("utf-8")
PAGE = PAGE.replace("[0.9, 0.95, 0.99, 0.999]", "[0.9, 0.99]")  # Each point takes time to tune.


def test_the_tutorial_compares_tuned_models_in_a_one_column_figure_and_a_table(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in re.findall(r"Save this.*? as `(.*?)`.*?```\w+\n(.*?)```", PAGE, re.S):
        Path(name).write_text(text, "utf-8")
    runpy.run_path("my_models.py", run_name="__main__")
    command = shlex.split(re.search(r"^trustsim (run study.*)", PAGE, re.M)[1])
    assert main([*command, "--no-report"]) == 0
    results = runpy.run_path("paper.py")["results"]

    assert set(results.tuning["model"]) == set(results.summary["model"])
    assert set(results.ranking.query("rank == 1")["model"]) == {"fading"}
    figure, table = map(Path, re.findall(r"\\(?:includegraphics.*?|input){(.*?)}", PAGE))
    points_wide = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", figure.read_bytes())[1]
    assert round(float(points_wide) / 72, 2) == 3.3
    assert "stability & recent & fading & wary" in table.read_text("utf-8")
