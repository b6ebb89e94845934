"""Tables for papers and notes. Every name stays text."""

import re
from collections.abc import Callable

import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.analysis.output.tables.cells import TIED, bold, numeric
from trustsim.analysis.output.tables.columns import column_text

_SYMBOLS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≈∞"
_COMMANDS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega "
    "leq geq approx infty"
)
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        # At the start of a row, these would be read as options of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        TIED: r"$^\dagger$",
        "\n": " ",
    }
    | {letter: f"$\\{name}$" for letter, name in zip(_SYMBOLS, _COMMANDS.split(), strict=True)}
)


def latex(
    frame: pd.DataFrame, caption: str = "", label: str = "", digits: int | None = None
) -> str:
    """A `tabular` that needs only the booktabs package. With a caption, it is in a `table`."""
    cells = _cells(frame, latex_text, r"\textbf{{{}}}", digits)
    header, *rows = (rf"{' & '.join(row)} \\" for row in cells)
    sides = "".join("r" if right else "l" for right in _numeric(frame))
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    lines = [rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}"]
    if caption:
        named = [rf"\label{{{_checked(label)}}}"] if label else []
        above = [r"\begin{table}", r"\centering", rf"\caption{{{latex_text(caption)}}}", *named]
        lines = [*above, *lines, r"\end{table}"]
    return "\n".join([*lines, ""])


def markdown(
    frame: pd.DataFrame, caption: str = "", label: str = "", digits: int | None = None
) -> str:
    """A table in GitHub's Markdown, under its caption. The label is an anchor for links."""
    header, *rows = _cells(frame, _markdown, "**{}**", digits)
    rule = ["---:" if right else "---" for right in _numeric(frame)]
    anchor = f'<a id="{_checked(label)}"></a>' if label else ""
    above = f"{anchor}Table: {_markdown(caption)}\n\n" if caption else ""
    return above + "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _checked(label: str) -> str:
    if not isinstance(label, str) or not re.fullmatch(r"[\w:./-]+", label, re.ASCII):
        raise InputError(f"A label may hold only letters, digits and : . / _ -, unlike {label!r}.")
    return label


def latex_text(text: str) -> str:
    """The text as LaTeX prints it."""
    minus = re.sub(r"(?:^|(?<=\{\[\})|(?<=, ))-(?=\d)", "$-$", text.translate(_LATEX))
    return re.sub(r"-(?=-)", "-{}", minus)


def _markdown(text: str) -> str:
    # An underscore inside a word is no emphasis.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text).replace("\n", " ")


def _cells(
    frame: pd.DataFrame, escape: Callable[[str], str], strong: str, digits: int | None
) -> list[tuple[str, ...]]:
    """The header and the rows."""
    columns = []
    for name, column in frame.items():
        values = column.tolist()
        texts = map(escape, column_text(values, digits))
        cells = (strong.format(t) if bold(v) else t for v, t in zip(values, texts, strict=True))
        columns.append([escape(str(name)), *cells])
    return list(zip(*columns, strict=True))


def _numeric(frame: pd.DataFrame) -> list[bool]:
    return [numeric(column.tolist()) for _, column in frame.items()]
