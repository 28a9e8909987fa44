import { join, relative, resolve } from 'node:path';
import { contains } from '../../../base/fs/paths.ts';
import { slashed } from '../../../base/platform.ts';
import { isFixture } from '../project/file-kinds.ts';
import type { ProjectFiles } from '../project/project-files.ts';
import type { Toolchain } from './toolchain.ts';

const SETTINGS = ['pytest.ini', 'pyproject.toml', 'tox.ini', 'setup.cfg'];
const MANIFESTS = [...SETTINGS, 'setup.py', 'Pipfile', 'requirements.txt', 'requirements-dev.txt'];
const TEST_MODULE = /^test_.*\.py$|_test\.py$/;
/** What pytest itself does not look into. */
const NOT_COLLECTED = /^(\..*|build|dist|venv|node_modules|__pycache__|.*\.egg)$/;
const MAX_FOLDERS = 2000;
const MAX_SAMPLED = 5;

function usesPytest(folder: string, files: ProjectFiles): boolean {
  if (files.find(folder, 'pytest.ini', 'conftest.py', 'tests/conftest.py', 'test/conftest.py')) return true;
  if (MANIFESTS.some((name) => files.read(folder, name)?.includes('pytest'))) return true;
  return ['.', 'tests', 'test'].some((place) =>
    files
      .list(join(folder, place), 'files')
      .filter((name) => TEST_MODULE.test(name))
      .slice(0, MAX_SAMPLED)
      .some((name) => /^(import pytest|(async )?def test)/m.test(files.read(folder, place, name) ?? '')),
  );
}

/** How to run pytest in the project's own environment, if it has one. */
function inEnvironment(folder: string, files: ProjectFiles): string | undefined {
  for (const each of files.upwards(folder)) {
    const venv = ['.venv', 'venv', 'env', '.env'].find((name) => files.find(each, `${name}/pyvenv.cfg`));
    const python =
      venv &&
      slashed(relative(folder, join(each, venv, files.find(each, `${venv}/Scripts`) ? 'Scripts' : 'bin', 'python')));
    const direct = python && `${python} -m pytest`;
    // uv and poetry would first want their cache, and perhaps the network.
    if (venv && files.find(each, `${venv}/bin/pytest`)) return direct;
    if (files.find(each, 'uv.lock')) return 'uv run pytest';
    if (files.find(each, 'poetry.lock') || /^\[tool\.poetry/m.test(files.read(each, 'pyproject.toml') ?? ''))
      return 'poetry run pytest';
    if (direct) return direct;
  }
  return undefined;
}

/** Whether a bare `pytest` would find no test outside `paths`. */
function holdAllTests(paths: string[], folder: string, files: ProjectFiles): boolean {
  const settings = SETTINGS.map((name) => files.read(folder, name) ?? '').join('\n');
  const testPaths = /^testpaths\s*=\s*(\[[^\]]*\]|.*(\n[ \t]+\S.*)*)/m.exec(settings)?.[1]?.match(/[^\s"',[\]]+/g);
  const isChosen = (path: string) => paths.some((each) => contains(each, path));
  const queue = (testPaths ?? ['.']).map((name) => resolve(folder, name));
  for (const each of queue) {
    if (isChosen(each) || files.find(each, 'pyvenv.cfg')) continue;
    const hasOthers = files.list(each, 'files').some((name) => TEST_MODULE.test(name) && !isChosen(join(each, name)));
    if (hasOthers || each.endsWith('.py') || each.includes('*') || queue.length > MAX_FOLDERS) return false;
    const below = files.list(each, 'folders').filter((name) => !NOT_COLLECTED.test(name) && !isFixture(name));
    queue.push(...below.map((name) => join(each, name)));
  }
  return true;
}

export const python: Toolchain = (folder, files) => {
  if (!(folder === files.root || files.find(folder, ...MANIFESTS)) || !usesPytest(folder, files)) return undefined;
  const script = inEnvironment(folder, files);
  return {
    folder,
    script: script ?? 'pytest',
    languages: ['python'],
    steps: [
      ({ tool, folder: from, args, inEnvironment }) => {
        if (tool !== 'pytest') return undefined;
        const paths = args.filter((arg) => !/^-|=/.test(arg)).map((arg) => resolve(from, arg));
        if (!contains(folder, from) && !paths.some((path) => contains(folder, path))) return undefined;
        // Another Python may lack the project's packages, or test an installed copy of it.
        if (paths.length < args.length || (script && !inEnvironment)) return 'part';
        return holdAllTests(paths.length > 0 ? paths : [from], folder, files) ? 'whole' : 'part';
      },
    ],
  };
};
