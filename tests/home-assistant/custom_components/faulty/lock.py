"""A lock, which may jam."""

import asyncio
from typing import Any, ClassVar

from homeassistant.components.lock import LockEntity

from .entity import FaultyEntity, Values, state_is
from .fleet import platform_of

SECONDS_UNTIL_JAM = 0.1


class FaultyLock(FaultyEntity, LockEntity):
    DEFAULTS: ClassVar[Values] = {"state": "unlocked"}
    is_locked = state_is("locked")
    is_locking = state_is("locking")
    is_unlocking = state_is("unlocking")
    is_jammed = state_is("jammed")

    async def async_lock(self, **_data: Any) -> None:
        await self.command({"state": "locked"})

    async def async_unlock(self, **_data: Any) -> None:
        await self.command({"state": "unlocked"})

    async def obey(self, wanted: Values) -> None:
        if not self.behaviour.jams:
            self.report(wanted)
            return
        self.report({"state": "locking" if wanted["state"] == "locked" else "unlocking"})
        await asyncio.sleep(SECONDS_UNTIL_JAM)
        self.report({"state": "jammed"})


async_setup_entry = platform_of(FaultyLock)
