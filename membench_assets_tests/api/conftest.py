from membench_assets_tests.elsewhere import here, server

__all__ = ["here", "server"]
