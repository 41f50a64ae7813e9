"""The schema of assets/papers/NAME.toml, which says what a paper shows and where we test it.

A file holds the paper's own values, but no result of ours and no verdict.
"""

import tomllib
from functools import cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from clustering import paths
from clustering.core.toml_errors import validate_fields

BUNDLED_DIRECTORY = paths.ASSETS_DIRECTORY / "papers"
PAPER_NAMES = ("dual-ae", "alexnet-dpc", "ae-cnn", "osg-dbn")  # Also the names of their methods.


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TableKey(_Model):
    """Identifies a table of a bundled study by its title."""

    study: str
    table: str


class ExampleOutput(_Model):
    """A view of the method's example run, or of its settings.

    Attributes:
        type: "view" is a model view, "artifact" a stored grid or plot, and "preview" a plot of
            the settings.
        names: The view's id, the titles of the artifacts or previews, or the ids of the curves.
    """

    type: Literal["images", "view", "artifact", "preview", "curves", "embedding", "gamma"]
    names: list[str] = []


class Block(_Model):
    """A block of the architecture diagram.

    Attributes:
        position: Its column and its row.
        inputs: The names of the blocks whose arrows point to it.
        equation: In LaTeX.
        equation_note: The equation's number in the paper, and whether we reconstructed it.
        source: "PATH:NAME" of a function or class, where PATH is relative to the package.
    """

    name: str
    position: tuple[int, int]
    inputs: list[str] = []
    description: str
    equation: str
    equation_note: str
    source: str
    output: ExampleOutput


class Experiment(TableKey):
    """A study table from which one of the paper's figures is drawn.

    Attributes:
        label: Its name in a menu. By default, whether it has our additions.
        datasets: Those to offer, the default first. By default, the table's.
        variants: For embeddings and filters, the rows to show. By default, all.
        baseline: A table whose first row's embedding precedes the others.
        requirement: The data, weights or hardware that it needs, if it has no bundled results.
    """

    label: str = ""
    datasets: list[str] = []
    variants: list[str] = []
    baseline: TableKey | None = None
    requirement: str = ""


class Item(_Model):
    """One of the paper's figures or tables that shows a result.

    Attributes:
        name: Its number in the paper, such as "Table 4".
        plot: How its experiments are drawn.
        scores: Those to offer, the default first. By default, the table's.
        output: What to show if it has no experiments.
    """

    name: str
    title: str
    description: str
    plot: Literal["scores", "curves", "embeddings", "filters"] = "scores"
    scores: list[str] = []
    experiments: list[Experiment] = []
    output: ExampleOutput | None = None

    @property
    def id(self) -> str:
        """The item's name in URLs, such as "table-4"."""
        return "-".join(self.name.lower().replace(",", "").split())


class Claim(_Model):
    """A claim of the paper, in our words, and the statistic that tests it.

    Attributes:
        item: The name of the figure or table that supports it in the paper.
        statistic: What is measured for each seed, on average over `datasets`:
            "score": that of `variant`; with several datasets, the best.
            "difference": the score of `variant` minus that of each of `references`.
            "training_gain": the score of `variant` in the last round minus that in round 0.
            "median_difference": the median score of the other rows minus that of `variant`.
        direction: Whether the claim is that the score is high, or that it is low.
        published: The paper's value of the statistic, if it has one outside published.csv.
        tolerance: How much worse than `published` (or 0) the statistic may be, if the claim is
            that it reaches this value. None if the claim is that the statistic differs from 0.
        datasets: By default, the table's.
        as_published: The table without our additions. None if we have no such experiment.
        full_protocol: A table with the paper's whole protocol. It replaces `as_published` once it
            has enough results.
        requirement: What a test needs that is not bundled.
    """

    text: str
    item: str
    statistic: Literal["score", "difference", "training_gain", "median_difference"] = "difference"
    score: str = "acc"
    direction: Literal["higher", "lower"] = "higher"
    variant: str = ""
    references: list[str] = []
    datasets: list[str] = []
    published: float | None = None
    tolerance: float | None = None
    as_published: TableKey | None = None
    full_protocol: TableKey | None = None
    with_additions: TableKey | None = None
    requirement: str = ""
    note: str = ""


class Paper(_Model):
    """One paper. The first of its `items` is its main result.

    Attributes:
        additions: One sentence that lists our additions to its method.
        omissions: Which of its figures and tables are not among `items`, and why.
    """

    method: str
    short_name: str
    citation: str
    idea: str
    additions: str
    omissions: str
    blocks: list[Block] = Field(min_length=1)
    items: list[Item] = Field(min_length=1)
    claims: list[Claim] = Field(min_length=1)


@cache
def load_paper(name: str) -> Paper:
    """Read one of `PAPER_NAMES`."""
    fields = tomllib.loads((BUNDLED_DIRECTORY / f"{name}.toml").read_text(encoding="utf-8"))
    return validate_fields(Paper, fields | {"method": name})
