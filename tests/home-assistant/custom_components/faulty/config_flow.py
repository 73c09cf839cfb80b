"""The one config entry, without which there would be no devices in the registry."""

from typing import Any

from homeassistant.config_entries import ConfigFlow, ConfigFlowResult

from .entity import DOMAIN


class FaultyConfigFlow(ConfigFlow, domain=DOMAIN):
    async def async_step_import(self, _data: dict[str, Any]) -> ConfigFlowResult:
        return self.async_create_entry(title="Faulty devices", data={})
