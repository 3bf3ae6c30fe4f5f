"""The code location: the project in `MEMBENCH_PROJECT`, or else in the current folder."""

from membench_assets.defs.mount import ALONE
from membench_assets.defs.project import project_definitions

defs = project_definitions(ALONE)
