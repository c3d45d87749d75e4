"""Knows which options each module takes, from the documentation that its binary has written."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

MODULES = Path(__file__).resolve().parents[1] / "modules"


def option_names(documentation: dict[str, Any]) -> set[str]:
    """Return the names and aliases of a module's options."""
    options = documentation["options"]
    return {*options, *(alias for option in options.values() for alias in option.get("aliases", []))}


def our_modules() -> list[str]:
    """Return the short name of each."""
    return sorted(sidecar.stem for sidecar in MODULES.glob("*.yml"))


def options_of(module: str) -> set[str]:
    """Return those of one of our modules, by its short or its full name."""
    sidecar = MODULES / f"{module.rpartition('.')[2]}.yml"
    return option_names(yaml_load(sidecar.read_bytes())["DOCUMENTATION"])
