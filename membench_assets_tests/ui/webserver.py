"""`membench ui` on a small project, driven through Dagster's GraphQL API as its own pages do it."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial

import psutil
import requests
from playwright.sync_api import expect

from membench_assets_tests.faults import reply
from membench_assets_tests.llm.asking import until
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer
from membench_assets_tests.servers.ports import free_port

REPOSITORY = {"repositoryLocationName": "membench_assets.definitions", "repositoryName": "__repository__"}
_LAUNCHED = "__typename ... on LaunchRunSuccess { run { id } } ... on PythonError { message }"
_METADATA = """metadataEntries { label __typename
    ... on TextMetadataEntry { text } ... on IntMetadataEntry { intValue } ... on FloatMetadataEntry { floatValue }
    ... on JsonMetadataEntry { jsonString } ... on UrlMetadataEntry { url } }"""

eventually = partial(until, pause=0.3)  # each try is a query that the webserver must answer


@contextmanager
def serving(root):
    """Gives the address of `membench ui` once it is up. No process of it may be left at the end."""
    port = free_port()
    command = [sys.executable, "-m", "membench_assets.cli", "ui", "--port", str(port)]
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DAGSTER_HOME", "MEMBENCH_PROJECT")
    }
    with (
        (root.parent / "ui.log").open("w") as log,
        subprocess.Popen(command, cwd=root, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            eventually(lambda: _is_up(url))
            yield url
        finally:
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGTERM)
            process.wait(90)
            _, left = psutil.wait_procs(children, 60)
            for child in left:
                child.kill()
            assert left == []


def _ask(url, query, **variables):
    answer = requests.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120).json()
    assert "errors" not in answer, answer
    return answer["data"]


def _is_up(url):
    with suppress(requests.ConnectionError):
        return bool(_ask(url, "{ assetNodes { id } }")["assetNodes"])


@contextmanager
def loopback_page(chromium, url, **viewport):
    expect.set_options(timeout=60_000)
    with chromium.new_context(base_url=url, viewport=viewport) as context:
        # No request leaves the machine. A function in place of the pattern would hold up the others while a test waits.
        context.route(re.compile(r"^(?!http://127\.0\.0\.1:|file:)"), lambda route: route.abort())
        yield context.new_page()


@contextmanager
def running_ui(root):
    """The system applies to `sample`, which has 18 tuning questions, and not to `unused`."""
    with OpenAIServer(reply) as reader, OpenAIServer(reply) as judge:
        project = Project(root)
        project.config = {
            "benchmarks": {
                "sample": {**SAMPLE, "tuning": 0.4, "question_types": [1, 2, 3, 4]},
                "unused": {**SAMPLE, "tuning": 0.4, "first": 1},
            },
            "systems": {"bm25": {"recall": {"k": 2}, "benchmarks": ["sample"]}},
            "readers": {"r": {"model": "openai:m", "base_url": reader.url, "retries": 0, "api_key_env": "READER_KEY"}},
            "judges": {"j": {"model": "openai:j", "base_url": judge.url}},
        }
        (root / ".env").write_text("READER_KEY=the-wrong-key\n")
        project.save()
        with serving(root) as url:
            yield UI(url, project, reader, judge)


class UI:
    def __init__(self, url, project, reader, judge):
        self.url, self.project, self.reader, self.judge = url, project, reader, judge
        self._models = 0

    def ask(self, query, **variables):
        return _ask(self.url, query, **variables)

    def new_reader(self, reply=reply):
        """Another model under the same name, so that nothing is cached."""
        self._models += 1
        self.project.config["readers"]["r"]["model"] = f"openai:m{self._models}"
        self.project.save()
        self.reader.reply = reply
        self.reader.requests.clear()

    def reload(self):
        query = "mutation($name: String!) { reloadRepositoryLocation(repositoryLocationName: $name) { __typename } }"
        self.ask(query, name=REPOSITORY["repositoryLocationName"])

    def launch(self, job, selector=None, tags=(), **settings):
        parameters = {
            "selector": {**REPOSITORY, "jobName": job, **(selector or {})},
            "runConfigData": {"resources": {"launch": {"config": settings}}} if settings else {},
            "executionMetadata": {"tags": list(tags)},
        }
        query = f"mutation($p: ExecutionParams!) {{ launched: launchRun(executionParams: $p) {{ {_LAUNCHED} }} }}"
        return self._started(self.ask(query, p=parameters))

    def materialize(self, *keys, partition="sample", **settings):
        """These assets, or all."""
        selector = {"assetSelection": [{"path": key.split("/")} for key in keys]} if keys else {}
        return self.launch("__ASSET_JOB", selector, [{"key": "dagster/partition", "value": partition}], **settings)

    def reexecute(self, run, strategy):
        query = f"""mutation($p: ReexecutionParams!) {{
            launched: launchRunReexecution(reexecutionParams: $p) {{ {_LAUNCHED} }} }}"""
        return self._started(self.ask(query, p={"parentRunId": run, "strategy": strategy}))

    def runs(self, **filters):
        query = "query($f: RunsFilter) { runsOrError(filter: $f) { ... on Runs { results { id status } } } }"
        return self.ask(query, f=filters)["runsOrError"]["results"]

    def ended(self, run):
        """Its status, once it has one for good."""
        ends = ["SUCCESS", "FAILURE", "CANCELED"]
        return eventually(lambda: self.runs(runIds=[run], statuses=ends))[0]["status"]

    def log(self, run):
        query = """query($run: ID!) { logsForRun(runId: $run) { ... on EventConnection { events {
            ... on MessageEvent { message } ... on ExecutionStepFailureEvent { error { message } } } } } }"""
        events = self.ask(query, run=run)["logsForRun"]["events"]
        return "\n".join(f"{one['message']} {(one.get('error') or {}).get('message', '')}" for one in events)

    def asset(self, key, fields):
        query = (
            f"query($key: AssetKeyInput!) {{ assetNodeOrError(assetKey: $key) {{ ... on AssetNode {{ {fields} }} }} }}"
        )
        return self.ask(query, key={"path": key.split("/")})["assetNodeOrError"]

    def shown(self, key):
        """The metadata of its last materialization, if it has one."""
        found = self.asset(key, f"assetMaterializations(limit: 1) {{ {_METADATA} }}").get("assetMaterializations")
        return {one["label"]: list(one.values())[-1] for one in found[0]["metadataEntries"]} if found else {}

    def check(self, key, name):
        """As the asset's page has it: status, severity and description."""
        fields = """assetChecksOrError { ... on AssetChecks { checks { name
            executionForLatestMaterialization { status evaluation { severity description } } } } }"""
        [check] = (one for one in self.asset(key, fields)["assetChecksOrError"]["checks"] if one["name"] == name)
        execution = check["executionForLatestMaterialization"]
        return execution["status"], *execution["evaluation"].values()

    def outdated(self):
        nodes = self.ask("{ assetNodes { assetKey { path } tags { key } } }")["assetNodes"]
        return {"/".join(one["assetKey"]["path"]) for one in nodes if {"key": "outdated/sample"} in one["tags"]}

    def _started(self, answer):
        assert "run" in answer["launched"], answer
        return answer["launched"]["run"]["id"]
