"""`make bench`: run the benchmarks, and print their tables as Markdown.

Each part is a module that runs in its own process. A part that fails does not stop the others.
QUICK=1 uses tiny sizes, to check that the parts run.
"""

import argparse
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import IS_QUICK, PROJECT_ROOT, validate_names

DOCUMENT_PATH = PROJECT_ROOT / "docs" / "benchmarks.md"
FAILURE_TEXT = "Not measured: the benchmark failed."

# In the order of execution, with the most important first.
MODULE_BY_PART = {
    "machine": "benchmarks.machine",
    "photographs": "benchmarks.photographs",
    "release": "benchmarks.release",
    "maps": "benchmarks.tsne",
    "rbm": "benchmarks.rbm",
    "pages": "benchmarks.pages",
    "explore": "benchmarks.explore",
    "accuracy": "benchmarks.accuracy",
    "classroom": "benchmarks.classroom",
    "scaling": "benchmarks.scaling",
    "methods": "benchmarks.methods",
    "density": "benchmarks.density",
    "grading": "benchmarks.grading",
    "commands": "benchmarks.cli",
    "playground": "benchmarks.playground",
    "million": "benchmarks.million",
}
OPTIONAL_PARTS = ("million",)  # These run only if they are named.


def kill_process_tree(pid: int) -> None:
    """Kill a process and its descendants, such as a server and a browser."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def run_module(module: str, timeout_seconds: float) -> str | None:
    """Run `python -m module` and echo its output. Returns the output, or None if it fails."""
    command = [sys.executable, "-X", "utf8", "-m", module]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, encoding="utf-8", cwd=PROJECT_ROOT
    ) as process:
        assert process.stdout is not None
        timer = threading.Timer(timeout_seconds, kill_process_tree, [process.pid])
        timer.daemon = True
        timer.start()
        lines = []
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    timer.cancel()
    return "".join(lines).strip() if process.returncode == 0 else None


def write_block(path: Path, part: str, text: str) -> None:
    """Replace what is between `<!-- part -->` and `<!-- /part -->` in a Markdown file."""
    start_marker, end_marker = f"<!-- {part} -->", f"<!-- /{part} -->"
    document, match_count = re.subn(
        f"(?s){start_marker}.*?{end_marker}",
        lambda _: f"{start_marker}\n\n{text}\n\n{end_marker}",
        path.read_text(encoding="utf-8"),
    )
    if match_count != 1:
        raise ValueError(f"Expected 1 block of the part {part} in {path}, found {match_count}.")
    path.write_text(document, encoding="utf-8", newline="\n")


def run_parts(parts: list[str], timeout_seconds: float, document_path: Path | None) -> list[str]:
    """Run each part, write its output into `document_path` if given, and return the failed ones."""
    failed_parts = []
    run_start_time = time.monotonic()
    for part in parts:
        print(f"\n## {part}", flush=True)
        start_time = time.monotonic()
        output = run_module(MODULE_BY_PART[part], timeout_seconds)
        if output is None:
            failed_parts.append(part)
        if document_path:
            write_block(document_path, part, output or FAILURE_TEXT)
        outcome = "failed after" if output is None else "took"
        end_time = time.monotonic()
        print(
            f"\n{part} {outcome} {end_time - start_time:.0f} s; "
            f"{(end_time - run_start_time) / 60:.1f} minutes in total.",
            file=sys.stderr,
        )
    return failed_parts


def main(arguments: list[str]) -> None:
    """Run the selected parts, and exit with code 1 if any failed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(MODULE_BY_PART))
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    parser.add_argument("--timeout", type=float, default=1800, help="of each part, in seconds")
    options = parser.parse_args(arguments)
    validate_names("part", options.parts, MODULE_BY_PART)
    if options.write and IS_QUICK:
        parser.error("--write needs the full sizes; unset QUICK")

    parts = options.parts or [part for part in MODULE_BY_PART if part not in OPTIONAL_PARTS]
    failed_parts = run_parts(parts, options.timeout, DOCUMENT_PATH if options.write else None)
    if failed_parts:
        sys.exit(f"Failed parts: {' '.join(failed_parts)}")


if __name__ == "__main__":
    main(sys.argv[1:])
