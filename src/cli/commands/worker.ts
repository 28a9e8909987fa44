import { realpathSync, statSync } from 'node:fs';
import { createWorker } from '../../hosts/worker/worker.ts';
import { ifExists } from '../../runtime/base/errors.ts';
import { plural } from '../../runtime/base/strings.ts';
import { A3sError, Agent, type Config } from '../../runtime/index.ts';
import { resolveModel } from '../../runtime/providers/index.ts';
import { configPaths, discoveryFor, loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

interface WorkerFlags extends Flags {
  workspace: string[];
  concurrency: string;
}

export async function worker(flags: WorkerFlags, report: Report): Promise<void> {
  const { mode = 'auto', sandbox = 'on', model, effort, verifier } = flags;
  const concurrency = Number(flags.concurrency);
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 10_000)
    throw new A3sError('INVALID_ARGUMENT', '--concurrency must be a whole number from 1 to 10000.');
  const folders = flags.workspace.map(realFolder);
  const config = await loadConfig(flags, report);
  // Each job's config is found from its own workspace, where a relative name would mean another file.
  const { own, named } = configPaths(flags);
  const discovery = { ...discoveryFor(flags), file: named ? own : undefined };
  const allowance = { folders, discovery, mode, sandbox, model, effort, verifier };
  const log = (line: string) => report.progress(line);
  const { name, place, run, drain } = await createWorker({ config, allowance, concurrency, log });

  let isDraining = false;
  const stop = () => {
    if (isDraining) process.exit(130);
    isDraining = true;
    log('Taking no more jobs, and finishing those under way. Stop it again to hand them to other workers.');
    drain();
  };
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, stop);
  if (sandbox === 'off') report.warn('The sandbox is off: whoever can submit a job can run commands with your rights.');
  else {
    const { probeSandbox } = await import('../../runtime/sandbox/shell/probe.ts');
    const problem = await probeSandbox(config, process.cwd());
    if (problem) report.warn(`Jobs cannot run commands here. ${problem.explanation}`);
  }
  await warnOfModel(config, model, report);
  log(`Worker ${name} is ready for ${plural(concurrency, 'job')} at once, from ${place}, in ${folders.join(', ')}.`);
  await run();
  report.succeed({ worker: name }, '');
}

/** Only a warning, as a workspace's own config may bring a model. */
async function warnOfModel(config: Config, model: string | undefined, report: Report): Promise<void> {
  try {
    resolveModel(config, model ?? (await Agent.create(config)).defaultModel);
  } catch (error) {
    report.warn(`Jobs that need this worker's model will fail. ${A3sError.from(error).explanation}`);
  }
}

function realFolder(path: string): string {
  if (ifExists(() => statSync(path))?.isDirectory()) return realpathSync.native(path);
  throw new A3sError('INVALID_ARGUMENT', `--workspace: ${path} is not a folder.`);
}
