"""Keeps the UI in step with the project. Tags and assets are part of the definitions, so a change takes a reload."""

import os
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs.factory import outdated_tags
from membench_assets.defs.layout import assets_of
from membench_assets.defs.locks import lock_specs, report_locks
from membench_assets.defs.mount import Mount
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.store.files import file_hash, fingerprint

UI_URL = "MEMBENCH_UI_URL"


def follow_project(loaded: Graph, due: Sequence[Artifact], mount: Mount) -> dg.SensorDefinition:
    """`loaded` and `due` are what the definitions were made from."""
    shown = _state(loaded, due)

    @dg.sensor(
        name=mount.name("follow_project"),
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Reloads the definitions when the config, a lock or what is outdated changes. It starts no run.",
    )
    def follow(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        try:
            graph = Mount(loaded.workspace.root).load(context.instance, tolerant=True)
            report_locks(graph, context.instance, mount)
            present = _state(graph, known_due(graph))
        except MembenchError as error:
            return dg.SkipReason(f"The project cannot be read: {error}")
        if present == shown:
            context.update_cursor(shown)
            return dg.SkipReason("The definitions are up to date.")
        seen, reloaded = f"{shown} {present}", f"{shown} {present} reloaded"
        if context.cursor == reloaded:
            return dg.SkipReason("A reload did not bring the definitions up to date. Reload them by hand.")
        running = context.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]), limit=1)
        if running and context.cursor != seen:
            context.update_cursor(seen)
            return dg.SkipReason("A run is changing the project.")
        if not (address := _webserver()):
            return dg.SkipReason(f"Reload the definitions, or set {UI_URL} to the UI's address to have that done.")
        context.update_cursor(reloaded)
        assert context.code_location_origin
        return dg.SkipReason(_reload(address, context.code_location_origin.location_name))

    return follow


def known_due(graph: Graph) -> list[Artifact]:
    """What is due. An artifact whose state cannot be read counts too: the graph stays, and its step says why."""
    states = States()
    for artifact in graph.artifacts:
        try:
            states[artifact]
        except MembenchError as error:
            artifact.refusal = str(error)
    return graph.due(states)


def _state(graph: Graph, due: Sequence[Artifact]) -> str:
    tags = outdated_tags(due)
    assets = [[key, asset.code_version, asset.first.refusal, tags[key]] for key, asset in assets_of(graph).items()]
    return fingerprint([assets, [spec.metadata for spec in lock_specs(graph)], file_hash(graph.workspace.config)])[:16]


def _webserver() -> str | None:
    """The UI's address. `dagster dev` tells its code server nothing of it, but both are children of that process."""
    import psutil

    if named := os.environ.get(UI_URL):
        return named
    with suppress(psutil.Error):
        for parent in psutil.Process().parents()[:2]:  # the code server's proxy, then `dagster dev`
            for child in parent.children():
                if "dagster_webserver" in child.cmdline():
                    listening = (one.laddr for one in child.net_connections() if one.status == psutil.CONN_LISTEN)
                    return next((f"http://{_reachable(host)}:{port}" for host, port in listening), None)
    return None


def _reachable(host: str) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]" if ":" in host else host


def _reload(address: str, location: str) -> str:
    from dagster_graphql import DagsterGraphQLClient

    url = urlsplit(address)
    client = DagsterGraphQLClient(url.netloc + url.path.rstrip("/"), use_https=url.scheme == "https", timeout=50)
    return client.reload_repository_location(location).message or "The definitions were reloaded."
