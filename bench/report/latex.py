"""Text and sheets as LaTeX that plain pdflatex compiles, whatever characters users' names have."""

import re
import unicodedata

from bench.report.formats import GAP, TICK, Sheet

SYMBOLS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": "{`}",  # after ! or ?, it would turn them upside down
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break before it
    "*": "{*}",
    "±": r"$\pm$",
    "°": r"$^\circ$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{EM DASH}": "---",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    GAP: "--",
    TICK: r"$\surd$",
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
LETTERS = dict(zip("ßæÆøØœŒłŁ", ("ss", "ae", "AE", "o", "O", "oe", "OE", "l", "L"), strict=True))
OWN_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega")
PARAGRAPHS = (0.29, 0.15, 0.3)  # the shares of the line that columns of text get
FITTED = r"""% A table wider than the text is scaled to it: by graphicx if that is loaded, and otherwise by pdfTeX.
\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\else\ifdefined\pdfsave
\edef\benchscale{\csname strip@pt\expandafter\endcsname\dimexpr1pt*\linewidth/\wd0\relax}%
\sbox0{\hbox to\linewidth{\vrule width0pt height\benchscale\ht0 depth\benchscale\dp0
\pdfsave\pdfsetmatrix{\benchscale\space0 0 \benchscale}%
\hbox to0pt{\vbox to0pt{\vss\copy0\kern-\dp0}\hss}\pdfrestore\hss}}%
\fi\fi\fi\usebox0"""


def latex_text(text: str) -> str:
    return "".join(map(_character, " ".join(unicodedata.normalize("NFC", text).split())))


def _character(character: str) -> str:
    """One that the standard fonts lack is written as its code point."""
    if character in SYMBOLS or " " <= character <= "~":
        return SYMBOLS.get(character, character)
    if character in LETTERS:
        return rf"{{\{LETTERS[character]}}}"
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(accents) == 1 and accents[0] in ACCENTS:
        return rf"\{ACCENTS[accents[0]]}{{{base}}}"
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER ([A-Z]+)", unicodedata.name(character, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        if greek[1] == "CAPITAL" and name.title() in OWN_CAPITALS:
            return rf"$\{name.title()}$"
        if "\N{GREEK SMALL LETTER ALPHA}" <= character <= "\N{GREEK SMALL LETTER OMEGA}" and name != "omicron":
            return rf"$\{name}$"
    return rf"\texttt{{U+{ord(character):04X}}}"


def latex_figure(text: str) -> str:
    """An escaped cell. If it is a figure, it gets true minus signs and its spread or interval in small type."""
    match = re.fullmatch(r"([-+]?[\d,.]+)( \$\\pm\$ [\d.]+| \{\[\}[-\d., ]+\])?", text)
    if match is None:
        return text
    small = re.sub(r"^ ", "~", (match[2] or "").replace(r" $\pm$ ", r"$\pm$"))
    return (match[1] + rf"{{\tiny{small}}}" * bool(small)).replace("-", "$-$")


def as_latex(sheet: Sheet) -> str:
    sheet = sheet.escaped(latex_text, r"\textbf{%s}", latex_figure)
    first = int("c" in sheet.alignment)  # an ablation's ticks say what its names would, and a page is narrow
    widths = iter(PARAGRAPHS)
    columns = "".join(rf"p{{{next(widths)}\linewidth}}" if side == "p" else side for side in sheet.alignment[first:])

    def typeset(line: list[str]) -> str:
        cells = (r"\raggedright " * (side == "p") + cell for side, cell in zip(sheet.alignment, line, strict=True))
        return " & ".join(list(cells)[first:]) + (r" \tabularnewline" if "p" in sheet.alignment else r" \\")

    tabular = [
        rf"\sbox0{{\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        typeset(sheet.headings),
        r"\midrule",
        "\n\\addlinespace[2pt]\n".join("\n".join(map(typeset, group)) for group in sheet.groups),
        r"\bottomrule",
        r"\end{tabular}}",
        FITTED,
    ]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{sheet.title}.}}",
        rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', sheet.label)}}}",
        r"\smallskip",
        *(tabular if sheet.groups else ()),
        rf"\par\medskip\parbox{{\linewidth}}{{\scriptsize {' '.join(sheet.notes)}}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])
