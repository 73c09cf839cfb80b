"""The entities that exist, and the platforms that can make more."""

from collections import defaultdict
from collections.abc import Awaitable, Callable

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import entity_registry
from homeassistant.helpers.entity_platform import AddEntitiesCallback, EntityPlatform, async_get_current_platform
from homeassistant.util.hass_dict import HassKey

from .entity import DOMAIN, FaultyEntity, Spec

FLEET: HassKey[Fleet] = HassKey(DOMAIN)


class Fleet:
    def __init__(self, hass: HomeAssistant) -> None:
        self.hass = hass
        self.platforms: dict[str, tuple[EntityPlatform, type[FaultyEntity]]] = {}

    async def add(self, specs: list[Spec]) -> None:
        specs_by_domain = defaultdict(list)
        for spec in specs:
            specs_by_domain[spec["domain"]].append(spec)
        for domain, specs_of_domain in specs_by_domain.items():
            platform, entity_class = self.platforms[domain]
            await platform.async_add_entities([entity_class(spec) for spec in specs_of_domain])

    def find(self, entity_id: str) -> FaultyEntity:
        for platform, _entity_class in self.platforms.values():
            if entity_id in platform.entities:
                return platform.entities[entity_id]
        raise ServiceValidationError(f"{entity_id} is not a faulty entity")

    async def remove(self, entity_id: str) -> None:
        await self.find(entity_id).async_remove(force_remove=True)
        entity_registry.async_get(self.hass).async_remove(entity_id)


def platform_of(entity_class: type[FaultyEntity]) -> Callable[..., Awaitable[None]]:
    """The `async_setup_entry` of the platform whose entities are of this class."""

    async def set_up(hass: HomeAssistant, _entry: ConfigEntry, _add_entities: AddEntitiesCallback) -> None:
        platform = async_get_current_platform()
        hass.data[FLEET].platforms[platform.domain] = (platform, entity_class)

    return set_up
