"""What the faulty entities of every domain share.

An entity is described by `domain`, `id` (its object id) and optionally `name`, `device` ({id, name, area}),
`device_class`, `entity_category`, `unit`, `state`, `attributes` and `behaviour`. Attributes that its domain
does not know are shown as they are.
"""

import asyncio
from collections.abc import Coroutine, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from homeassistant.const import EntityCategory
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.device_registry import DeviceInfo
from homeassistant.helpers.entity import Entity

from .behaviour import Behaviour

DOMAIN = "faulty"
REVERT_SECONDS = 0.15

type Spec = Mapping[str, Any]
# The state, under "state", and the attributes.
type Values = dict[str, Any]


def values_in(spec: Spec) -> Values:
    values = dict(spec.get("attributes", {}))
    if "state" in spec:
        values["state"] = spec["state"]
    return values


def shown(key: str) -> property:
    """A property that gives Home Assistant one of the shown values."""
    return property(lambda entity: entity.shown_values[key])


def state_is(state: str) -> property:
    """A property that is None while the state is unknown."""

    def read(entity: FaultyEntity) -> bool | None:
        current = entity.shown_values["state"]
        return None if current in (None, "unknown") else current == state

    return property(read)


class FaultyEntity(Entity):
    DEFAULTS: ClassVar[Values] = {"state": None}

    def __init__(self, spec: Spec) -> None:
        self.entity_id = f"{spec['domain']}.{spec['id']}"
        self.behaviour = Behaviour.parse(spec.get("behaviour", "healthy"))
        self.device_values = self.DEFAULTS | values_in(spec)
        self.shown_values = dict(self.device_values)
        self._attr_unique_id = spec["id"]
        self._attr_name = spec.get("name", spec["id"])
        self._attr_device_class = spec.get("device_class")
        if category := spec.get("entity_category"):
            self._attr_entity_category = EntityCategory(category)
        if device := spec.get("device"):
            self._attr_device_info = DeviceInfo(
                identifiers={(DOMAIN, device["id"])}, name=device["name"], suggested_area=device.get("area")
            )

    @property
    def available(self) -> bool:
        return not self.behaviour.unavailable

    @property
    def assumed_state(self) -> bool:
        return self.behaviour.assumed

    @property
    def should_poll(self) -> bool:
        return self.behaviour.polled

    @property
    def extra_state_attributes(self) -> Values:
        return {key: value for key, value in self.shown_values.items() if key not in self.DEFAULTS}

    async def async_update(self) -> None:
        self.shown_values = dict(self.device_values)

    async def command(self, wanted: Values) -> None:
        """Takes a service call as its behaviour says."""
        behaviour = self.behaviour
        if behaviour.block_ms:
            await asyncio.sleep(behaviour.block_ms / 1000)
        if behaviour.raises:
            raise HomeAssistantError(f"{self.name} did not answer")
        if behaviour.assumed or behaviour.optimistic_revert:
            self.show(wanted)
        if behaviour.optimistic_revert:
            self.in_background(self.revert_soon())
        elif behaviour.deaf:
            return
        elif behaviour.delay_ms:
            self.in_background(self.obey_after(behaviour.delay_ms, wanted))
        else:
            await self.obey(wanted)

    async def obey(self, wanted: Values) -> None:
        self.report(wanted)

    async def obey_after(self, delay_ms: int, wanted: Values) -> None:
        await asyncio.sleep(delay_ms / 1000)
        await self.obey(wanted)

    async def revert_soon(self) -> None:
        await asyncio.sleep(REVERT_SECONDS)
        self.show(self.device_values)

    def change_at_device(self, change: Spec) -> None:
        if "behaviour" in change:
            self.behaviour = Behaviour.parse(change["behaviour"])
        if "available" in change:
            self.behaviour = replace(self.behaviour, unavailable=not change["available"])
        self.report(values_in(change))
        # Even a polled entity shows at once that it has gone or come back.
        self.async_write_ha_state()

    def report(self, values: Values) -> None:
        self.device_values.update(values)
        if not self.behaviour.polled:
            self.show(values)

    def show(self, values: Values) -> None:
        self.shown_values.update(values)
        self.async_write_ha_state()

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self.hass.async_create_background_task(work, self.entity_id)
        self.async_on_remove(task.cancel)
        return task
