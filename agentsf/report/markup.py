"""Tables as Markdown and LaTeX. Cell text is escaped, since it may come from a user's file."""

import re
from collections.abc import Sequence

from agentsf.report.table import TextTable

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "\n": " "}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def as_markdown(tables: Sequence[TextTable]) -> str:
    def text(value: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$])", r"\\\1", value).replace("\n", " ")

    blocks = []
    for table in tables:
        header, *rows = ("| " + " | ".join(map(text, row)) + " |" for row in (table.header, *table.rows))
        rule = "|---|" + "--:|" * (len(table.header) - 1)
        blocks += [f"**{text(table.title)}**", "\n".join([header, rule, *rows]), *map(text, table.notes)]
    return "\n\n".join(blocks) + "\n"


def as_latex(tables: Sequence[TextTable]) -> str:
    """Needs the booktabs package."""

    def text(value: str) -> str:
        return value.translate(str.maketrans(_LATEX))

    blocks = []
    for table in tables:
        header, *rows = (" & ".join(map(text, row)) + r" \\" for row in (table.header, *table.rows))
        caption = text(" ".join([f"{table.title}.", *table.notes]))
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}", r"\toprule", header, r"\midrule"]
        blocks.append("\n".join([*lines, *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]))
    return "\n\n".join(blocks) + "\n"
