"""A lamp, dimmable unless `supported_color_modes` says otherwise."""

from typing import Any, ClassVar

from homeassistant.components.light import ColorMode, LightEntity

from .entity import FaultyEntity, Values, shown, state_is
from .fleet import platform_of

MODE_OF_COLOR = {"color_temp_kelvin": ColorMode.COLOR_TEMP, "hs_color": ColorMode.HS, "rgb_color": ColorMode.RGB}


class FaultyLight(FaultyEntity, LightEntity):
    DEFAULTS: ClassVar[Values] = {
        "state": "off",
        "supported_color_modes": ["brightness"],
        "color_mode": None,
        "brightness": 255,
        "color_temp_kelvin": 3000,
        "min_color_temp_kelvin": 2000,
        "max_color_temp_kelvin": 6500,
        "hs_color": (0, 0),
        "rgb_color": (255, 255, 255),
    }
    is_on = state_is("on")
    brightness = shown("brightness")
    color_temp_kelvin = shown("color_temp_kelvin")
    min_color_temp_kelvin = shown("min_color_temp_kelvin")
    max_color_temp_kelvin = shown("max_color_temp_kelvin")
    hs_color = shown("hs_color")
    rgb_color = shown("rgb_color")

    @property
    def supported_color_modes(self) -> set[ColorMode]:
        return {ColorMode(mode) for mode in self.shown_values["supported_color_modes"]}

    @property
    def color_mode(self) -> ColorMode:
        return ColorMode(self.shown_values["color_mode"] or self.shown_values["supported_color_modes"][0])

    async def async_turn_on(self, **data: Any) -> None:
        wanted = {"state": "on"}
        for key, value in data.items():
            if key in self.DEFAULTS:
                wanted[key] = value
            if key in MODE_OF_COLOR:
                wanted["color_mode"] = MODE_OF_COLOR[key]
        await self.command(wanted)

    async def async_turn_off(self, **_data: Any) -> None:
        await self.command({"state": "off"})


async_setup_entry = platform_of(FaultyLight)
