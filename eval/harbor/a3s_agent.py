"""a3s as an agent of Harbor, the harness of Terminal-Bench. See docs/eval.md."""

import json
import os
import re
import tempfile
from pathlib import Path
from shlex import quote

from harbor.agents.base import BaseAgent

LOG = "a3s.jsonl"
BILLED = ("turn_end", "side_usage", "context_compacted")


class A3s(BaseAgent):
    """Installs a packed a3s in the task's container, and gives the instruction to `a3s code exec`."""

    prefix = "/opt/a3s"

    def __init__(self, *args, package=None, config=None, effort=None, **kwargs):
        super().__init__(*args, **kwargs)
        if not package or not Path(package).is_file():
            raise ValueError("Run `npm pack` in a clone of a3s, and pass its file: --ak package=a3s-code-VERSION.tgz")
        self._package = Path(package)
        self._config = config
        self._effort = effort
        self._a3s_version = None

    @staticmethod
    def name():
        return "a3s"

    def version(self):
        return self._a3s_version

    async def setup(self, environment):
        await succeed(environment, f"mkdir -p {self.prefix}", user="root")
        await environment.upload_file(self._package, f"{self.prefix}/a3s.tgz")
        await environment.upload_file(Path(__file__).with_name("install.sh"), f"{self.prefix}/install.sh")
        if self._config:
            await environment.upload_file(Path(self._config), f"{self.prefix}/config.acl")
        await succeed(environment, f"sh {self.prefix}/install.sh {self.prefix}", user="root")
        self._a3s_version = (await succeed(environment, f"{self._command} --version")).strip()

    async def run(self, instruction, environment, context):
        with tempfile.TemporaryDirectory() as folder:
            prompt = Path(folder, "prompt.txt")
            prompt.write_text(instruction, encoding="utf-8")
            prompt.chmod(0o644)
            await environment.upload_file(prompt, f"{self.prefix}/prompt.txt")

        # The container is the sandbox, and a task may need all of it.
        flags = f"--mode auto --sandbox off --output jsonl --prompt-file {self.prefix}/prompt.txt"
        config = self._config and f"{self.prefix}/config.acl"
        for name, value in {"model": self.model_name, "effort": self._effort, "config": config}.items():
            if value:
                flags += f" --{name} {quote(value)}"
        log = f"{self.environment_logs_dir}/{LOG}"
        # The saved session is moved out of the way of the task's checks.
        tidy = f"mv .a3s/tui {self.environment_logs_dir}/session 2>/dev/null; rmdir .a3s 2>/dev/null"
        result = await environment.exec(
            command=f"{self._command} code exec {flags} </dev/null >{log}; {tidy}; true",
            env=self._environment(),
        )
        if not (self.logs_dir / LOG).exists():
            await environment.download_file(log, self.logs_dir / LOG)
        self.populate_context_post_run(context)
        if not context.metadata["answered"]:
            raise RuntimeError(f"a3s got no reply from the model: {context.metadata['error'] or result.stderr}")

    def populate_context_post_run(self, context):
        """Harbor calls this after a timeout too, when the log has no totals."""
        lines = read_log(self.logs_dir / LOG)
        last = lines[-1] if lines else {}
        events = [line["event"] for line in lines if "event" in line]
        bills = [last["data"]] if "data" in last else [each["payload"] for each in events if each["type"] in BILLED]
        usages = [bill["usage"] for bill in bills if "usage" in bill]
        costs = [bill["cost"] for bill in bills if "cost" in bill]
        error = last.get("error", {})
        verification = last.get("data", error.get("details", {})).get("verification", {})
        context.n_input_tokens = sum(usage["prompt_tokens"] for usage in usages)
        context.n_cache_tokens = sum(usage["cache_read_tokens"] for usage in usages)
        context.n_output_tokens = sum(usage["completion_tokens"] for usage in usages)
        context.cost_usd = sum(costs) if costs else None
        context.metadata = {
            "answered": bool(bills),
            "verification": verification.get("status"),
            "error": error.get("message"),
        }

    @property
    def _command(self):
        return f"{self.prefix}/node {self.prefix}/node_modules/a3s-code/bin/a3s"

    def _environment(self):
        """Only the chosen provider's variables enter the container."""
        provider = re.sub(r"\W", "_", (self.model_name or "").split("/")[0].upper())
        stems = ["GEMINI", "GOOGLE"] if provider in ("GEMINI", "GOOGLE") else [provider]
        names = [f"{stem}_{end}" for stem in stems for end in ("API_KEY", "AUTH_TOKEN", "BASE_URL")]
        found = {name: os.environ[name] for name in names if name in os.environ}
        return {"A3S_LOCAL_SERVERS": "", **found, **self.extra_env}


async def succeed(environment, command, **options):
    result = await environment.exec(command=command, **options)
    if result.return_code != 0:
        raise RuntimeError(f"`{command}` failed:\n{result.stdout or ''}{result.stderr or ''}")
    return result.stdout or ""


def read_log(path):
    """A run that was killed may end in half a line."""
    whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in whole_lines]
