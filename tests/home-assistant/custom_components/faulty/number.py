"""A number that can be set."""

from typing import ClassVar

from homeassistant.components.number import NumberDeviceClass, NumberEntity

from .entity import FaultyEntity, Spec, Values, shown
from .fleet import platform_of


class FaultyNumber(FaultyEntity, NumberEntity):
    DEFAULTS: ClassVar[Values] = {"state": 0, "min": 0, "max": 100, "step": 1}
    native_value = shown("state")
    native_min_value = shown("min")
    native_max_value = shown("max")
    native_step = shown("step")

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._attr_native_unit_of_measurement = spec.get("unit")
        # Home Assistant converts units only for a member of the enumeration.
        if self._attr_device_class:
            self._attr_device_class = NumberDeviceClass(self._attr_device_class)

    async def async_set_native_value(self, value: float) -> None:
        await self.command({"state": value})


async_setup_entry = platform_of(FaultyNumber)
