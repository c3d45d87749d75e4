"""Runs hcloud-server."""

from __future__ import annotations

from ..plugin_utils.action import BinaryAction


class ActionModule(BinaryAction):
    MODULE = "hstage.hcloud.server"
    BINARY = "hcloud-server"
