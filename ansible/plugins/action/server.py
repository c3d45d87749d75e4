"""Runs hcloud-server."""

from __future__ import annotations

from ..plugin_utils.action import CloudAction


class ActionModule(CloudAction):
    MODULE = "hstage.hcloud.server"
