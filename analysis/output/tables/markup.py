"""Tables for papers and notes. Every name stays text."""

import re
from collections.abc import Callable

import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.analysis.output.tables.cells import TIED
from trustsim.analysis.output.tables.columns import TextCell, TextColumn, pieces, text_columns

COLUMN, PAGE = 56, 100
"""The characters that are still legible across one of a paper's two columns, and across both."""
_SYMBOLS = "αβγδεϵζηθικλμνξπρσςτυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ≤≥≠≈∞∈∑√"
_COMMANDS = (
    "alpha beta gamma delta varepsilon epsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
    "sigma varsigma tau upsilon varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma "
    "Upsilon Phi Psi Omega leq geq neq approx infty in sum surd"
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
        "\N{MINUS SIGN}": "$-$",
        "\n": " ",
        "\r": "",
    }
    # These Greek letters have no commands, since they look like Latin ones.
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
    | {small: f"$_{digit}$" for digit, small in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {letter: f"$\\{name}$" for letter, name in zip(_SYMBOLS, _COMMANDS.split(), strict=True)}
)
_FITTED = (
    r"\providecommand{\resizebox}[3]{#3}% The graphicx package shrinks a table that is too wide.",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)


def latex(
    frame: pd.DataFrame, caption: str = "", label: str = "", digits: int | None = None
) -> str:
    """A `tabular` that needs only the booktabs package.

    With a caption it is in a `table`, or a `table*` if a column is too narrow. If a page is too
    narrow as well, it is cut into pieces.
    """
    columns = text_columns(frame, digits)
    if not caption:
        return f"{_tabular(columns)}\n"
    body, *more = map(_tabular, pieces(columns, PAGE))
    if more:
        stacked = "\\\\ \\addlinespace[2ex]\n".join([body, *more])
        body = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{stacked}\n\\end{{tabular}}"
    named = [rf"\label{{{_checked(label)}}}"] if label else []
    kind = "table" if sum(column.width() for column in columns) <= COLUMN else "table*"
    above = [rf"\begin{{{kind}}}", r"\centering", rf"\caption{{{latex_text(caption)}}}", *named]
    return "\n".join([*above, r"\smallskip", *_FITTED, body + "}", rf"\end{{{kind}}}", ""])


def _tabular(columns: list[TextColumn]) -> str:
    cells = _rows(columns, latex_text, r"\textbf{{{}}}", r"\rlap{{{}}}")
    header, *rows = (rf"{' & '.join(row)} \\" for row in cells)
    sides = "".join("r" if column.numeric else "l" for column in columns)
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}"])


def markdown(
    frame: pd.DataFrame, caption: str = "", label: str = "", digits: int | None = None
) -> str:
    """A table in GitHub's Markdown, under its caption. The label is an anchor for links."""
    columns = text_columns(frame, digits)
    header, *rows = _rows(columns, _markdown, "**{}**", "{}")
    rule = ["---:" if column.numeric else "---" for column in columns]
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


def _rows(
    columns: list[TextColumn], escape: Callable[[str], str], strong: str, hanging: str
) -> list[tuple[str, ...]]:
    """The header and the rows, given the formats of what is bold and of a mark."""

    def written(cell: TextCell) -> str:
        text = strong.format(escape(cell.text)) if cell.bold else escape(cell.text)
        return text + hanging.format(escape(cell.mark)) if cell.mark else text

    each = ([escape(column.name), *map(written, column.cells)] for column in columns)
    return list(zip(*each, strict=True))
