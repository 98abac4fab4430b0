"""A preload for Dask's scheduler and workers, which closes their HTTP servers.

Each starts one even with no dashboard. It asks for no credentials, and tells of tasks and logs.
"""

from __future__ import annotations

from typing import Any


async def dask_setup(server: Any) -> None:
    server.services.pop("dashboard").stop()
    await server.http_server.close_all_connections()
