"""A button on the wall."""

from typing import ClassVar

from homeassistant.components.event import EventEntity

from .entity import FaultyEntity, Values, shown
from .fleet import platform_of


class FaultyEvent(FaultyEntity, EventEntity):
    DEFAULTS: ClassVar[Values] = {"state": None, "event_types": ["single", "double", "hold"]}
    event_types = shown("event_types")

    def fire(self, event_type: str, attributes: Values | None) -> None:
        self._trigger_event(event_type, attributes)
        self.async_write_ha_state()


async_setup_entry = platform_of(FaultyEvent)
