"""A cover that takes time to travel, and may stick on the way.

`supported_features` is 15 for open, close, position and stop; 11 has no position, and 3 no stop either.
"""

import asyncio
from typing import Any, ClassVar

from homeassistant.components.cover import CoverEntity, CoverEntityFeature

from .entity import FaultyEntity, Spec, Values, state_is, values_in
from .fleet import platform_of

CLOSED = 0
OPEN = 100
STEP = 10


def resting_at(position: int) -> Values:
    return {"state": "closed" if position == CLOSED else "open", "current_position": position}


def with_state_and_position(spec: Spec) -> Spec:
    """A test may give either, and the other follows."""
    values = values_in(spec)
    if "current_position" in values:
        return {**spec, "attributes": resting_at(values["current_position"]) | values}
    if values.get("state") in ("open", "closed"):
        return {**spec, "attributes": resting_at(OPEN if values["state"] == "open" else CLOSED) | values}
    return spec


class FaultyCover(FaultyEntity, CoverEntity):
    DEFAULTS: ClassVar[Values] = resting_at(CLOSED) | {"supported_features": 15}
    is_closed = state_is("closed")
    is_opening = state_is("opening")
    is_closing = state_is("closing")

    def __init__(self, spec: Spec) -> None:
        super().__init__(with_state_and_position(spec))
        self.journey: asyncio.Task[None] | None = None

    @property
    def supported_features(self) -> CoverEntityFeature:
        return CoverEntityFeature(self.shown_values["supported_features"])

    @property
    def current_cover_position(self) -> int | None:
        if CoverEntityFeature.SET_POSITION not in self.supported_features:
            return None
        return self.shown_values["current_position"]

    async def async_open_cover(self, **_data: Any) -> None:
        await self.command(resting_at(OPEN))

    async def async_close_cover(self, **_data: Any) -> None:
        await self.command(resting_at(CLOSED))

    async def async_set_cover_position(self, **data: Any) -> None:
        await self.command(resting_at(data["position"]))

    async def async_stop_cover(self, **_data: Any) -> None:
        await self.command({})

    def change_at_device(self, change: Spec) -> None:
        super().change_at_device(with_state_and_position(change))

    async def obey(self, wanted: Values) -> None:
        if self.journey:
            self.journey.cancel()
        position = self.device_values["current_position"]
        end = wanted.get("current_position", position)
        stick = self.behaviour.stick
        if stick is not None and min(position, end) <= stick <= max(position, end):
            end = stick
        if self.behaviour.travel_ms:
            self.journey = self.in_background(self.travel(position, end))
        else:
            self.report(resting_at(end))

    async def travel(self, position: int, end: int) -> None:
        while position != end:
            self.report({"state": "opening" if end > position else "closing", "current_position": position})
            step = max(-STEP, min(STEP, end - position))
            await asyncio.sleep(self.behaviour.travel_ms / 1000 * abs(step) / OPEN)
            position += step
        self.report(resting_at(end))


async_setup_entry = platform_of(FaultyCover)
