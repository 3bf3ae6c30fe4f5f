import gzip
import json
import zipfile

import pytest

from membench_assets.benchmarks.chats import files, writing
from membench_assets.benchmarks.chats.histories import read_histories
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.own_case import own_case
from membench_assets.errors import MembenchError
from membench_assets.store.records import read_records

MARCH = 1709284500  # 2024-03-01 09:15 UTC


def node(parent, role, *parts, time=None, kind="text", content=None, **fields):
    content = {"content_type": kind, **(content or {"parts": list(parts)})}
    message = {"author": {"role": role}, "create_time": time, "content": content, "recipient": "all", **fields}
    return {"parent": parent, "message": message}


def chatgpt(name, time, text):
    mapping = {"root": {"parent": None, "message": None}, "a": node("root", "user", text)}
    return {"conversation_id": name, "create_time": time, "current_node": "a", "mapping": mapping}


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def histories(*paths, **options):
    return {row.fields["id"]: row.fields["history"] for row in read_histories(paths, **options)}


def texts(*paths, **options):
    return {name: [item["text"] for item in items] for name, items in histories(*paths, **options).items()}


def test_chatgpt_keeps_what_was_said_on_the_kept_branch(tmp_path, capsys):
    image, spoken = {"content_type": "image_asset_pointer"}, {"content_type": "audio_transcription", "text": "Aloud."}
    marked = 'Try \ue200entity\ue202["city","Oslo","Norway"]\ue201.\ue200cite\ue202turn0search1\ue201'
    mapping = {
        "root": {"parent": None, "message": None},
        "system": node("root", "system", ""),
        "profile": node("system", "user", kind="user_editable_context", content={"user_profile": "A baker."}),
        "hidden": node("profile", "user", "Unseen", metadata={"is_visually_hidden_from_conversation": True}),
        "ask": node("hidden", "user", image, "Where to?", spoken, time=MARCH, kind="multimodal_text"),
        "think": node("ask", "assistant", kind="thoughts", content={"thoughts": [{"content": "Hm."}]}),
        "call": node("think", "assistant", kind="code", content={"text": "1 + 1"}, recipient="python"),
        "result": node("call", "tool", kind="execution_output", content={"text": "2"}),
        "code": node("result", "assistant", kind="code", content={"text": "print(2)"}, time=MARCH - 600),
        "reply": node("code", "assistant", marked),
        "regenerated": node("ask", "assistant", "Try Bergen.", time=MARCH + 900),
    }
    path = lines(tmp_path / "conversations.json", [[{"id": "c", "current_node": "reply", "mapping": mapping}]])
    assert [(item["role"], item["date"], item["text"]) for item in histories(path)["chatgpt"]] == [
        ("user", "2024-03-01 09:15", "Where to?\n\nAloud."),
        ("assistant", "2024-03-01 09:15", "print(2)"),
        ("assistant", "2024-03-01 09:15", "Try Oslo."),
    ]
    told = capsys.readouterr().err
    for count in ("regenerated: 1", "developer messages: 2", "hidden messages: 1", "reasoning: 1", "results: 2"):
        assert count in told
    assert "images, audio and files: 1" in told


def test_an_export_reads_alike_as_a_zip_a_folder_and_its_files(tmp_path):
    folder = tmp_path / "export"
    folder.mkdir()
    late = lines(folder / "conversations-000.json", [[chatgpt("late", MARCH + 86400, "Second")]])
    early = lines(folder / "conversations-001.json", [[chatgpt("early", MARCH, "First")]])
    lines(folder / "shared_conversations.json", [[{"id": "x"}]])
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, f"export/{file.name}")
        archive.writestr("__MACOSX/export/._conversations-000.json", b"\x00\x05")
    assert texts(folder) == {"chatgpt": ["First", "Second"]}
    assert histories(folder) == histories(tmp_path / "export.zip") == histories(late, early)
    assert histories(late)["chatgpt"] == histories(folder)["chatgpt"][1:]  # an id outlasts new conversations
    assert texts(folder, sessions=1) == {"chatgpt-1": ["First"], "chatgpt-2": ["Second"]}
    assert len(texts(folder, tmp_path / "export.zip")) == 2


def test_claude_reads_blocks_attachments_and_the_last_branch(tmp_path, capsys):
    def message(uuid, parent, sender, minute, **fields):
        time = f"2024-03-01T09:{minute}:00.5Z"
        return {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "created_at": time, **fields}

    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use"}, {"type": "text", "text": "Fine."}]
    attached = [{"file_name": "lease.txt", "extracted_content": "Rent: 900"}]
    root = "00000000-0000-4000-8000-000000000000"
    messages = [
        message("a", root, "human", 10, text="Read it.", content=[], attachments=attached, files=[{}, {}]),
        message("b", "a", "assistant", 11, text="Retried"),
        message("c", "a", "assistant", 12, text="Hm. This block is not supported. Fine.", content=blocks),
    ]
    old = [{"uuid": "d", "sender": "human", "text": "Older"}, {"uuid": "e", "sender": "assistant", "text": "Yes"}]
    account = {"uuid": "me"}
    first = lines(tmp_path / "batch-0.json", [[{"uuid": "1", "account": account, "chat_messages": messages}]])
    older = {"uuid": "2", "account": account, "created_at": "2024-01-01T01:00:00+01:00", "chat_messages": old}
    second = lines(tmp_path / "batch-1.json", [[older, older, {"uuid": "3", "chat_messages": []}]])
    [items] = histories(first, second).values()
    assert [(item["role"], item.get("title"), item["date"], item["text"]) for item in items] == [
        ("user", None, "2024-01-01 00:00", "Older"),
        ("assistant", None, "2024-01-01 00:00", "Yes"),
        ("user", "lease.txt", "2024-03-01 09:10", "Rent: 900"),
        ("user", None, "2024-03-01 09:10", "Read it."),
        ("assistant", None, "2024-03-01 09:12", "Fine."),
    ]
    told = capsys.readouterr().err
    for count in ("regenerated: 1", "files: 1", "repeated conversations: 1", "conversations with no text: 1"):
        assert count in told


