"""Redis and PostgreSQL on loopback, started for the tests and gone after them."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from membench_assets_tests.servers.ports import free_port


def program(name):
    found = [*sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), reverse=True), shutil.which(name)][0]
    if found is None:
        pytest.fail(f"{name} is not installed. On Debian: apt-get install postgresql redis-server")
    return str(found)


@pytest.fixture(scope="session")
def postgres_server():
    port = free_port()
    # PostgreSQL refuses to run as root, and pytest's own folders are closed to other users.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            subprocess.run([program(name), "-D", f"{folder}/data", *arguments], user=user, cwd=folder, check=True)

        run("initdb", "--username=membench", "--auth=trust", "--no-sync", "--encoding=UTF8")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", options)
        try:
            yield f"postgresql://membench@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    import psycopg2

    name = f"test_{uuid.uuid4().hex}"
    with closing(psycopg2.connect(f"{postgres_server}/postgres")) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture
def redis(tmp_path):
    port = free_port()
    command = [program("redis-server"), "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.kill()
