"""Loopback servers that speak each provider's protocol, for the real SDKs to talk to."""

from membench_assets_tests.servers.anthropic import AnthropicServer
from membench_assets_tests.servers.base import Response, Scripted
from membench_assets_tests.servers.google import GoogleServer
from membench_assets_tests.servers.openai import OpenAIServer

__all__ = ["AnthropicServer", "GoogleServer", "OpenAIServer", "Response", "Scripted"]
