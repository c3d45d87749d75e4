"""Sends the tasks of unchanged playbooks to our modules."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import action_loader, fragment_loader, module_loader
from ansible.utils.plugin_docs import get_docstring

from ..plugin_utils import action  # noqa: F401 - workers inherit it; otherwise each task compiles it anew
from ..plugin_utils.options import option_names, options_of, our_modules

DOCUMENTATION = r"""
name: switch
type: aggregate
short_description: Run this collection's modules for tasks that name the ones they replace
description:
  - While this callback is enabled, a task that names a module of C(hetzner.hcloud), by any of its names, runs the
    module of this collection with the same name. Tasks that say C(kube_setup) run M(hstage.hcloud.kube_setup).
  - Their C(module_defaults) still apply, also those for C(group/hetzner.hcloud.all). The modules for DNS zones,
    storage boxes and datacenters run as before.
  - It changes no file. It warns when C(hetzner.hcloud) has been upgraded to a new major version, or to modules
    with options that ours lack.
author: The hstage contributors
requirements:
  - C(callbacks_enabled = hstage.hcloud.switch) under C([defaults]) in C(ansible.cfg), or the same value in
    E(ANSIBLE_CALLBACKS_ENABLED).
"""

PLUGINS = Path(__file__).resolve().parents[1]
FOLLOWED = (6, 7)  # the version of hetzner.hcloud
ONLY_OURS = ("snapshot", "stage")  # if it gets modules with these names, they will behave differently


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "hstage.hcloud.switch"
    CALLBACK_NEEDS_ENABLED = True

    def v2_playbook_on_start(self, playbook: Any) -> None:
        action_loader.add_directory(str(PLUGINS / "plugin_utils" / "switched"))
        self._display.v("hstage.hcloud.switch: kube_setup runs hstage.hcloud.kube_setup")
        names = [name for name in our_modules() if name not in ONLY_OURS]
        found = {name: module_loader.find_plugin_with_context(f"hetzner.hcloud.{name}") for name in names}
        official = {name: Path(module.plugin_resolved_path) for name, module in found.items() if module.resolved}
        for name in official:
            theirs, ours = f"hetzner.hcloud.{name}", f"hstage.hcloud.{name}"
            if not _route_to_ours(name):
                # Ansible turns a callback's exception into a warning, and would go on with the other module.
                sys.exit(
                    f"hstage.hcloud.switch cannot take over {theirs} here; disable it, and rename the tasks {ours}"
                )
            self._display.v(f"hstage.hcloud.switch: {theirs} runs {ours}")
        for news in _news(official) if "server" in official else []:
            self._display.warning(f"hetzner.hcloud has been upgraded: {news}. Upgrade hstage.hcloud too.")


def _route_to_ours(name: str) -> bool:
    """Add one entry to the loaded meta/runtime.yml of hetzner.hcloud. No copy is kept, so none can go stale."""
    plugin = "hstage.hcloud.server" if name == "server" else "hstage.hcloud.resource"
    runtime = getattr(sys.modules.get("ansible_collections.hetzner.hcloud"), "_collection_meta", {})
    modules = runtime.setdefault("plugin_routing", {}).setdefault("modules", {})
    modules.setdefault(name, {})["action_plugin"] = plugin
    return bool(module_loader.find_plugin_with_context(f"hetzner.hcloud.{name}").action_plugin == plugin)


def _news(official: dict[str, Path]) -> list[str]:
    """Say how the installed official modules have moved on from those that ours follow."""
    news = []
    manifest = official["server"].parents[2] / "MANIFEST.json"  # a git checkout has none
    version = json.loads(manifest.read_text())["collection_info"]["version"] if manifest.exists() else None
    number = tuple(int(part) for part in version.split(".")[:2]) if version else None
    if number and number[0] > FOLLOWED[0]:
        news.append(f"it is now {version}, and hstage.hcloud behaves as {FOLLOWED[0]}.x")
    # Reading them all takes a second, which a version that we know need not pay.
    for name in ["server"] if number and number <= FOLLOWED else official:
        # With its fragments, which hold the options that playbooks give to the whole group.
        doc = get_docstring(str(official[name]), fragment_loader, plugin_type="module")[0]
        if lacking := sorted(option_names(doc) - options_of(name)):
            news.append(f"its {name} module has options that hstage.hcloud.{name} refuses: {', '.join(lacking)}")
    return news
