"""How a needle test is asked and graded, and the study that these tests follow."""

from membench_assets.benchmarks.base import BenchmarkSpec

SPEC = BenchmarkSpec(prompt="needle", scorer="needle", protocol="needle", max_tokens=256)
CHROMA = "Hong, Troynikov and Huber, Context Rot: How Increasing Input Tokens Impacts LLM Performance (Chroma, 2025)"
