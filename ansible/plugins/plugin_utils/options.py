"""Knows which options each module takes, from the documentation that its binary has written."""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

MODULES = Path(__file__).resolve().parents[1] / "modules"


def options_by_module() -> dict[str, set[str]]:
    """Return the names and aliases of each module's options, by the module's full name."""
    names = {}
    for sidecar in MODULES.glob("*.yml"):
        options = yaml_load(sidecar.read_bytes())["DOCUMENTATION"]["options"]
        aliases = {alias for option in options.values() for alias in option.get("aliases", [])}
        names[f"hstage.hcloud.{sidecar.stem}"] = {*options, *aliases}
    return names
