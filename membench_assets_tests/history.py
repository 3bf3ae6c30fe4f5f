"""Reads a project's Dagster history."""

import dagster as dg

from membench_assets.config import Workspace
from membench_assets.defs.instance import open_instance


class History:
    """What has happened since this object was made."""

    def __init__(self, project):
        self._workspace = Workspace(project.root)
        with self.instance() as instance:
            self._earlier = set(instance.get_run_ids())

    def instance(self):
        return open_instance(self._workspace)

    def materializations(self):
        with self.instance() as instance:
            runs = [run for run in instance.get_run_ids() if run not in self._earlier]
            kind = dg.DagsterEventType.ASSET_MATERIALIZATION
            return [event.asset_materialization for run in runs for event in instance.all_logs(run, of_type=kind)]

    def materialized(self):
        """As `asset [benchmark]`."""
        return {
            one.asset_key.to_user_string() + (f" [{one.partition}]" if one.partition else "")
            for one in self.materializations()
        }
