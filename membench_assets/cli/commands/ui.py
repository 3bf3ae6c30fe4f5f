import os
import runpy
import signal
import sys
import warnings

import click


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="The port on 127.0.0.1.")
def command(port: int) -> None:
    """Start Dagster's UI and daemon on loopback."""
    from membench_assets.assets.report import ReportPage
    from membench_assets.defs.history_faults import check_history
    from membench_assets.defs.instance import dagster_home
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.serving import REPORT_URL, check_port_is_free, serve_report

    graph = load_graph(tolerant=True)  # a mistake in the config reads better here than in the UI
    workspace = graph.workspace
    check_history(workspace)
    check_port_is_free(port)
    os.environ[REPORT_URL] = serve_report(ReportPage(graph).output)
    os.environ |= {"DAGSTER_HOME": str(dagster_home(workspace)), "MEMBENCH_PROJECT": str(workspace.root)}
    os.chdir(workspace.root)
    # Dagster handles SIGTERM as it does Ctrl-C, which a shell tells its background jobs to ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["dagster", "dev", "-m", "membench_assets.definitions", "-h", "127.0.0.1", "-p", str(port)]
    sys.argv += ["--log-level", "warning"]  # its sensors' ticks would bury the address within seconds
    warnings.filterwarnings("ignore", "Function `dev_command` is superseded")  # by a tool that a project does not need
    click.echo(f"In a few seconds, the UI is at http://127.0.0.1:{port}/asset-groups. Ctrl-C stops it.")
    runpy.run_module("dagster", run_name="__main__")
