"""Runs a binary as a module: in place where it can, and through plugins/modules where it cannot."""

from __future__ import annotations

import datetime
import json
import math
import os
import platform
import re
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any

from ansible import context
from ansible.errors import AnsibleActionFail, AnsibleFileNotFound
from ansible.plugins.action import ActionBase
from ansible.utils.unsafe_proxy import wrap_var

from .binaries import find_binary
from .lifeline import VARIABLE, Lifeline, is_orphaned
from .options import options_of, our_modules
from .preview import run_in_preview

GROUP = "group/hstage.hcloud.all"


class BinaryAction(ActionBase):
    """The action plugin of a module whose work a binary does."""

    MODULE: str
    BINARY: str
    FLAGS: tuple[str, ...] = ()

    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        unwanted = self._defaults_for_others()
        args = _plain({name: value for name, value in self._task.args.items() if name not in unwanted})
        return self.send(args, task_vars)

    def send(self, args: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        """Run the binary where the task belongs."""
        if self._connection.transport != "local":
            return self._run_as_module(self._binary_on_host(), args, task_vars)
        args, binary = self.on_controller(args), find_binary(self.BINARY, self._environment().get("PATH"))
        if self._is_become_unprivileged():  # that user may not reach into our home
            return self._run_as_module(self._copy(binary), args, task_vars)
        if self._task.async_val or self._connection.become:
            return self._run_as_module(binary, args, task_vars)
        return self._run_in_place(binary, args)

    def on_controller(self, args: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments for a task that runs where the playbook's files are."""
        return args

    def find(self, file: str) -> str:
        """Look where copy does: in the role, then beside the playbook, and in the files folder of each first."""
        try:
            return str(self._find_needle("files", file))
        except AnsibleFileNotFound as error:  # its message advises remote_src, which we do not have
            raise AnsibleActionFail(f"{file} is at none of these: {', '.join(dict.fromkeys(error.paths))}") from None

    def _defaults_for_others(self) -> set[str]:
        """Return the group's defaults that only another module takes: Ansible gives each of them to all."""
        groups = [defaults[GROUP] for defaults in self._task.module_defaults or [] if defaults.get(GROUP)]
        if not groups:
            return set()
        given = {name for group in groups for name in self._templar.template(group)}
        others = given - options_of(self.MODULE)
        return others and others & set().union(*map(options_of, our_modules()))

    def _environment(self) -> dict[str, str]:
        variables: dict[str, Any] = {}
        self._compute_environment_string(variables)
        return {str(name): str(value) for name, value in variables.items()}

    def _run_in_place(self, binary: str, args: dict[str, Any]) -> dict[str, Any]:
        flags = {
            "_ansible_module_name": self._task.action,
            "_ansible_check_mode": bool(self._task.check_mode),
            "_ansible_diff": bool(self._task.diff),
            "_ansible_no_log": bool(self._task.no_log),
        }
        self._display.vvv(f"EXEC {shlex.quote(binary)} -", host=self._play_context.remote_addr)
        if is_orphaned():  # or it would go on through a loop
            raise AnsibleActionFail("ansible-playbook has ended")
        lifeline = Lifeline()
        try:
            # Not subprocess.run: on Ctrl-C it would kill a binary that is finishing what it has begun.
            process = subprocess.Popen(
                [binary, *self.FLAGS, "-"],
                cwd=self._loader.get_basedir(),
                env={**os.environ, **self._environment(), VARIABLE: str(lifeline.fd)},
                pass_fds=[lifeline.fd],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            lifeline.cut()
            raise AnsibleActionFail(
                f"cannot run {binary}: {error.strerror}; it must be built for {_own_platform()}"
            ) from None
        with process:  # waits, so that after a task's timeout the next task does not race with this one
            try:
                stdout, stderr = process.communicate(json.dumps({**args, **flags}).encode())
            finally:
                lifeline.cut()
        try:
            result: dict[str, Any] = wrap_var(json.loads(stdout))  # or old cores would take its text for templates
        except ValueError:
            reason = stderr.decode(errors="replace").strip() or f"exit status {process.returncode}"
            raise AnsibleActionFail(f"{binary} gave no result: {reason}") from None
        return result

    def _run_as_module(self, binary: str, args: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        self._task.environment.append({"HSTAGE_BINARY": wrap_var(binary)})
        try:
            return dict(self._execute_module(self.MODULE, args, task_vars=task_vars, wrap_async=wrap_async))
        finally:
            self._task.environment.pop()
            if not wrap_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def _binary_on_host(self) -> str:
        """Return the path of the host's own binary, or else of a copy of ours."""
        script = f'echo "hstage:$(uname -s):$(uname -m):$(command -v {self.BINARY})"'
        path = self._environment().get("PATH")
        prefix = self._connection._shell.env_prefix(PATH=path) if path else ""
        reply = self._low_level_execute_command(f"{prefix} /bin/sh -c {shlex.quote(script)}")
        found = re.search(r"hstage:(\S+?):(\S+?):([^\r\n]*)", reply["stdout"])
        if found is None:
            raise AnsibleActionFail(f"cannot ask the host for its platform with uname: {reply['stderr'].strip()}")
        system, machine, installed = found.groups()
        if installed:
            return installed
        if (theirs := _platform(system, machine)) != _own_platform():
            raise AnsibleActionFail(
                f"the host is {theirs}, and the controller's {self.BINARY} is for {_own_platform()}; "
                "install hstage on the host's PATH, or give the task delegate_to: localhost"
            )
        return self._copy(find_binary(self.BINARY))

    def _copy(self, binary: str) -> str:
        shell = self._connection._shell
        folder = shell.tmpdir or self._make_tmp_path()
        copy = str(shell.join_path(folder, self.BINARY))
        self._transfer_file(binary, copy)
        self._fixup_perms2([folder, copy])
        return copy


class CloudAction(BinaryAction):
    """The action plugin of one of hcloud-server's modules."""

    BINARY = "hcloud-server"

    def send(self, args: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        send = super().send
        if not (context.CLIARGS.get("check") and (self._task.check_mode or self.MODULE.endswith("_info"))):
            return send(args, task_vars)
        return run_in_preview(lambda entries: send({**args, "_ansible_hstage_preview": entries}, task_vars))


def _platform(system: str, machine: str) -> str:
    """Return a platform as the names of our tarballs spell it."""
    return system.lower() + "-" + {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


def _own_platform() -> str:
    return _platform(platform.system(), platform.machine())


def _plain(value: Any) -> Any:
    """Return a value in JSON's types. Ansible's own encoders differ between cores, and 2.16's fails on !vault."""
    if isinstance(value, Mapping):
        for key in value:
            if isinstance(key, bool | float):  # a bare on, off, yes or no; or 1.30, which is now 1.3
                raise AnsibleActionFail(f"an argument holds a key that YAML has read as {key}; put the key in quotes")
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [_plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and not math.isfinite(value):
        raise AnsibleActionFail(f"an argument holds the number {value}, which JSON lacks; put .inf or .nan in quotes")
    if isinstance(value, str | int | float | None):
        return value
    return str(value)  # decrypts a vaulted value
