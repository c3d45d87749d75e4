"""Runs any of hcloud-server's modules that has no action plugin of its own; meta/runtime.yml sends them here."""

from __future__ import annotations

from typing import Any

from ansible.plugins.loader import module_loader

from ..plugin_utils.action import CloudAction


class ActionModule(CloudAction):
    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        # The task may say a short name or an old one, or under the switch that of the official module.
        found = module_loader.find_plugin_with_context(self._task.action, collection_list=self._task.collections)
        name = found.resolved_fqcn.rpartition(".")[2]
        self.MODULE, self.FLAGS = f"hstage.hcloud.{name}", (f"--module={name}",)
        return super().run(tmp, task_vars)
