"""Runs the real collection's modules as Ansible would, at a fraction of what a task costs it."""

import contextlib
import importlib
import io
import json
import subprocess
from typing import Any

from ansible.module_utils.testing import patch_module_args


def run(module: str, args: dict[str, Any]) -> Any:
    code = importlib.import_module(f"ansible_collections.community.proxmox.plugins.modules.{module}")
    output = io.StringIO()
    with patch_module_args(args), contextlib.redirect_stdout(output), contextlib.suppress(SystemExit):
        code.main()
    return {"changed": False, "failed": False} | json.loads(output.getvalue())


def ask(commands: list[str]) -> list[Any]:
    return [json.loads(subprocess.check_output(command, shell=True)).get("data") for command in commands]


with open("steps.json", encoding="utf-8") as steps:
    results = [ask(step)[1:-1] if isinstance(step, list) else run(**step) for step in json.load(steps)]
with open("results.json", "w", encoding="utf-8") as kept:
    json.dump(results, kept)
