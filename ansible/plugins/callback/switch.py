"""Sends the tasks of unchanged playbooks to our modules."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import action_loader, fragment_loader, module_loader
from ansible.utils.plugin_docs import get_docstring

from ..plugin_utils.options import option_names, options_by_module

DOCUMENTATION = r"""
name: switch
type: aggregate
short_description: Run this collection's modules for tasks that name the ones they replace
description:
  - While this callback is enabled, tasks that say C(hetzner.hcloud.server), by any of its names, run
    M(hstage.hcloud.server), and tasks that say C(kube_setup) run M(hstage.hcloud.kube_setup).
  - Their C(module_defaults) still apply, also those for C(group/hetzner.hcloud.all). The other modules of
    C(hetzner.hcloud) run as before.
  - It changes no file. It warns when C(hetzner.hcloud) has been upgraded to a new major version, or to a
    C(server) module with options that ours lacks.
author: The hstage contributors
requirements:
  - C(callbacks_enabled = hstage.hcloud.switch) under C([defaults]) in C(ansible.cfg), or the same value in
    E(ANSIBLE_CALLBACKS_ENABLED).
"""

PLUGINS = Path(__file__).resolve().parents[1]
OURS = "hstage.hcloud.server"
THEIRS = "hetzner.hcloud.server"
FOLLOWED_MAJOR = 6  # of hetzner.hcloud


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "hstage.hcloud.switch"
    CALLBACK_NEEDS_ENABLED = True

    def v2_playbook_on_start(self, playbook: Any) -> None:
        action_loader.add_directory(str(PLUGINS / "plugin_utils" / "switched"))
        self._display.v("hstage.hcloud.switch: kube_setup runs hstage.hcloud.kube_setup")
        official = module_loader.find_plugin_with_context(THEIRS)
        if not official.resolved:
            return
        if not _route_to_ours():
            # Ansible turns a callback's exception into a warning, and would go on with the other module.
            sys.exit(f"hstage.hcloud.switch cannot take over {THEIRS} here; disable it, and rename the tasks {OURS}")
        self._display.v(f"hstage.hcloud.switch: {THEIRS} runs {OURS}")
        for news in _news(Path(official.plugin_resolved_path)):
            self._display.warning(f"hetzner.hcloud has been upgraded: {news}. Upgrade hstage.hcloud too.")


def _route_to_ours() -> bool:
    """Add one entry to the loaded meta/runtime.yml of hetzner.hcloud. No copy is kept, so none can go stale."""
    runtime = getattr(sys.modules.get("ansible_collections.hetzner.hcloud"), "_collection_meta", {})
    modules = runtime.setdefault("plugin_routing", {}).setdefault("modules", {})
    modules.setdefault("server", {})["action_plugin"] = OURS
    return bool(module_loader.find_plugin_with_context(THEIRS).action_plugin == OURS)


def _news(module: Path) -> list[str]:
    """Say how the installed official module has moved on from the one that ours follows."""
    news = []
    manifest = module.parents[2] / "MANIFEST.json"  # a git checkout has none
    version = json.loads(manifest.read_text())["collection_info"]["version"] if manifest.exists() else None
    if version and int(version.partition(".")[0]) > FOLLOWED_MAJOR:
        news.append(f"it is now {version}, and {OURS} behaves as {FOLLOWED_MAJOR}.x")
    # With its fragments, which hold the options that playbooks give to the whole group.
    doc = get_docstring(str(module), fragment_loader, plugin_type="module")[0]
    if lacking := sorted(option_names(doc) - options_by_module()[OURS]):
        news.append(f"its server module has options that {OURS} refuses: {', '.join(lacking)}")
    return news
