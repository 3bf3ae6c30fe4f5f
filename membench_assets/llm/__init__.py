"""Model calls: every provider behind one interface, with a cache, limits, retries and prices."""

from membench_assets.llm.calls import ModelClient
from membench_assets.llm.messages import Message, Reply, Request
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.spending import Cap, Estimate, estimate_blind, usage_of
from membench_assets.llm.stopping import interrupt, resume
from membench_assets.llm.windows import Window, window

Calls = ModelClient  # its released name

__all__ = [
    "Calls",
    "Cap",
    "Estimate",
    "Message",
    "ModelClient",
    "ModelSettings",
    "Reply",
    "Request",
    "Window",
    "estimate_blind",
    "interrupt",
    "resume",
    "usage_of",
    "window",
]
