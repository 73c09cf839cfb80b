"""Devices that fail in the ways that real ones do. entity.py describes how to list them."""

import asyncio
from pathlib import Path

from homeassistant.config_entries import SOURCE_IMPORT, ConfigEntry
from homeassistant.const import EVENT_COMPONENT_LOADED, EVENT_HOMEASSISTANT_START
from homeassistant.core import Event, HomeAssistant
from homeassistant.helpers import config_validation
from homeassistant.helpers.typing import ConfigType
from homeassistant.loader import async_get_integration
from homeassistant.util.json import load_json_object

from .call_log import log_calls
from .entity import DOMAIN
from .fleet import FLEET, Fleet
from .services import register_services

CONFIG_SCHEMA = config_validation.empty_config_schema(DOMAIN)
PLATFORMS = ["binary_sensor", "climate", "cover", "event", "light", "lock", "number", "sensor", "switch"]
# Home Assistant waits only 15 s for the listeners of its start event.
LONGEST_STARTING_SECONDS = 10


async def async_setup(hass: HomeAssistant, _config: ConfigType) -> bool:
    hass.data[FLEET] = Fleet(hass)
    register_services(hass)
    await log_calls(hass, Path(hass.config.path("calls.jsonl")))
    # A whole installation opens its port once the frontend is loaded, long before it has its entities.
    await async_get_integration(hass, "frontend")
    hass.bus.async_fire(EVENT_COMPONENT_LOADED, {"component": "frontend"})
    if not hass.config_entries.async_entries(DOMAIN):
        hass.async_create_task(hass.config_entries.flow.async_init(DOMAIN, context={"source": SOURCE_IMPORT}, data={}))
    return True


async def async_setup_entry(hass: HomeAssistant, entry: ConfigEntry) -> bool:
    plan = await hass.async_add_executor_job(load_json_object, hass.config.path("faulty.json"))
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    if plan["slow_start_seconds"]:
        await slow_down_start(hass, plan["slow_start_seconds"])
    await hass.data[FLEET].add(plan["entities"])
    return True


async def slow_down_start(hass: HomeAssistant, seconds: float) -> None:
    """Spends the time first as NOT_RUNNING, without our entities, and then as STARTING, with them."""
    starting_seconds = min(seconds / 2, LONGEST_STARTING_SECONDS)

    async def stay_starting(_event: Event) -> None:
        await asyncio.sleep(starting_seconds)

    hass.bus.async_listen_once(EVENT_HOMEASSISTANT_START, stay_starting)
    await asyncio.sleep(seconds - starting_seconds)
