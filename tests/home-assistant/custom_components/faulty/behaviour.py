"""The ways in which a device can take a command."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    unavailable: bool = False
    # Takes the call and changes nothing.
    deaf: bool = False
    # Has `assumed_state`, and shows what it was told even when it is deaf.
    assumed: bool = False
    # Shows the new state at once, and soon takes it back.
    optimistic_revert: bool = False
    # The call returns at once, and the state comes this much later.
    delay_ms: int = 0
    # The call itself takes this long.
    block_ms: int = 0
    raises: bool = False
    # Shows a change only when Home Assistant asks: after a call, and at its scan interval.
    polled: bool = False
    # For a lock.
    jams: bool = False
    # For a cover: the time from closed to open, and the position that it cannot pass.
    travel_ms: int = 0
    stick: int | None = None

    @classmethod
    def parse(cls, described: str | dict[str, Any]) -> Self:
        """Takes "healthy", the name of one flag, or any of the fields."""
        if described == "healthy":
            return cls()
        if isinstance(described, str):
            return cls(**{described: True})
        return cls(**described)
