"""The names that users' classes and evolved pipelines may import. They stay here wherever their code moves.

The sandbox imports this module, so nothing here may import Dagster, torch, a database or a provider's SDK.
"""

from membench_assets.config import Workspace
from membench_assets.llm import Estimate, Message, Reply, Request
from membench_assets.llm.embedding import MINILM, Embedder, Embeddings
from membench_assets.store.files import read_json, read_rows, write_json, write_rows
from membench_assets.systems.base import EVERY_FEATURE, IngestSettings, Memory, RecallSettings, Services, System
from membench_assets.systems.baselines.rlm_store import RlmStore
from membench_assets.systems.context import Context
from membench_assets.systems.model_memories.asking import Model, ask_all, ask_json, json_request, text_of
from membench_assets.systems.model_memories.blocks import Block, cut_blocks
from membench_assets.systems.model_memories.notes import NoteIndex, NoteIngest, NoteRecall, interleave, oldest_first
from membench_assets.systems.retrieval.dense import DenseIndex, DenseIngest, DenseSystem
from membench_assets.systems.retrieval.hybrid_signals import Conversation, Signals
from membench_assets.systems.retrieval.incremental import HeldItems, IncrementalMemory
from membench_assets.systems.retrieval.keywords import KeywordIndex, Positions, Scores, bm25, stems
from membench_assets.systems.retrieval.outline import Outline
from membench_assets.systems.retrieval.periods import periods
from membench_assets.systems.retrieval.ranking import DECIMALS, Picker, best_first
from membench_assets.systems.retrieval.search import SearchMemory, SearchSystem, searched_text
from membench_assets.systems.retrieval.speakers import Speakers
from membench_assets.systems.retrieval.words import content_words, gists
from membench_assets.templates import fill
from membench_assets.tokens import count_tokens
from membench_assets.types import Item, OwnAnswer, Passage, Prompt, Query

__all__ = [
    "DECIMALS",
    "EVERY_FEATURE",
    "MINILM",
    "Block",
    "Context",
    "Conversation",
    "DenseIndex",
    "DenseIngest",
    "DenseSystem",
    "Embedder",
    "Embeddings",
    "Estimate",
    "HeldItems",
    "IncrementalMemory",
    "IngestSettings",
    "Item",
    "KeywordIndex",
    "Memory",
    "Message",
    "Model",
    "NoteIndex",
    "NoteIngest",
    "NoteRecall",
    "Outline",
    "OwnAnswer",
    "Passage",
    "Picker",
    "Positions",
    "Prompt",
    "Query",
    "RecallSettings",
    "Reply",
    "Request",
    "RlmStore",
    "Scores",
    "SearchMemory",
    "SearchSystem",
    "Services",
    "Signals",
    "Speakers",
    "System",
    "Workspace",
    "ask_all",
    "ask_json",
    "best_first",
    "bm25",
    "content_words",
    "count_tokens",
    "cut_blocks",
    "fill",
    "gists",
    "interleave",
    "json_request",
    "oldest_first",
    "periods",
    "read_json",
    "read_rows",
    "searched_text",
    "stems",
    "text_of",
    "write_json",
    "write_rows",
]
