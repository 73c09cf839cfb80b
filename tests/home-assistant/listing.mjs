// What a hub lists.

/** The ids of every page, sorted. */
export async function importedIds(hub, filter = {}) {
  const ids = [];
  let cursor;
  do {
    const page = await hub.call('get_all_devices', { ...filter, cursor });
    ids.push(...(page.devices ?? []).map((device) => device.device_id));
    cursor = page.next_cursor;
  } while (cursor);
  return ids.sort();
}
