"""The entry point of the `clusterlab` command, and its table of subcommands."""

import io
import sys
from typing import Annotated

import typer

from clustering import __version__
from clustering.cli.console import EXIT_INVALID_INPUT, print_message
from clustering.cli.export import export_run, import_runs
from clustering.cli.grade import grade_submissions
from clustering.cli.listing import print_datasets, print_methods, print_runs
from clustering.cli.options import LessonsOption
from clustering.cli.predict import predict_clusters
from clustering.cli.prepare import prepare_lessons
from clustering.cli.refine import refine_clusters
from clustering.cli.run import train_run
from clustering.cli.study import execute_study
from clustering.exceptions import CorruptRunError, InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("run")(train_run)
app.command("refine")(refine_clusters)
app.command("predict")(predict_clusters)
app.command("export")(export_run)
app.command("import")(import_runs)
app.command("grade")(grade_submissions)
app.command("study")(execute_study)
app.command("prepare")(prepare_lessons)
app.command("runs")(print_runs)
app.command("methods")(print_methods)
app.command("datasets")(print_datasets)


@app.callback(invoke_without_command=True)
def open_app(
    context: typer.Context,
    *,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free port from 8501.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="Any other address, such as 0.0.0.0, starts a classroom server.")
    ] = "127.0.0.1",
    is_classroom: Annotated[
        bool,
        typer.Option(
            "--classroom",
            help="Require a join code on any address, such as 127.0.0.1 behind a reverse proxy.",
        ),
    ] = False,
    skip_browser: Annotated[
        bool, typer.Option("--no-browser", help="Do not open a browser.")
    ] = False,
    lessons_directory: LessonsOption = None,
    prints_version: Annotated[
        bool, typer.Option("--version", help="Print the version and exit.")
    ] = False,
) -> None:
    """See how networks cluster images. With no command, open the app."""
    if prints_version:
        print(f"ClusterLab {__version__}")
        raise typer.Exit
    if context.invoked_subcommand:
        return
    from clustering.server.launch import serve_app

    serve_app(
        host,
        port,
        open_browser=not skip_browser,
        lessons_directory=lessons_directory,
        is_classroom=is_classroom,
    )


def main() -> None:
    """Run the command in `sys.argv` and exit. Invalid input prints one line, not a traceback."""
    # On Windows, redirected output would use a code page that cannot encode symbols such as ε.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        exit_code = app(prog_name="clusterlab", standalone_mode=False)
    except (InputError, CorruptRunError) as error:
        print_message(str(error))
        exit_code = EXIT_INVALID_INPUT
    except typer.TyperException as error:
        print_message(error.format_message())
        exit_code = EXIT_INVALID_INPUT
    sys.exit(exit_code)
