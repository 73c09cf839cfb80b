"""The services with which a test acts at the devices."""

from homeassistant.const import EVENT_HOMEASSISTANT_FINAL_WRITE
from homeassistant.core import Context, HomeAssistant, ServiceCall

from .entity import DOMAIN, FaultyEntity
from .fleet import FLEET


def touched_entity(call: ServiceCall) -> FaultyEntity:
    entity = call.hass.data[FLEET].find(call.data["entity_id"])
    # Otherwise the change would carry the context of any command of the last 5 s.
    if not call.data.get("keep_context"):
        entity.async_set_context(Context())
    return entity


async def set_entity(call: ServiceCall) -> None:
    """Takes `entity_id` and any of `state`, `attributes`, `available`, `behaviour` and `keep_context`."""
    touched_entity(call).change_at_device(call.data)


async def fire_event(call: ServiceCall) -> None:
    """Takes `entity_id`, `event_type` and optionally `attributes`."""
    touched_entity(call).fire(call.data["event_type"], call.data.get("attributes"))


async def add_entities(call: ServiceCall) -> None:
    """Takes one entity's description, or a list of them as `entities`."""
    await call.hass.data[FLEET].add(call.data.get("entities", [call.data]))


async def remove_entity(call: ServiceCall) -> None:
    await call.hass.data[FLEET].remove(call.data["entity_id"])


async def save_registries(call: ServiceCall) -> None:
    """They are otherwise written up to three minutes late, and a SIGKILL would lose them."""
    call.hass.bus.async_fire(EVENT_HOMEASSISTANT_FINAL_WRITE)
    await call.hass.async_block_till_done()


def register_services(hass: HomeAssistant) -> None:
    hass.services.async_register(DOMAIN, "set", set_entity)
    hass.services.async_register(DOMAIN, "fire", fire_event)
    hass.services.async_register(DOMAIN, "add", add_entities)
    hass.services.async_register(DOMAIN, "remove", remove_entity)
    hass.services.async_register(DOMAIN, "save", save_registries)
