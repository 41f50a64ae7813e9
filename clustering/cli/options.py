"""Arguments and options that several commands have in common."""

from pathlib import Path
from typing import Annotated

import typer

DatasetArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A name (see: clusterlab datasets), directory, .zip, .npz, .npy, .tif or .csv.",
    ),
]
RunArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="An ID from 'clusterlab runs', a prefix or suffix of one, a run name, or latest.",
    ),
]

DeviceOption = Annotated[str, typer.Option("--device", help="auto, cuda, cuda:N, mps or cpu.")]
EmbeddingsOption = Annotated[
    Path | None,
    typer.Option(
        "--embeddings",
        metavar="FILE",
        help="Vectors to use instead of the pixels: an .npy in input order, or an .npz or .csv "
        "with file names.",
    ),
]
ForceOption = Annotated[
    bool,
    typer.Option("--force", help="Replace an edited or unknown file at --out."),
]
JSONOption = Annotated[bool, typer.Option("--json", help="Print only JSON to standard output.")]
LessonsOption = Annotated[
    Path | None,
    typer.Option("--lessons", exists=True, file_okay=False, help="A directory of your lessons."),
]
LimitOption = Annotated[
    int | None, typer.Option("--limit", help="Use a random subset of at most this many samples.")
]
