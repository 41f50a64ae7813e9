"""A paper's claims with their verdicts: beside a figure, and all in one table."""

from collections import Counter

import streamlit as st

from clustering.metrics.names import STUDY_METRICS
from clustering.papers.evidence import Evidence, list_departures
from clustering.papers.schema import Claim, Paper
from clustering.papers.verdicts import (
    MIN_SEED_COUNT,
    Finding,
    Verdict,
    evaluate_as_published,
    evaluate_with_additions,
)
from clustering.studies.conclusions import format_interval, format_score
from clustering.studies.result_tables import ResultTable
from clustering.ui.escaping import escape_markdown
from clustering.ui.papers.text import render_small_text

VERDICT_STYLES = {
    Verdict.REPRODUCED: ("green", "check"),
    Verdict.NOT_REPRODUCED: ("red", "close"),
    Verdict.INCONCLUSIVE: ("orange", "question_mark"),
    Verdict.NOT_TESTABLE: ("gray", "block"),
}
# With our additions the method is no longer the paper's, so nothing is "reproduced".
ADDITIONS_VERDICT_LABELS = {Verdict.REPRODUCED: "holds", Verdict.NOT_REPRODUCED: "does not hold"}
COLUMN_WIDTHS = [3, 4, 4]

RULES = (
    f"A verdict is computed from the 95% confidence interval (CI) over {MIN_SEED_COUNT} or more "
    "seeds. A difference is **reproduced** if the interval has the claimed sign and reaches half "
    "of the paper's effect, and **not reproduced** if it rules that out under our protocol. A "
    "score that we miss with less training than the paper's is **inconclusive**."
)


def render_verdicts(
    paper: Paper, claims: list[Claim], evidence: Evidence, *, has_additions: bool
) -> None:
    """Render the verdict on each of `claims`, either as published or with our additions."""
    if has_additions:
        render_small_text(paper.additions)
    evaluate = evaluate_with_additions if has_additions else evaluate_as_published
    for claim in claims:
        if finding := evaluate(claim, paper.method, evidence):
            badge = _format_badge(finding, has_additions=has_additions)
            details = _describe_effect(claim, finding)
            if finding.verdict != Verdict.REPRODUCED and not has_additions:
                details += f" {finding.reason}"
            with st.container(gap="xxsmall"):
                st.markdown(f"{badge} {escape_markdown(claim.text)}")
                render_small_text(details.strip() or finding.reason)


def summarize_verdicts(paper: Paper, evidence: Evidence) -> str:
    """Count the as-published verdicts, like "2 reproduced, 1 inconclusive"."""
    counts = Counter(
        evaluate_as_published(claim, paper.method, evidence).verdict for claim in paper.claims
    )
    return ", ".join(
        f"{counts[verdict]} {verdict}" for verdict in VERDICT_STYLES if counts[verdict]
    )


def render_claim_table(paper: Paper, evidence: Evidence) -> None:
    """Render every claim, with its verdicts as published and with our additions side by side."""
    st.markdown(f":small[{RULES} {escape_markdown(paper.additions)}]")
    titles = ["The paper's claim", "As published", "With our additions"]
    header_columns = st.container(border=True).columns(COLUMN_WIDTHS)
    for column, title in zip(header_columns, titles, strict=True):
        column.markdown(f"**{title}**")
    for claim in paper.claims:
        with st.container(border=True):
            claim_column, published_column, additions_column = st.columns(COLUMN_WIDTHS)
            claim_column.markdown(
                f"**{escape_markdown(claim.item)}.** {escape_markdown(claim.text)}"
            )
            if claim.note:
                claim_column.caption(escape_markdown(claim.note))
            with published_column:
                finding = evaluate_as_published(claim, paper.method, evidence)
                _render_finding(paper, claim, finding, has_additions=False)
            with additions_column:
                if additions_finding := evaluate_with_additions(claim, paper.method, evidence):
                    _render_finding(paper, claim, additions_finding, has_additions=True)
                else:
                    st.caption("Not tested.")


def describe_protocol(table: ResultTable, method_name: str) -> str:
    """Return a table's protocol, its departures from the paper's, and its hardware."""
    paragraphs = [table.protocol_note]
    if departures := list_departures(table, method_name):
        paragraphs.append(f"Unlike the paper preset, it has {'; '.join(departures)}.")
    paragraphs.append(table.hardware_note)
    return " ".join(paragraphs)


def _render_finding(paper: Paper, claim: Claim, finding: Finding, *, has_additions: bool) -> None:
    badge = _format_badge(finding, has_additions=has_additions)
    details = f"{_describe_effect(claim, finding)} {finding.reason}".strip()
    protocol = describe_protocol(finding.table, paper.method) if finding.table else None
    with st.container(gap=None):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(badge, width="content")
            if protocol:
                st.popover("Protocol", type="tertiary").markdown(escape_markdown(protocol))
        render_small_text(details)


def _format_badge(finding: Finding, *, has_additions: bool) -> str:
    verdict = finding.verdict
    if finding.is_preliminary:
        seeds = f"{finding.seed_count} of {MIN_SEED_COUNT} seeds"
        return f":gray-badge[{verdict}: {seeds if finding.seed_count else 'not run'}]"
    color, icon = VERDICT_STYLES[verdict]
    label = ADDITIONS_VERDICT_LABELS.get(verdict, verdict) if has_additions else verdict
    return f":{color}-badge[:material/{icon}: {label}]"


def _describe_effect(claim: Claim, finding: Finding) -> str:
    if finding.effect is None or finding.table is None:
        return ""
    is_difference = claim.statistic != "score"
    text = format_interval(finding.effect, claim.score, is_difference=is_difference)
    text = f"{STUDY_METRICS[claim.score].label} {text}"
    if len(claim.references) > 1:
        text += f" against {finding.reference}"
    datasets = claim.datasets or finding.table.spec.datasets
    text += f", {finding.seed_count} seeds"
    if len(datasets) > 1:
        aggregate = "mean" if is_difference else "best"
        text += f", {aggregate} of {len(datasets)} datasets"
    if finding.published is not None:
        published = format_score(finding.published, claim.score, is_difference=is_difference)
        text += f"; the paper has {published}"
    return f"{text}."
