"""A study's result tables as CSV, Markdown, LaTeX and JSON."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from clustering.core.formatting import replace_surrogates
from clustering.export.csv_writer import escape_csv_formula, format_csv
from clustering.metrics.names import STUDY_METRICS
from clustering.studies.result_tables import Cell, ResultTable, build_result_tables
from clustering.studies.schema import StudyResults, encode_compact_json

MARKDOWN_SPECIAL_PATTERN = re.compile(r"([\\`*_\[\]<>|&$~#!])")

# pdflatex accepts accented Latin letters in UTF-8, but neither Greek letters nor math symbols.
# fmt: off
LATEX_MATH_COMMANDS = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "epsilon", "ϵ": "epsilon",
    "ζ": "zeta", "η": "eta", "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu",
    "µ": "mu", "ν": "nu", "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "ς": "varsigma",
    "τ": "tau", "υ": "upsilon", "φ": "varphi", "ϕ": "phi", "χ": "chi", "ψ": "psi", "ω": "omega",
    "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma",
    "Υ": "Upsilon", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
    "±": "pm", "∓": "mp", "×": "times", "÷": "div", "·": "cdot", "⋅": "cdot", "√": "surd",
    "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "∼": "sim", "≡": "equiv", "∝": "propto",
    "≪": "ll", "≫": "gg", "∈": "in", "∉": "notin", "⊂": "subset", "∪": "cup", "∩": "cap",
    "∞": "infty", "∂": "partial", "∇": "nabla", "∆": "Delta", "∑": "sum", "∏": "prod", "ℓ": "ell",
    "←": "leftarrow", "→": "rightarrow", "↔": "leftrightarrow", "⇒": "Rightarrow", "‖": "Vert",
    "↑": "uparrow", "↓": "downarrow", "▲": "uparrow", "▼": "downarrow",
}
# fmt: on

LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        # After the line break that ends a row, these would be parsed as its arguments.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        # The default font encoding has no text form of these.
        "<": "$<$",
        ">": "$>$",
        "|": "$|$",
        '"': r"\texttt{\char34}",
        "“": "``",
        "”": "''",
        "–": "--",
        **{symbol: f"$\\{command}$" for symbol, command in LATEX_MATH_COMMANDS.items()},
        **{
            symbol: f"$^{{{text}}}$"
            for symbol, text in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)
        },
        **{symbol: f"$_{digit}$" for digit, symbol in enumerate("₀₁₂₃₄₅₆₇₈₉")},
        # These Greek letters have no command, since they look like Latin ones.
        **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
        "−": "$-$",
        "′": "$'$",
    }
)


# The commands that a table may use, each with a definition that the document can override.
LATEX_DEFINITIONS = {
    r"\clusterlabfit": (
        "% With \\usepackage{graphicx}, a table that is wider than the text is scaled to fit.\n"
        r"\providecommand{\clusterlabfit}[1]{\ifdefined\resizebox"
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\else#1\fi}"
        "\n"
    ),
    r"\clusterlabchar": (
        "% pdfLaTeX prints code points for some characters; use XeLaTeX or LuaLaTeX, and a font.\n"
        r"\providecommand{\clusterlabchar}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"
        "\n"
    ),
}
# Any character but printable ASCII and the letters that pdflatex's default font encoding has.
LATEX_UNSUPPORTED_PATTERN = re.compile(
    r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİıĹ-ľŁ-ňŌ-ťŨ-űŴ-ž¡¿£§°—‘’…]"
)
# What the first release's tables lacked: definitions, scaling, and the rating after a mark.
ADDED_MARKUP_PATTERN = re.compile(
    "|".join(
        [
            re.escape(LATEX_DEFINITIONS[r"\clusterlabfit"]),
            r"\\clusterlabfit\{%\n|(?<=\\end\{tabular\})\}|(?<=[▲▼$]) (?:better|worse)",
        ]
    )
)


def list_cell_records(results: StudyResults) -> list[dict[str, Any]]:
    """Return one record for each score of each table cell. The keys are the CSV columns."""
    return [
        _build_cell_record(table, cell)
        for table in build_result_tables(results)
        for score in table.scores
        for row in table.build_grid(score)
        for cell in row
    ]


def format_study_csv(results: StudyResults) -> bytes:
    """Format the cell records as CSV."""
    records = list_cell_records(results)
    header = list(records[0])
    rows = [
        [escape_csv_formula(cell) if isinstance(cell, str) else cell for cell in record.values()]
        for record in records
    ]
    return format_csv([header, *rows])


def format_study_markdown(results: StudyResults) -> str:
    """Format one Markdown section per study table, with a pipe table for each score."""
    blocks = []
    for table in build_result_tables(results):
        blocks.append(f"## {_escape_markdown(table.spec.title)}")
        blocks += [_format_markdown_table(table.format_rows(score)) for score in table.scores]
        blocks.append(_escape_markdown(" ".join(table.notes)))
    return "\n\n".join(blocks) + "\n"


def format_study_latex(results: StudyResults) -> str:
    """Format one booktabs table for each score of each study table."""
    lines = []
    for table in build_result_tables(results):
        for score in table.scores:
            lines += _format_latex_table(table, score)
    body = "\n".join(lines)
    definitions = "".join(text for command, text in LATEX_DEFINITIONS.items() if command in body)
    return f"% Needs \\usepackage{{booktabs}}\n{definitions}{body}"


def format_study_json(results: StudyResults) -> bytes:
    """Format the results as they are bundled: only the displayed scores, and no local run ids."""
    tables = build_result_tables(results)
    displayed_scores = [table.scores for table in tables]
    trial_results = []
    for trial_result in results.trial_results:
        score_names = displayed_scores[trial_result.trial.table_index]
        scores = {name: value for name, value in trial_result.scores.items() if name in score_names}
        update: dict[str, Any] = {"run_id": None, "scores": scores}
        if not any(STUDY_METRICS[name].depends_on_features for name in scores):
            update["features_digest"] = None
        trial_results.append(trial_result.model_copy(update=update))

    portable_results = results.model_copy(update={"trial_results": trial_results})
    return encode_compact_json(portable_results, exclude_defaults=True) + b"\n"


STUDY_FORMATTERS: dict[str, Callable[[StudyResults], bytes]] = {
    ".csv": format_study_csv,
    ".md": lambda results: replace_surrogates(format_study_markdown(results)).encode(),
    ".tex": lambda results: replace_surrogates(format_study_latex(results)).encode(),
    ".json": format_study_json,
}


def _build_cell_record(table: ResultTable, cell: Cell) -> dict[str, Any]:
    return {
        "table": table.spec.title,
        "variant": cell.variant,
        "data": cell.dataset,
        "score": cell.score,
        "mean": cell.mean,
        "std": cell.std,
        "n": len(cell.values),
        "failed": len(cell.failures),
        "published": cell.published,
        "reference": table.reference,
        "verdict": cell.verdict,
    }


def _format_markdown_table(rows: list[list[str]]) -> str:
    header, *body = ([_escape_markdown(cell) for cell in row] for row in rows)
    separator = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, separator, *body])


def _escape_markdown(text: str) -> str:
    single_line = " ".join(text.split())
    return MARKDOWN_SPECIAL_PATTERN.sub(r"\\\1", single_line)


def _format_latex_table(table: ResultTable, score: str) -> list[str]:
    rows = table.format_rows(score)
    header, *body = (" & ".join(map(_escape_latex, row)) + r" \\" for row in rows)
    caption = f"{table.spec.title}: {STUDY_METRICS[score].label}. {' '.join(table.notes)}"
    column_alignments = "l" + "c" * (len(rows[0]) - 1)
    return [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_escape_latex(caption)}}}",
        r"\clusterlabfit{%",
        rf"\begin{{tabular}}{{{column_alignments}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
        "",
    ]


def _escape_latex(text: str) -> str:
    single_line = " ".join(unicodedata.normalize("NFC", text).split())
    return LATEX_UNSUPPORTED_PATTERN.sub(
        _format_latex_character, single_line.translate(LATEX_ESCAPES)
    )


def _format_latex_character(match: re.Match[str]) -> str:
    character = match[0] if match[0].isprintable() else ""
    return rf"\clusterlabchar{{{character}}}{{{ord(match[0]):04X}}}"
