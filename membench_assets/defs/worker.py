"""A Celery worker for Dagster's steps. If it dies, the others take over what it was doing."""

import time
import uuid
from socket import gethostname
from typing import Any

from membench_assets.config import Workspace
from membench_assets.defs.cluster import broker_url
from membench_assets.defs.cluster_runs import worker_job
from membench_assets.errors import import_extra
from membench_assets.tokens import count_tokens

LEASE_SECONDS = 20


def serve(workspace: Workspace, steps: int) -> None:
    """Run this many steps at a time, until a signal stops it."""
    url = broker_url()
    import_extra("dagster_celery", "cluster")
    from dagster_celery.app import app

    # Each step gets a forked process, so what is imported and built here is not done again there.
    worker_job(str(workspace.root), {})
    count_tokens("")
    app.conf.update(
        broker_url=url,
        result_backend=url,
        broker_transport_options={"visibility_timeout": LEASE_SECONDS},
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_max_tasks_per_child=1,  # so that each step reads the config as it is now
    )
    app.steps["consumer"].add(_lease_keeper())
    name = f"membench-{uuid.uuid4().hex[:6]}@{gethostname()}"
    options = ["--without-mingle", "--without-gossip", "--loglevel=WARNING"]
    app.worker_main(["worker", f"--concurrency={steps}", f"--hostname={name}", *options])


def _lease_keeper() -> type:
    """Redis hands a step out again a fixed time after its start. While this worker lives, keep moving that start."""
    from celery import bootsteps
    from celery.worker import state

    def renew(channel: Any) -> None:
        held = {request.message.delivery_tag: time.time() for request in list(state.reserved_requests)}
        if held:
            with channel.conn_or_acquire() as redis:
                redis.zadd(channel.unacked_index_key, held, xx=True)
        channel.qos.restore_visible(interval=1)

    class LeaseKeeper(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)
        _timer: Any = None

        def start(self, consumer: Any) -> None:
            self._timer = consumer.timer.call_repeatedly(LEASE_SECONDS / 5, renew, (consumer.task_consumer.channel,))

        def stop(self, consumer: Any) -> None:
            if self._timer:
                self._timer.cancel()

    return LeaseKeeper
