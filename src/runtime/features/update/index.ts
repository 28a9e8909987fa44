// The one updater, behind `a3s update`, `/update` and the last step of both installers.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../../../package.json' with { type: 'json' };
import { A3sError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { unpack } from '../../base/install/archive.ts';
import { Channel, isNewer, pinnedVersion } from './channel.ts';
import { launchOf } from './command.ts';
import { explain, UNCHANGED, updateError } from './errors.ts';
import { detectInstallMethod, type InstallMethod, installDirOf, ownFolder } from './installation.ts';
import { readReceipt, Versions } from './versions.ts';

export interface UpdateRequest {
  /** Only say what would be installed. */
  check?: boolean;
  rollback?: boolean;
  /** By default `A3S_VERSION`, or else the latest. */
  version?: string;
  env: Environment;
  offline: boolean;
  signal: AbortSignal;
  progress(text: string): void;
}

export interface UpdateResult {
  status: 'updated' | 'rolled-back' | 'available' | 'current' | 'external';
  /** Who installed this a3s. */
  installation: 'release' | InstallMethod['kind'];
  /** The version that the command started before. */
  from: string;
  /** The version that it starts now, or with `available` would start. */
  to: string;
  message: string;
  /** What starts the current version, if that is not the one that is running. */
  restart?: [program: string, ...args: string[]];
}

type Outcome = Pick<UpdateResult, 'status' | 'from' | 'to' | 'message'>;

export async function update(request: UpdateRequest): Promise<UpdateResult> {
  const { check, rollback, version, signal } = request;
  if (rollback && (check || version))
    throw new A3sError('INVALID_ARGUMENT', '--rollback takes neither a version nor --check.');
  const own = ownFolder();
  const installDir = installDirOf(own);
  if (!installDir) {
    const { kind, advice } = detectInstallMethod(own);
    return { status: 'external', installation: kind, from: manifest.version, to: manifest.version, message: advice };
  }
  const versions = new Versions(installDir);
  try {
    const job = () => (rollback ? goBack(versions) : goForward(versions, request));
    const outcome = await (check ? job() : versions.changing(job));
    const folder = versions.current?.folder ?? own;
    return { ...outcome, installation: 'release', restart: folder === own ? undefined : launchOf(folder) };
  } catch (error) {
    throw signal.aborted ? new A3sError('CANCELLED', 'The update was stopped.', UNCHANGED) : explain(error, installDir);
  }
}

/** Makes the running a3s the current one. An installer has just unpacked it among the versions. */
export async function activateSelf(address: string): Promise<void> {
  const folder = ownFolder();
  const installDir = installDirOf(folder);
  if (!installDir)
    throw new A3sError('INVALID_ARGUMENT', 'This is a step of install.sh and install.ps1.', 'Run one of them.');
  const versions = new Versions(installDir);
  await versions.changing(() => versions.activate({ folder, version: manifest.version, address }));
}

async function goForward(versions: Versions, request: UpdateRequest): Promise<Outcome> {
  const { env, signal, progress } = request;
  const installed = versions.current ?? readReceipt(ownFolder());
  const from = installed?.version ?? manifest.version;
  const pinned = pinnedVersion(request.version || env.A3S_VERSION);
  const address = env.A3S_RELEASE_URL?.trim() || installed?.address;
  if (!address)
    throw updateError(
      'address_invalid',
      'a3s does not know where its releases are.',
      'Set A3S_RELEASE_URL to the folder that holds them.',
    );
  const channel = new Channel(address, env, signal);
  if (request.offline && !channel.isLocal)
    throw updateError('offline', 'Nothing is downloaded offline.', 'Leave out --offline and A3S_OFFLINE.');

  const to = pinned ?? (await channel.latest());
  if (pinned ? to === from : !isNewer(to, from))
    return {
      status: 'current',
      from,
      to: from,
      message: `a3s ${from} is ${pinned ? 'installed already' : 'up to date'}.`,
    };
  const archive = await channel.archive(to);
  if (request.check) return { status: 'available', from, to, message: `a3s ${to} is available. You have ${from}.` };

  await versions.add({ version: to, address }, async (folder) => {
    const file = join(folder, '.download');
    await channel.save(archive, file, progress);
    progress(`Unpacking a3s ${to}`);
    await unpack(file, folder, { within: archive.folder, strip: 1, keep: (path) => path !== '.download', signal });
    rmSync(file);
    signal.throwIfAborted();
    progress(`Checking that a3s ${to} runs`);
  });
  return { status: 'updated', from, to, message: `Updated a3s from ${from} to ${to}.` };
}

async function goBack(versions: Versions): Promise<Outcome> {
  const { current, previous } = versions;
  if (!current || !previous)
    throw updateError('no_previous', 'No earlier version is kept here.', 'Install one by its number: a3s update 1.2.3');
  await versions.activate(previous);
  const from = current.version;
  const to = previous.version;
  return { status: 'rolled-back', from, to, message: `Rolled a3s back from ${from} to ${to}.` };
}
