import { readFileSync, realpathSync } from 'node:fs';
import { ifExists } from '../../runtime/base/errors.ts';
import { displayPath } from '../../runtime/base/fs/paths.ts';
import { locateHome } from '../../runtime/base/home.ts';
import { auditLoop, initLoop, Loop, runLoopOnce } from '../../runtime/features/goals/index.ts';
import { Agent } from '../../runtime/index.ts';
import { loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { WorkspaceSessions } from '../sessions.ts';
import { Watcher } from '../watcher.ts';

const NOT_READY = 4;

const root = (): string => realpathSync.native(process.cwd());
const open = async (name = ''): Promise<Loop> => Loop.open(root(), locateHome(process.env), name);

export async function init(_: Flags, report: Report, given?: string, pattern?: string): Promise<void> {
  const { name, folder, settings } = await initLoop(root(), locateHome(process.env), given, pattern);
  const text = `Created ${displayPath(root(), folder.path)} (${settings.pattern}). Run it with \`a3s code loop run ${name}\`.`;
  report.succeed({ name, path: folder.path, pattern: settings.pattern }, text);
}

export async function list(_: Flags, report: Report): Promise<void> {
  const loops = await Loop.list(root(), locateHome(process.env));
  const rows = loops.map(({ name, status }) => `${name}  ${status}`);
  report.succeed({ loops }, rows.join('\n') || 'There is no loop here. Create one with `a3s code loop init`.');
}

export async function logs(_: Flags, report: Report, name?: string): Promise<void> {
  const path = (await open(name)).folder.locate('RUN_LOG.md');
  const text = ifExists(() => readFileSync(path, 'utf8')) ?? '';
  report.succeed({ path, text }, text || 'It has not run yet.');
}

export async function audit(flags: Flags, report: Report, name?: string): Promise<void> {
  const { text, ...data } = auditLoop(await open(name), root(), await loadConfig(flags, report));
  report.succeed(data, text);
  if (!data.isReady) process.exitCode = NOT_READY;
}

export async function trust(_: Flags, report: Report, name?: string): Promise<void> {
  const loop = await open(name);
  loop.trust();
  const rows = loop.wishes.map(([what, value]) => `${what}: ${value.trim()}`);
  report.succeed({ name, trusted: Object.fromEntries(loop.wishes) }, [`Trusted ${name}.`, ...rows].join('\n'));
}

export async function run(flags: Flags, report: Report, name?: string): Promise<void> {
  const loop = await open(name);
  if (loop.settings.os_runtime || loop.settings.connectors.length > 0)
    report.warn('os_runtime and connectors have no effect: the loop runs on this machine.');
  const agent = await Agent.create(await loadConfig(flags, report));
  const sessions = new WorkspaceSessions(agent, flags, {
    confirmationPolicy: { enabled: true, questions: false },
    fleet: false,
  });
  let watcher: Watcher | undefined;
  try {
    const { session: owner, warnings } = await sessions.start();
    for (const warning of warnings) report.warn(warning);
    const { model, effort } = owner.settings;
    // Unlike the session that does the work, this one is not saved.
    const runner = agent.session(root(), { model, mode: 'auto', fleet: false });
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => runner.cancel());
    let shown = '';
    const { error, ...data } = await runLoopOnce(runner, loop, {
      mode: flags.mode ?? 'auto',
      trust: flags.trust,
      open(options) {
        const { session } = sessions.create({ model, effort, ...options });
        watcher = new Watcher(session, report, flags);
        return session;
      },
      onProgress({ iteration, maxIterations, state }) {
        const line = `Iteration ${iteration} of ${maxIterations}: ${state}`;
        if (line !== shown && state !== 'ready') report.progress(line);
        shown = line;
      },
    });
    report.details = data;
    if (data.worktree) report.progress(data.worktree);
    report.progress(`Report: ${data.report}`);
    if (error) throw watcher?.stoppedFor ?? error;
    report.succeed(data, data.text);
  } finally {
    await agent.close();
  }
}
