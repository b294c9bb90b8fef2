"""What the nodes of the syntax tree and of the typed tree have in common."""

from dataclasses import dataclass, field
from typing import dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
class TreeNode:
    """Each subclass is a frozen dataclass. A node equals only itself, so it can key a table."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)
