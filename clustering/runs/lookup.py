"""Finding a finished run by the text that a user types."""

from clustering.runs.examples import load_examples
from clustering.runs.run import Run
from clustering.runs.store import find_finished_run

EXAMPLE_PREFIX = "example-"


def find_run(query: str) -> Run:
    """Return the example with the ID `query`, or else the result of `find_finished_run`."""
    if query.startswith(EXAMPLE_PREFIX):
        example = load_examples().get(query.removeprefix(EXAMPLE_PREFIX))
        if example is not None:
            return example
    return find_finished_run(query)
