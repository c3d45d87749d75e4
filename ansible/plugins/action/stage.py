"""Runs hcloud-server's module for stage files."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.action import CloudAction


class ActionModule(CloudAction):
    MODULE = "hstage.hcloud.stage"
    FLAGS = ("--module=stage",)

    def on_controller(self, args: dict[str, Any]) -> dict[str, Any]:
        file = args.get("file")
        if not file or not isinstance(file, str) or "$" in file or file.startswith(("/", "~")):
            return args
        return {**args, "file": self.find(file)}
