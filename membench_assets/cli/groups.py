"""The commands by task, the daily ones first, as `--help` and the manual list them."""

GROUPS = {
    "Every day": ("run", "plan", "show", "compare", "leaderboard", "gate", "report", "ui"),
    "Set up a project": ("init", "check-system", "datasets", "chats", "draft", "extract", "import"),
    "Improve a system": ("tune", "evolve", "optimize"),
    "Publish": ("lock", "audit", "export", "verify", "board", "badge", "methods"),
    "Check judges": ("calibrate", "regrade"),
    "Run with no config": ("memory", "bench", "locomo", "niah"),
    "Maintain": ("restore", "clean", "repair", "worker"),
}
