"""The one shape that every inference method has."""

from typing import ClassVar, Protocol

from gramc.runtime.execution.phases import State
from gramc.runtime.inference.known_part import KnownPart
from gramc.runtime.inference.weighing import Estimate
from gramc.runtime.inference.workspace import Workspace


class Method(Protocol):
    gradual: ClassVar[bool]
    """Whether it carries an evidence from visit to visit. Then the data may at most double."""

    guided: ClassVar[bool]
    """Whether it runs chains, for which scouts should search and a known part be made."""

    def __init__(self, workspace: Workspace) -> None: ...

    def learn(self, trials: int, known: KnownPart | None) -> Estimate:
        """Take in the first `trials` trials. The first call has 0, and later ones never fewer."""

    def save(self) -> State:
        """All that the next `learn` depends on."""

    def restore(self, state: State) -> None: ...