def test_lists_of_messages_are_grouped_by_user(tmp_path, capsys):
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "x"}}]
    messages = [
        said("developer", "Be brief."),
        said("User", parts),
        said("assistant", None, tool_calls=[{"id": "1"}]),
        said("tool", "42"),
        said("assistant", None, refusal="I cannot."),
    ]
    rows = [
        {"user": "ann", "team": 1, "timestamp": 1000 * (MARCH + 60), "messages": messages},
        {"metadata": {"userId": 7}, "team": 1, "messages": [said("user", 12)]},
        {"user": {"id": "ann"}, "team": 1, "created": str(MARCH), "messages": [said("user", "Earlier")]},
    ]
    path = lines(tmp_path / "log.jsonl", rows)
    assert texts(path) == {"ann": ["Earlier", "Look", "I cannot."], "7": ["12"]}
    assert "tool calls and their results: 2" in capsys.readouterr().err
    assert list(texts(path, group_by="team")) == ["1"]
    with pytest.raises(MembenchError, match="has `tenant`"):
        texts(path, group_by="tenant")


@pytest.mark.parametrize("fields", [{}, {"conversation_id": "c"}])
def test_a_log_of_requests_gives_each_message_once(tmp_path, fields):
    chat = [said("user", "A"), said("assistant", "B"), said("user", "C"), said("assistant", "D")]
    rows = [{"messages": chat[:end], "timestamp": MARCH + 60 * end, **fields} for end in (1, 3, 4)]
    items = histories(lines(tmp_path / "log.jsonl", rows))["log"]
    assert [item["text"] + item["date"][-2:] for item in items] == ["A16", "B18", "C18", "D19"]
    assert len({item["session"] for item in items}) == 1


def test_a_message_on_each_line(tmp_path):
    rows = [
        said("user", "Ann asks", user_id="ann", session_id="a"),
        said("user", "Bo asks", user_id="bo", session_id="b"),
        {"type": "function_call", "session_id": "a"},
        said("assistant", [{"type": "output_text", "text": "To Ann"}], session_id="a"),
        said("user", "Ann again", user_id="ann", session_id="c"),
    ]
    path = tmp_path / "log.jsonl.gz"
    path.write_bytes(gzip.compress(lines(tmp_path / "plain", rows).read_bytes()))
    assert texts(path, sessions=1) == {"ann-1": ["Ann asks", "To Ann"], "ann-2": ["Ann again"], "bo-1": ["Bo asks"]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": "Hi"}, r"log.jsonl:1: expected `messages`.*found prompt"),
        ({"messages": [said("narrator", "Hi")]}, r"log.jsonl:1: messages\[0\]: `role` is 'narrator'"),
        ({"role": "user", "text": "Hi"}, "no `content`. It has role, text"),
        (said("user", "Hi", date="01/02/2024"), "date: '01/02/2024' could have the day or the month first"),
        (said("user", "Hi", timestamp=1e30), "timestamp: .* is not a Unix time"),
        (said("system", "Hi"), "no message of a user or an assistant"),
        ({"current_node": "a", "mapping": {"a": node("b", "user"), "b": node("a", "user")}}, "its own ancestor"),
    ],
)
def test_bad_logs_are_refused_with_their_place(tmp_path, row, message):
    with pytest.raises(MembenchError, match=message):
        texts(lines(tmp_path / "log.jsonl", [row]))


def test_damaged_and_oversized_exports_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("conversations.json", json.dumps([chatgpt("c", MARCH, "Hello")]))
    whole = path.read_bytes()
    for content in (whole[:-30], whole.replace(b"Hello", b"Jello")):
        path.write_bytes(content)
        with pytest.raises(MembenchError, match="not a whole zip"):
            texts(path)
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(MembenchError, match="pass the limit"):
        texts(path)
    monkeypatch.setattr(writing, "MAX_RECORD_CHARS", 10)
    with pytest.raises(MembenchError, match="Cut it with --sessions"):
        writing.write_cases(tmp_path / "out.json", [{"id": "a", "history": ["Hello"]}])
    assert not (tmp_path / "out.json").exists()


def test_the_command_writes_a_file_that_loads_and_keeps_edits(project):
    text = 'Zoë said "hi"\nand\u2028left'
    log = lines(project.root / "log.jsonl", [{"messages": [said("user", text, name="Zoë")]}])
    output = project.root / "histories.json"
    for _ in range(2):
        assert "need several cases" in project.cli("chats", log, "-o", output).stderr
    [item] = own_case(next(read_records(output)), 1, LeftOut()).history
    assert (item.text, item.speaker, item.role) == (text, "Zoë", "user")

    output.write_text(edited := output.read_text().replace("left", "stayed"))
    assert "perhaps your edits" in project.cli("chats", log, "-o", output, exit_code=1).stderr
    assert output.read_text() == edited
