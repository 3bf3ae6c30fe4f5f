"""Runs steps on Celery workers, when `MEMBENCH_BROKER_URL` names a Redis server."""

import os
import warnings
from typing import cast

import dagster as dg

from membench_assets.defs import BROKER
from membench_assets.errors import MembenchError, import_extra
from membench_assets.llm.connections import URL_VARIABLE as CACHE


def broker_url() -> str:
    if not os.environ.get(BROKER, "").startswith(("redis://", "rediss://")):
        raise MembenchError(f"Set {BROKER} to a Redis server, such as redis://127.0.0.1:6379/0.")
    if not os.environ.get(CACHE):
        raise MembenchError(
            f"{BROKER} is set, so {CACHE} must name a PostgreSQL database: machines cannot share SQLite safely."
        )
    return os.environ[BROKER]


def celery_executor() -> dg.ExecutorDefinition:
    broker_url()
    warnings.filterwarnings("ignore", "Task name 'execute_plan'")  # the executor declares it anew for each step
    redis = {"env": BROKER}  # by name, so that its password stays out of Dagster's history
    executor = import_extra("dagster_celery", "cluster").celery_executor
    return cast(dg.ExecutorDefinition, executor.configured({"broker": redis, "backend": redis}, name="celery"))


def check_shared_storage(instance: dg.DagsterInstance) -> None:
    broker_url()
    if "sqlite" in instance.info_str().lower():
        raise MembenchError(
            f"{BROKER} is set, but Dagster keeps its history in SQLite, which machines cannot share safely. "
            f"Give it `storage: postgres:` in {instance.root_directory}/dagster.yaml."
        )
