"""Writes down every service call at once, so that the record outlives a SIGKILL."""

from pathlib import Path

from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import Event, HomeAssistant, callback
from homeassistant.helpers.json import json_bytes

from .entity import DOMAIN


async def log_calls(hass: HomeAssistant, path: Path) -> None:
    unbuffered = await hass.async_add_executor_job(path.open, "ab", 0)

    @callback
    def write_down(event: Event) -> None:
        if event.data["domain"] == DOMAIN:
            return
        call = {"domain": event.data["domain"], "service": event.data["service"], "data": event.data["service_data"]}
        unbuffered.write(json_bytes(call) + b"\n")

    hass.bus.async_listen(EVENT_CALL_SERVICE, write_down)
