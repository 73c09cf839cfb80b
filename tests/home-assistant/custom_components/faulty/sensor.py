"""A sensor."""

from homeassistant.components.sensor import SensorDeviceClass, SensorEntity

from .entity import FaultyEntity, Spec, shown
from .fleet import platform_of


class FaultySensor(FaultyEntity, SensorEntity):
    native_value = shown("state")

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._attr_native_unit_of_measurement = spec.get("unit")
        # Home Assistant converts units only for a member of the enumeration.
        if self._attr_device_class:
            self._attr_device_class = SensorDeviceClass(self._attr_device_class)


async_setup_entry = platform_of(FaultySensor)
