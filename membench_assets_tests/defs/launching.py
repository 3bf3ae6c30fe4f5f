"""Launches a project's assets and jobs in this process, as Dagster's own command does."""

import runpy

import dagster as dg

from membench_assets_tests.history import History


def definitions(project):
    project.save()
    return runpy.run_module("membench_assets.definitions")["defs"]


def launch(project, *keys, partition="sample", **settings):
    job = definitions(project).resolve_implicit_global_asset_job_def()
    selection = [dg.AssetKey.from_user_string(key) for key in keys] or None
    with History(project).instance() as instance:
        return job.execute_in_process(
            {"resources": {"launch": {"config": settings}}},
            instance=instance,
            partition_key=partition,
            asset_selection=selection,
            raise_on_error=False,
        )


def run_job(project, name, config=None):
    with History(project).instance() as instance:
        job = definitions(project).resolve_job_def(name)
        return job.execute_in_process(config, instance=instance, raise_on_error=False)


def failure(result):
    [event] = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description


def shown(result, key):
    [event] = result.asset_materializations_for_node(dg.AssetKey.from_user_string(key).to_python_identifier())
    return {name: value.value for name, value in event.metadata.items()}


def checks(result):
    """By `asset: name`."""
    return {f"{one.asset_key.to_user_string()}: {one.check_name}": one for one in result.get_asset_check_evaluations()}


def logged(project, result):
    with History(project).instance() as instance:
        return [entry.user_message for entry in instance.all_logs(result.run_id) if not entry.dagster_event]
