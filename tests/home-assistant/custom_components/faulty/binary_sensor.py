"""A sensor that is on or off."""

from typing import ClassVar

from homeassistant.components.binary_sensor import BinarySensorEntity

from .entity import FaultyEntity, Values, state_is
from .fleet import platform_of


class FaultyBinarySensor(FaultyEntity, BinarySensorEntity):
    DEFAULTS: ClassVar[Values] = {"state": "off"}
    is_on = state_is("on")


async_setup_entry = platform_of(FaultyBinarySensor)
