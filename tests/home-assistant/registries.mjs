// What a person does in Home Assistant's settings.

export function registriesOf({ send }) {
  const updateEntity = (entityId, changes) => send({ type: 'config/entity_registry/update', entity_id: entityId, ...changes });
  return {
    updateEntity,
    addFloor: async (name, aliases = []) => (await send({ type: 'config/floor_registry/create', name, aliases })).floor_id,
    addArea: async (name, more) => (await send({ type: 'config/area_registry/create', name, ...more })).area_id,
    updateArea: (areaId, changes) => send({ type: 'config/area_registry/update', area_id: areaId, ...changes }),
    async moveDeviceOf(entityId, areaId) {
      const { device_id: deviceId } = await send({ type: 'config/entity_registry/get', entity_id: entityId });
      await send({ type: 'config/device_registry/update', device_id: deviceId, area_id: areaId });
    },
  };
}

/** The description of one of our own entities. */
export function entity(entityId, more) {
  const [domain, id] = entityId.split('.');
  return { domain, id, ...more };
}

export const partOfAppliance = (id) => ({ device: { id, name: `Appliance ${id}` } });
