"""The inventory plugin's work, for both of its names. The binary's side is pkg/inventory/plugin.go."""

from __future__ import annotations

import base64
import datetime
import itertools
import json
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError, AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.unsafe_proxy import wrap_var
from ansible.utils.vars import combine_vars

from .binaries import find_binary

BINARY = "ansible-hcloud-inventory"
PROTOCOL = 1

CONSTRUCTED_OPTIONS = {"compose", "groups", "keyed_groups", "strict", "leading_separator", "use_extra_vars"}
CACHE_OPTIONS = {"cache", "cache_plugin", "cache_timeout", "cache_connection", "cache_prefix"}
ANSIBLE_OPTIONS = CONSTRUCTED_OPTIONS | CACHE_OPTIONS | {"plugin", "hostname"}
ANCHOR_KEYS = ("x-", ".", "_")  # how such keys start; what they hold is filled in where it is used
KEYED_GROUP_TEXTS = ("prefix", "separator", "parent_group", "default_value")
MAX_VALUES, MAX_DEPTH = 200_000, 64  # the binary refuses a file with more, as from an alias bomb


class BinaryInventory(BaseInventoryPlugin, Constructable, Cacheable):
    """Runs the binary on a config file, and adds what only Ansible can do."""

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.lower().endswith((".yml", ".yaml"))

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        # The binary checks the other keys, after templating.
        own = {key: value for key, value in (direct or {}).items() if key in ANSIBLE_OPTIONS}
        try:
            super().set_options(task_keys=task_keys, var_options=var_options, direct=own)
        except AnsibleError:
            _run({**self._file(direct), "key_only": True})  # its error names the line, and Ansible's does not
            raise

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._path = path
        request = {**self._file(self._read_config_data(path)), **self._options_for_binary(), "refresh": not cache}
        self._refuse_respelt()
        reply = self._through_cache_plugin(request) if request["cache_plugin"] else _decode(_run(request))
        for note in reply.get("notes", "").splitlines():
            self.display.vv(f"{path}: {note}")
        for group in reply.get("groups", []):
            self.inventory.add_group(group)
        for name, host in self._named(reply.get("hosts", [])).items():
            self._add_host(name, host)

    def _file(self, config: Mapping[Any, Any]) -> dict[str, Any]:
        text = Path(self._path).read_bytes()
        if text.startswith(b"$ANSIBLE_VAULT"):
            # The public way, get_real_file, would put the plain text on disk.
            text = self.loader._get_file_contents(self._path)[0]
        self.templar.available_variables = self._vars
        own = {key: value for key, value in config.items() if key not in ANSIBLE_OPTIONS}
        found = list(itertools.islice(_walk((), own), MAX_VALUES + 1))
        values = self._resolved(found if len(found) <= MAX_VALUES else [])
        return {"path": self._path, "text": base64.b64encode(text).decode(), "values": dict(values)}

    def _options_for_binary(self) -> dict[str, Any]:
        caching = bool(self.get_option("cache"))
        return {
            "cache": caching,
            "cache_timeout": self.get_option("cache_timeout"),
            # The default cache plugin forgets all when Ansible exits, so the binary's cache stands in for it.
            "cache_plugin": caching and self.get_option("cache_plugin").split(".")[-1] != "memory",
            "renames": bool(self.get_option("hostname")),
        }

    def _resolved(self, values: Iterable[tuple[tuple[Any, ...], Any]]) -> Iterator[tuple[str, Any]]:
        """Yield each value that is vaulted or a template, in plain, with its key's path."""
        for steps, value in values:
            if isinstance(value, Mapping | list | int | float | datetime.date | None):
                continue
            if not isinstance(value, str):
                yield self._path_of(steps), str(value).rstrip("\r\n")  # decrypts; `echo | ansible-vault` adds a newline
            elif self.templar.is_template(value):
                path = self._path_of(steps)
                try:
                    filled = self.templar.template(value)
                except AnsibleError as error:
                    raise AnsibleParserError(f"{path}: {error.message}") from None
                # An unset value must not read as an absent key, which would fall back to the environment.
                yield path, "" if filled is None else filled

    def _path_of(self, steps: tuple[Any, ...]) -> str:
        path = ""
        for step in steps:
            if not isinstance(step, str | list):  # the binary knows the key as it is written
                raise self._respelt(f"a key in {path or 'the file'}", step)
            path += str(step) if isinstance(step, list) or not path else f".{step}"
        return path

    def _refuse_respelt(self) -> None:
        """Ansible applies these options from its own reading of the file, where `on` has become True."""
        for option in ("compose", "groups"):
            for key in self.get_option(option) or {}:
                if not isinstance(key, str):
                    raise self._respelt(f"a key in {option}", key)
        for index, group in enumerate(self.get_option("keyed_groups") or []):
            for key in KEYED_GROUP_TEXTS:
                if isinstance(group, Mapping) and isinstance(group.get(key), bool | float):
                    raise self._respelt(f"keyed_groups[{index}].{key}", group[key])

    def _respelt(self, what: str, value: Any) -> AnsibleParserError:
        return AnsibleParserError(f"{self._path}: Ansible reads {what} as {value}, not as text; put it in quotes")

    def _through_cache_plugin(self, request: dict[str, Any]) -> dict[str, Any]:
        # Ansible's own key knows only the file's path, so it would serve one stage's hosts to another.
        key = _decode(_run({**request, "key_only": True})).get("key")
        if not key:
            return _decode(_run(request))
        key = f"hstage_{key}"
        if not request["refresh"]:
            try:
                return {**_decode(self._cache[key]), "notes": "hosts from Ansible's cache"}
            except (AnsibleError, KeyError, TypeError, ValueError):
                self.display.vv("the inventory is not in Ansible's cache, or is damaged there")
        reply = self._cache[key] = _run(request)
        return _decode(reply)

    def _named(self, hosts: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
        named: dict[str, dict[str, Any]] = {}
        for host in hosts:
            name = self._hostname(host) if self.get_option("hostname") else host["name"]
            if name in named:
                raise AnsibleParserError(
                    f"{named[name]['description']} and {host['description']} would both be the host "
                    f'"{name}"; give hostname a template that tells them apart'
                )
            if name != host["name"] == host["address"]:
                host["vars"].setdefault("ansible_host", host["address"])  # the old name was the way to reach it
            named[name] = host
        return dict(sorted(named.items()))

    def _hostname(self, host: dict[str, Any]) -> str:
        self.templar.available_variables = combine_vars(host["vars"], self._vars)
        try:
            name = self.templar.template(self.get_option("hostname"))
        except AnsibleError as error:
            raise AnsibleParserError(f"hostname of {host['description']}: {error.message}") from None
        # A template in a YAML block ends in a newline.
        text = "" if name is None else str(name).strip()
        if not text:
            raise AnsibleParserError(f"hostname of {host['description']} is empty")
        # A host's name cannot be marked unsafe, and may now hold text from the cloud.
        return text.translate(str.maketrans("{}#", "___"))

    def _add_host(self, name: str, host: dict[str, Any]) -> None:
        self.inventory.add_host(name)
        for group in host["groups"]:
            self.inventory.add_group(group)
            self.inventory.add_host(name, group=group)
        for variable, value in host["vars"].items():
            self.inventory.set_variable(name, variable, value)

        strict = self.get_option("strict")
        if compose := self.get_option("compose"):
            added = self.inventory.get_host(name)
            self._set_composite_vars(compose, added.get_vars(), name, strict=strict)
            # The old variable beats the new one, so it has to follow.
            if "ansible_ssh_host" in host["vars"] and "ansible_ssh_host" not in compose:
                self.inventory.set_variable(name, "ansible_ssh_host", added.vars["ansible_host"])
        self._add_host_to_composed_groups(self.get_option("groups"), {}, name, strict=strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), {}, name, strict=strict)


def _walk(steps: tuple[Any, ...], value: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield a value and all below it, each with the steps to it: a key, or an index in a list of one."""
    yield steps, value
    if len(steps) > MAX_DEPTH:
        return
    if isinstance(value, Mapping):
        for key, item in value.items():
            if steps or not str(key).startswith(ANCHOR_KEYS):
                yield from _walk((*steps, key), item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _walk((*steps, [index]), item)


def _run(request: dict[str, Any]) -> str:
    command = [find_binary(BINARY), "--ansible-plugin"]
    text = json.dumps({"protocol": PROTOCOL, **request}, default=str)
    try:
        done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    except OSError as error:
        raise AnsibleParserError(f"{command[0]}: {error.strerror}; is it built for this platform?") from None
    if done.returncode != 0:
        raise AnsibleParserError(done.stderr.strip().removeprefix("error: ") or f"{BINARY} exited {done.returncode}")
    return done.stdout


def _decode(reply: str) -> dict[str, Any]:
    def unwrap(item: dict[str, Any]) -> Any:
        return wrap_var(item["__ansible_unsafe"]) if "__ansible_unsafe" in item else item

    return dict(json.loads(reply, object_hook=unwrap))
