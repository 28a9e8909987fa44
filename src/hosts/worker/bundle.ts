import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ifExists } from '../../runtime/base/errors.ts';
import { digestOf, writeAtomically } from '../../runtime/base/fs/bytes.ts';
import type { Home } from '../../runtime/base/home.ts';
import { logSwallowed } from '../../runtime/base/logger.ts';

const WORKFLOWS = fileURLToPath(new URL('../fleet/workflows.js', import.meta.url));

/** The workflows, bundled with the Temporal that is installed here. That takes seconds, so the result is kept. */
export async function bundleWorkflows(load: NodeJS.Require, home: Home): Promise<string> {
  // The bundle has to be of the worker's very version.
  const key = digestOf(readFileSync(load.resolve('../package.json'), 'utf8') + readFileSync(WORKFLOWS, 'utf8'));
  const path = join(home.cache, 'fleet', `workflows-${key.slice(0, 16)}.js`);
  const kept = ifExists(() => readFileSync(path, 'utf8'));
  if (kept) return kept;

  const { bundleWorkflowCode, DefaultLogger }: typeof import('@temporalio/worker') = load('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: WORKFLOWS,
    logger: new DefaultLogger('ERROR'),
    // The workflows lie with a3s, and Temporal may be installed elsewhere.
    webpackConfigHook(webpack) {
      webpack.resolve?.modules?.push(...(load.resolve.paths('@temporalio/workflow') ?? []));
      return { ...webpack, context: dirname(WORKFLOWS) };
    },
  });
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeAtomically(path, code, { mode: 0o600 });
  } catch (error) {
    // A read-only home only makes the next start slower.
    logSwallowed('cache the workflow bundle', error);
  }
  return code;
}
