from datetime import UTC

import pytest

from membench_assets.errors import MembenchError
from membench_assets.systems import create_system
from membench_assets.types import Item, Status
from membench_assets_tests.systems.hosted_servers import KEY, Mem0Platform, ZepCloud
from membench_assets_tests.systems.kit import HISTORY, JUNE, MAY, OTHER_HISTORY, ingest_failure, recall, texts

ONLY_MEM0 = pytest.mark.parametrize("service", ["mem0"], indirect=True)
ONLY_ZEP = pytest.mark.parametrize("service", ["zep"], indirect=True)
SAID = {"Ines: I adopted a greyhound called Biscuit.", "Tobias: I bought a kayak.", "Ines: I moved to Porto."}


@pytest.fixture(params=["mem0", "zep"])
def service(request, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", KEY)
    with {"mem0": Mem0Platform, "zep": ZepCloud}[request.param]() as server:
        settings = {"base_url": server.url, "api_key_env": "SERVICE_KEY"}
        settings |= {"platform": True} if request.param == "mem0" else {}
        server.system = lambda **more: create_system(request.param, settings | more)
        yield server


def test_waits_for_each_session_and_recalls_with_dates_and_sources(service, services):
    recalled = recall(service.system(), services, "Where does Ines live?")

    assert len(service.writes) == 2
    assert set(texts(recalled)) >= SAID
    moved = next(passage for passage in recalled.passages if "Porto" in passage.text)
    assert (moved.sources, moved.date.replace(tzinfo=None)) == ((2,), JUNE)


def test_cases_are_kept_apart(service, services):
    recall(service.system(), services, "Who?")
    recalled = texts(recall(service.system(), services, "Who?", OTHER_HISTORY))
    assert "Noor: I play the oboe." in recalled and not SAID & set(recalled)


def test_other_recall_settings_send_no_history_again(service, services):
    recall(service.system(), services, "Who?")
    assert len(recall(service.system(recall={"k": 2}), services, "Who?").passages) == 2
    assert len(service.writes) == 2


def test_a_memory_that_the_service_lost_is_an_error(service, services):
    recall(service.system(), services, "Who?")
    service.stored.clear()
    with pytest.raises(MembenchError, match=r"no longer has.*to ingest again"):
        recall(service.system(), services, "Who?")


def test_failed_processing_fails_the_case(service, services):
    service.outcome = "FAILED" if isinstance(service, Mem0Platform) else "partial"
    failure = ingest_failure(service.system(), services)
    assert failure.status is Status.FAILED and f"ended as {service.outcome}" in failure.error


def test_processing_that_never_ends_times_out(service, services):
    service.polls_needed = float("inf")
    assert "raise the system's `timeout`" in ingest_failure(service.system(timeout=0.05), services).error


def test_a_rate_limit_is_waited_out(service, services):
    service.rate_limited = 2
    assert set(texts(recall(service.system(), services, "Who?"))) >= SAID
    assert len(service.writes) == 2


@pytest.mark.parametrize(("key", "message"), [("", "Set SERVICE_KEY"), ("wrong", "Invalid API key|refused the key")])
def test_a_missing_or_wrong_key_stops_the_step(service, services, monkeypatch, key, message):
    monkeypatch.setenv("SERVICE_KEY", key)
    with pytest.raises(MembenchError, match=message):
        ingest_failure(service.system(), services)


def test_cost_is_unknown_not_zero(service, services):
    assert not service.system().metered()
    assert service.system().ingest_estimate(services, HISTORY) is None


@ONLY_MEM0
def test_mem0_gets_real_dates_and_a_top_k_that_it_accepts(service, services):
    recall(service.system(recall={"budget_tokens": 100_000}), services, "Who?")
    assert [write["timestamp"] for write in service.writes] == [d.replace(tzinfo=UTC).timestamp() for d in (MAY, JUNE)]
    assert (service.searches[0]["reference_date"], service.searches[0]["top_k"]) == ("2023-06-09", 1000)


@ONLY_ZEP
def test_zep_gets_real_dates(service, services):
    recall(service.system(), services, "Who?")
    sent = [(write["type"], write["reference_time"]) for write in service.writes]
    assert sent == [("message", "2023-05-08T13:56:00+00:00"), ("message", "2023-06-09T00:09:00+00:00")]


@ONLY_ZEP
def test_zep_reads_every_page_and_shows_no_date_from_its_clock(service, services):
    history = tuple(Item(number, f"Fact {number}.", "chunk") for number in range(70))
    recalled = recall(service.system(), services, "Which?", history)
    assert set(texts(recalled)) >= {item.text for item in history}
    assert {passage.date for passage in recalled.passages} == {None}
