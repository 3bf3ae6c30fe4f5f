from pathlib import Path
from typing import Any

import click

from membench_assets.cli import options
from membench_assets.cli.chat_logs import log_flags, say_if_one_case


@click.command()
@log_flags("drafts.json")
@click.option("--model", required=True, help="The model that writes: a name, or PROVIDER:NAME.")
@click.option("--relay", metavar="URL", help="The OpenAI-compatible server of every model here.")
@click.option("--reader-model", metavar="MODEL", help="The model that answers with no history.  [default: --model]")
@click.option("--judge-model", metavar="MODEL", help="Also grade those answers by this model, to catch paraphrases.")
@click.option(
    "--questions", type=click.IntRange(1), default=15, show_default=True, help="Drafts to ask for, for each case."
)
@click.option("-n", "count", type=click.IntRange(1), help="Only the first N cases.")
@click.option("--max-context", type=click.IntRange(1), help="The window of --model, if it is under 6,000 tokens.")
@click.option("--max-tokens", type=click.IntRange(1), help="The longest reply.  [default: 400 to draft, 100 to answer]")
@click.option("--max-workers", type=click.IntRange(1), help="Calls at a time.  [default: 8]")
@click.option("--heldout", is_flag=True, help="Also use cases that a project holds out. Its ledger records a look.")
@options.generated_folder("--cache-dir", "draft")
@options.overwrite
@options.max_calls
@options.max_cost
@options.dry_run
def command(
    logs: tuple[Path, ...],
    output: Path,
    group_by: str | None,
    sessions: int | None,
    questions: int,
    count: int | None,
    heldout: bool,
    cache_dir: Path,
    overwrite: bool,
    max_calls: int | None,
    max_cost: float | None,
    dry_run: bool,
    **models: Any,
) -> None:
    """Have a model write questions, answers and evidence for your chats.

    LOGS are what `membench chats` reads or writes. Drafts whose evidence does not exist, or that a reader answers
    with no history, are dropped. Tables mark the rest as model-written.

    \b
    membench draft export.zip --sessions 40 --model openai:gpt-6-luna --dry-run
    """
    import uuid

    from membench_assets.adhoc.draft import DraftFile, draft_models, load_histories, not_held_out
    from membench_assets.adhoc.project import read_keys
    from membench_assets.cli.drafts import print_drafted, print_estimate, raise_if_unfinished
    from membench_assets.config import Workspace
    from membench_assets.llm import Cap, ModelClient
    from membench_assets.stages.drafting.drafting import draft_questions, estimate_drafting
    from membench_assets.stages.drafting.excerpts import Excerpts

    read_keys()
    workspace = Workspace(cache_dir.expanduser().resolve())
    model, check = draft_models(workspace, **models)
    file, chooser = DraftFile(output, workspace), Excerpts(model)
    file.check(logs)
    histories = load_histories(logs, group_by, sessions)[:count]
    histories = not_held_out(histories, logs, workspace, heldout=heldout, dry_run=dry_run)
    excerpts = [excerpt for history in histories for excerpt in chooser.of(history, questions)]
    with ModelClient(workspace, cap=Cap(uuid.uuid4().hex, max_calls, max_cost), overwrite=overwrite) as calls:
        if dry_run:
            return print_estimate(histories, excerpts, estimate_drafting(excerpts, model, check, calls))
        drafted = draft_questions(excerpts, model, check, calls)
    print_drafted(histories, excerpts, drafted, calls.spent)
    if drafted.kept:
        file.write(histories, drafted.kept, model.model)
        click.echo(f"Wrote {output}. Read each draft before you rely on it, and then run it as `format: json`.")
        say_if_one_case(len(histories))
    return raise_if_unfinished(drafted)
