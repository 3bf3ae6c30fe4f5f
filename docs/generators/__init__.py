"""The pages of the manual that are written from the code."""

from pathlib import Path

from docs.generators import commands, config

DOCS = Path(__file__).parents[1]
PAGES = {DOCS / "commands.md": commands.render, DOCS / "reference" / "config-keys.md": config.render}
