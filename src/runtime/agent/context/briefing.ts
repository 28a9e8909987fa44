import { dirname, join } from 'node:path';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { swallow } from '../../base/logger.ts';
import type { Effort } from '../../protocol/effort.ts';
import type { Mode } from '../../protocol/modes.ts';
import { factsOf } from '../../providers/models/facts.ts';
import { describeView } from '../../sandbox/describe.ts';
import { sandboxProgram } from '../../sandbox/program.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import type { InstructionFile } from '../../workspace/workspace.ts';
import type { InstructionScope, LoopHook } from '../extension.ts';
import { isPinned } from '../log/history.ts';
import { headOf } from '../output/truncate.ts';
import { toolsFor } from '../pipeline/toolbox.ts';
import type { RunContext } from '../state.ts';
import { foldersDown, instructionsIn, readInstructions } from './instructions.ts';

/** Tells the model where it is and under what rules. News is appended, so the cached prompt only grows. */

const MODE_NOTES: Record<Mode, string> = {
  default: 'Mode: default. The user is asked about changes, commands and hosts as you go, so just make the calls.',
  plan: 'Mode: plan. You can only read. Investigate, then propose a plan; change nothing.',
  accept: 'Mode: accept. Work without asking. The user is asked about other hosts and folders as you go.',
  auto: 'Mode: auto. Work without asking. Calls that would leave the workspace or the sandbox are refused.',
};

const MAX_NAMED_HOSTS = 20;

const THOROUGH = 'Effort: high. Investigate thoroughly, weigh alternatives and check edge cases.';
const USUAL = 'Effort: normal.';
const EFFORT_NOTES: Record<Effort, string> = {
  low: 'Effort: low. Take the direct route and keep exploration short.',
  medium: USUAL,
  high: USUAL,
  xhigh: THOROUGH,
  max: THOROUGH,
  ultracode: `${THOROUGH} For any task of several steps, keep a plan with update_plan. Delegate by yourself: give independent parts to subagents with parallel_task, keep to one writer for each file, and have the verification agent check the result. For repeated fan-out, write a flow.`,
};

/** What goes before a prompt. Nothing is repeated unless it has changed. */
async function briefModel(context: RunContext): Promise<void> {
  const { state, client } = context;
  const { workspace } = context.toolContext;
  const { log, config, mode, effort } = state;
  if (!log.history.topic('workspace')?.includes(JSON.stringify(workspace.address))) {
    const described = workspace.overview(log.env.now());
    // What the request needs is loaded while git runs.
    const warming = client
      .warmUp()
      .then(() => toolsFor(context))
      .catch(swallow('warm up the model client'));
    await log.announce('workspace', (await Promise.all([described, warming]))[0]);
  }

  // The user's own files may import from anywhere; a repository's only from itself.
  const personal = [join(config.home.a3s, 'AGENTS.md')];
  const files = await readInstructions(personal, { ...scopeOf(context), allows: () => true });
  files.push(...(await workspace.instructions((folder) => readFolder(context, folder))));
  await announceInstructions(context, files);

  if (!workspace.unsupported.shell) await log.announce('sandbox', sandboxNote(context));
  await log.announce('mode', MODE_NOTES[mode]);
  // A model that takes no effort setting is told in words.
  const note = factsOf(client.model).reasoning && effort !== 'ultracode' ? USUAL : EFFORT_NOTES[effort];
  if (note !== (log.history.topic('effort') ?? USUAL)) await log.announce('effort', note);
}

function sandboxNote({ state: { sandboxOff, config }, toolContext: { boundary, network } }: RunContext): string {
  if (sandboxOff) return "The sandbox is off: commands have the network and all of the user's files.";
  if (!sandboxProgram(config.env, boundary.writable))
    return 'There is no sandbox here, so a command runs only if the user approves it.';
  const hosts = network.allowedHosts().slice(0, MAX_NAMED_HOSTS).join(', ');
  const closed = hosts ? `Allowed hosts: ${hosts}.` : 'No host is allowed yet.';
  return `Sandbox: ${describeView(boundary)} ${config.settings.sandbox?.network ? 'The network is open.' : closed}`;
}

export function briefing(context: RunContext): LoopHook {
  const { state, log, hooks } = context;
  const visited = new Set([state.root]);
  let told = state.mode;
  return {
    async beforePrompt() {
      for (const hook of hooks) await hook.beforeBriefing?.();
      const known = log.history.messages.length;
      await briefModel(context);
      const news = log.history.messages.slice(known).filter(isPinned);
      for (const hook of hooks) await hook.afterBriefing?.(news.map(({ topic }) => topic));
    },
    async beforeRequest() {
      if (told === state.mode) return;
      told = state.mode;
      await log.announce('mode', MODE_NOTES[told]);
    },
    /** A subfolder's instructions arrive when a file in it is first read or changed. */
    async afterRound(_, results) {
      const paths = results.flatMap(({ details }) => Object.keys(details?.seen ?? {}));
      if (paths.length === 0) return;
      const files: InstructionFile[] = [];
      for (const folder of paths.flatMap((path) => foldersDown(state.root, dirname(path)))) {
        if (visited.has(folder)) continue;
        visited.add(folder);
        files.push(...(await readFolder(context, folder)));
      }
      await announceInstructions(context, files, paths);
    },
  };
}

const readFolder = (context: RunContext, folder: string): Promise<InstructionFile[]> =>
  instructionsIn(folder, scopeOf(context), context.state.config.settings.projectDocFallbackFilenames);

function scopeOf({ state: { root, emit, config }, toolContext }: RunContext): InstructionScope {
  const project = gitRoot(root) ?? root;
  return {
    home: config.home,
    allows: (path) => contains(project, path) && !toolContext.files.withholds(path),
    onSkipped: (path, why) =>
      emit('notice', { level: 'warning', message: `${displayPath(root, path)} was not loaded: ${why}.` }),
  };
}

async function announceInstructions(context: RunContext, found: InstructionFile[], touched?: string[]): Promise<void> {
  const { state, limits, hooks } = context;
  let files = found;
  for (const hook of hooks) if (hook.instructions) files = await hook.instructions(files, scopeOf(context), touched);
  // The nearest files are the most specific, so they have first claim on the budget.
  let bytesLeft = limits.projectDocMaxBytes;
  const fitted = files.toReversed().map(({ path, text }) => {
    const kept = headOf(text, bytesLeft);
    bytesLeft -= Buffer.byteLength(kept);
    return { path, kept, isCut: kept.length < text.length };
  });
  for (const { path, kept, isCut } of fitted.toReversed()) {
    const name = displayPath(state.root, path);
    const topic = `instructions:${name}`;
    if (isCut && !state.log.history.topic(topic)) {
      state.emit('notice', {
        level: 'warning',
        message: `${name} was cut to fit project_doc_max_bytes (${limits.projectDocMaxBytes}).`,
      });
    }
    const body = isCut ? `${kept}\n[Cut short; read the file for the rest.]` : kept;
    await state.log.announce(topic, `<instructions file=${JSON.stringify(name)}>\n${body}\n</instructions>`);
  }
}
