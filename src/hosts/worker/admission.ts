import { realpathSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import { ifExists } from '../../runtime/base/errors.ts';
import { contains } from '../../runtime/base/fs/paths.ts';
import { LIMIT_KEYS } from '../../runtime/config/index.ts';
import {
  A3sError,
  type Config,
  type DiscoveryOptions,
  discoverConfig,
  type Effort,
  type Mode,
  type SessionOptions,
} from '../../runtime/index.ts';
import { cappedMode } from '../../runtime/protocol/index.ts';
import { deniesCommand, type JobOptions, pickShaping } from '../../runtime/sdk/fleet-worker.ts';

/** What the worker's operator allows. No job gets more. */
export interface Allowance {
  /** Real paths. */
  folders: string[];
  /** How each job's config is found, from its workspace. */
  discovery: Omit<DiscoveryOptions, 'cwd'>;
  /** The widest. */
  mode: Mode;
  sandbox: 'on' | 'off';
  model?: string;
  effort?: Effort;
  verifier?: boolean;
}

export interface Admitted {
  workspace: string;
  config: Config;
  options: SessionOptions;
}

const refusal = (message: string, suggestion: string) => new A3sError('FLEET_REFUSED', message, suggestion);

/** Turns a submitter's job options into a session's. Each is taken by name, and can only narrow what the worker allows. */
export async function admit(requested: JobOptions, allowance: Allowance): Promise<Admitted> {
  const workspace = workspaceWithin(requested.workspace, allowance.folders);
  const { mode, sandbox = allowance.sandbox } = requested;
  if (cappedMode(mode, allowance.mode) !== mode)
    throw refusal(`The worker does not allow ${mode} mode.`, `Pass --mode ${allowance.mode}, or widen the worker's.`);
  if (sandbox !== 'on' && allowance.sandbox !== 'off')
    throw refusal('The worker keeps its sandbox on.', 'Only `a3s worker --sandbox off` runs commands without one.');

  const config = await discoverConfig({ ...allowance.discovery, cwd: workspace });
  const { permissions } = config.settings;
  for (const check of requested.verify ?? [])
    if (await deniesCommand(config, check))
      throw refusal(`The worker's deny rules cover the check ${check}.`, 'Verify with another command.');
  const ask = [...(permissions?.ask ?? []), ...requested.ask];
  const { model: defaultModel = config.settings.defaultModel, effort = config.settings.effort } = allowance;
  return {
    workspace,
    config: { ...config, settings: { ...config.settings, defaultModel, effort, permissions: { ...permissions, ask } } },
    options: {
      ...pickShaping(requested.shaping),
      ...limitsWithin(requested, config),
      // What a job starts stays in this process, or busy workers could wait for each other for ever.
      fleet: false,
      confined: sandbox === 'on',
      sandbox,
      mode,
      model: requested.model,
      effort: requested.effort,
      offline: requested.offline,
      deny: requested.deny,
      confirmationPolicy: { enabled: requested.isAttended, questions: requested.answersQuestions },
      verify: requested.verify,
      verifierEnabled: requested.verifierEnabled || allowance.verifier || undefined,
    },
  };
}

function workspaceWithin(wanted: string, folders: string[]): string {
  const path = isAbsolute(wanted) ? ifExists(() => realpathSync.native(wanted)) : undefined;
  // As a workspace, a hidden folder such as .git/hooks or .ssh would lose its protection.
  const isOpenIn = (folder: string, real: string) =>
    contains(folder, real) &&
    !relative(folder, real)
      .split(sep)
      .some((name) => name.startsWith('.'));
  if (path && folders.some((folder) => isOpenIn(folder, path))) return path;
  throw refusal(
    `${wanted} is not a folder that the worker serves. It serves ${folders.join(', ')}, without hidden folders.`,
    'Give the worker that folder with --workspace, or name one of its own in fleet.workspace.',
  );
}

function limitsWithin({ limits }: JobOptions, { settings }: Config): JobOptions['limits'] {
  return Object.fromEntries(
    LIMIT_KEYS.flatMap((key) => {
      const wanted = limits[key];
      return wanted === undefined ? [] : [[key, Math.min(wanted, settings[key] ?? wanted)]];
    }),
  );
}
