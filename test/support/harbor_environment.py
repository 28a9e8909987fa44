"""An environment for Harbor that needs no Docker: this machine's programs, over a root folder of the trial's own."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

TRIAL_FOLDERS = {"/app", "/logs", "/tests", "/opt"}


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    def _validate_definition(self):
        """There is no image to check."""

    async def start(self, force_build):
        self._root = Path(tempfile.mkdtemp())
        for folder in ("app", "opt", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self._root / folder).mkdir(parents=True)

    async def stop(self, delete):
        shutil.rmtree(self._root)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        # Node may be installed under /opt.
        shared = [str(path) for path in (*Path("/").iterdir(), *Path("/opt").glob("*")) if path.is_dir()]
        binds = [word for path in shared if path not in TRIAL_FOLDERS for word in ("--dev-bind", path, path)]
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        process = await asyncio.create_subprocess_exec(
            *("bwrap", "--bind", self._root, "/", *binds, "--unshare-pid", "--proc", "/proc", "--die-with-parent"),
            *("--chdir", cwd or "/app", "bash", "-c", command),
            env={**inherited, **(self._merge_env(env) or {})},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            stdout, stderr = await process.communicate()
        except asyncio.CancelledError:
            process.kill()
            await process.wait()
            raise
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)

    def _outside(self, path):
        return self._root / str(path).lstrip("/")

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._outside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._outside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._outside(source_dir), target_dir, dirs_exist_ok=True)
