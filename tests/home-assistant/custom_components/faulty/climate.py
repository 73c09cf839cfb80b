"""A thermostat. Its temperatures are described in its own `unit`, which Home Assistant converts to the home's."""

from typing import Any, ClassVar

from homeassistant.components.climate import ClimateEntity, ClimateEntityFeature, HVACMode
from homeassistant.const import UnitOfTemperature

from .entity import FaultyEntity, Spec, Values, shown
from .fleet import platform_of

USUAL_TEMPERATURES = {
    UnitOfTemperature.CELSIUS: {"temperature": 21, "current_temperature": 20, "min_temp": 7, "max_temp": 35},
    UnitOfTemperature.FAHRENHEIT: {"temperature": 70, "current_temperature": 68, "min_temp": 45, "max_temp": 95},
}


class FaultyClimate(FaultyEntity, ClimateEntity):
    DEFAULTS: ClassVar[Values] = {
        "state": "heat",
        "hvac_modes": ["off", "heat", "cool"],
        "target_temp_step": None,
        **USUAL_TEMPERATURES[UnitOfTemperature.CELSIUS],
    }
    _attr_supported_features = (
        ClimateEntityFeature.TARGET_TEMPERATURE | ClimateEntityFeature.TURN_ON | ClimateEntityFeature.TURN_OFF
    )
    hvac_mode = shown("state")
    hvac_modes = shown("hvac_modes")
    native_target_temperature = shown("temperature")
    native_current_temperature = shown("current_temperature")
    target_temperature_step = shown("target_temp_step")
    min_temp = shown("min_temp")
    max_temp = shown("max_temp")

    def __init__(self, spec: Spec) -> None:
        unit = UnitOfTemperature(spec.get("unit", UnitOfTemperature.CELSIUS))
        super().__init__({**spec, "attributes": USUAL_TEMPERATURES[unit] | spec.get("attributes", {})})
        self._attr_native_temperature_unit = unit

    async def async_set_hvac_mode(self, hvac_mode: HVACMode) -> None:
        await self.command({"state": hvac_mode})

    async def async_set_temperature(self, **data: Any) -> None:
        wanted = {"temperature": data["temperature"]}
        if "hvac_mode" in data:
            wanted["state"] = data["hvac_mode"]
        await self.command(wanted)


async_setup_entry = platform_of(FaultyClimate)
