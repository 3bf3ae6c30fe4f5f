from pathlib import Path

import click

from membench_assets.cli.chat_logs import log_flags, say_if_one_case


@click.command()
@log_flags("histories.json")
def command(logs: tuple[Path, ...], output: Path, group_by: str | None, sessions: int | None) -> None:
    """Turn chat logs into histories, for questions of your own. Calls no model.

    LOGS are ChatGPT or Claude exports, or OpenAI-style messages in JSONL. Each is a file, a folder or a zip.
    """
    from membench_assets.benchmarks.chats.histories import FromLogs, read_histories
    from membench_assets.benchmarks.chats.writing import check_name, write_cases
    from membench_assets.reporting.formats import plural

    check_name(output)
    records = read_histories(logs, group_by, sessions)
    if ready := [record for record in records if not isinstance(record, FromLogs)]:
        raise ready[0].error("this is a history already, not a chat log.")
    write_cases(output, (record.fields for record in records))
    histories = [record.fields["history"] for record in records]
    conversations = sum(len({item["session"] for item in items}) for items in histories)
    counts = (
        plural(len(records), "case"),
        plural(conversations, "conversation"),
        plural(sum(map(len, histories)), "item"),
    )
    click.echo(f"Wrote {output}: {', '.join(counts)}. Fill in `questions`, or have `membench draft` do it.")
    say_if_one_case(len(records))
