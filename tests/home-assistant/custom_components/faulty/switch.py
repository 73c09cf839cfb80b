"""A switch."""

from typing import Any, ClassVar

from homeassistant.components.switch import SwitchEntity

from .entity import FaultyEntity, Values, state_is
from .fleet import platform_of


class FaultySwitch(FaultyEntity, SwitchEntity):
    DEFAULTS: ClassVar[Values] = {"state": "off"}
    is_on = state_is("on")

    async def async_turn_on(self, **_data: Any) -> None:
        await self.command({"state": "on"})

    async def async_turn_off(self, **_data: Any) -> None:
        await self.command({"state": "off"})


async_setup_entry = platform_of(FaultySwitch)
