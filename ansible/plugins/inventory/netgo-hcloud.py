"""Serves files that say `plugin: netgo-hcloud`, once this folder is on Ansible's inventory plugin path."""

from __future__ import annotations

import importlib
import sys
import types
from pathlib import Path

DOCUMENTATION = r"""
name: netgo-hcloud
short_description: hstage.hcloud.inventory under the name of the plugin that it replaces
description:
  - "Put this file's folder on C(ANSIBLE_INVENTORY_PLUGINS), and files that say C(plugin: netgo-hcloud) work unchanged."
  - It takes the options of P(hstage.hcloud.inventory#inventory), and prefers E(HETZNER_CLOUD_TOKEN) to E(HCLOUD_TOKEN).
author: The hstage contributors
extends_documentation_fragment: [constructed, inventory_cache]
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
  hostname:
    description: A template over a host's variables that gives its name in the inventory.
    type: str
"""


def _shared_module() -> types.ModuleType:
    # Ansible loads this file outside its collection, which need not even be on the collections path.
    folder = Path(__file__).resolve().parents[1] / "plugin_utils"
    if not (folder / "inventory.py").exists():  # a copy in a playbook's inventory_plugins folder
        return importlib.import_module("ansible_collections.hstage.hcloud.plugins.plugin_utils.inventory")
    package = types.ModuleType("hstage_plugin_utils")
    package.__path__ = [str(folder)]
    sys.modules.setdefault(package.__name__, package)
    return importlib.import_module(f"{package.__name__}.inventory")


BinaryInventory = _shared_module().BinaryInventory


class InventoryModule(BinaryInventory):  # type: ignore[misc,valid-type]
    NAME = "netgo-hcloud"
