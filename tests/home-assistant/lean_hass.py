"""Runs `hass` with only the integrations that configuration.yaml names.

The default ones include the frontend, which is most of an installation and much of a start.
"""

import sys

from homeassistant import bootstrap
from homeassistant.__main__ import main

bootstrap.DEFAULT_INTEGRATIONS.clear()
bootstrap.CRITICAL_INTEGRATIONS.clear()
sys.exit(main())
