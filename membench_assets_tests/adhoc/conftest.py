from membench_assets_tests.elsewhere import here

__all__ = ["here"]
