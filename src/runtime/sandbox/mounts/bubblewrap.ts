import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { contains, statOrNothing } from '../../base/fs/paths.ts';
import type { PlacedCache } from '../../permissions/boundary/cache-mounts.ts';
import { isReachable, mountAt } from '../../permissions/boundary/places.ts';
import { TMP, topInTmp } from '../../permissions/boundary/private-tmp.ts';
import { writeGitRules } from '../../permissions/secrets/git.ts';
import { maskedCopyPath } from '../../permissions/secrets/masked-copies.ts';
import { seedSource, workFolder } from './cache-layers.ts';
import type { MountPlan } from './mount-plan.ts';
import type { Mount } from './mounts.ts';
import { resolverArguments } from './resolver.ts';

export interface SandboxOptions {
  canWrite: boolean;
  network: boolean;
  /** Some host is allowed, or the user can be asked for one. */
  reachesHosts?: boolean;
  /** The session's own folder. It is hidden but for the two below. */
  session: string;
  temporary: string;
  /** This sandbox's pipes and sockets. */
  channels: string;
  /** Whether to mount caches as overlays, which takes bubblewrap 0.11 and Linux 5.11. */
  overlays?: boolean;
}

const PLACEHOLDER = '# This secret file is hidden by a3s. The read tool asks the user for it.\n';

/** Arguments that mount something at a path. */
interface Step {
  path: string;
  args: string[];
}

/** bubblewrap's arguments, up to the command. */
export function bubblewrapArguments(plan: MountPlan, options: SandboxOptions): string[] {
  const { root, mounts, pinned, readOnly, locked } = plan;
  const { session, temporary, channels, network, canWrite } = options;
  const placeholders = writePlaceholders(session);
  const masked = plan.maskedCopies.map(({ path }) => path);
  const bind = (how: string, path: string, source = path): Step => ({ path, args: [how, source, path] });
  const visible = (path: string) => bind('--ro-bind-try', path);
  const usable = (path: string) => bind(canWrite ? '--bind-try' : '--ro-bind-try', path);
  const lock = (path: string) =>
    bind('--ro-bind', path, statOrNothing(path)?.isDirectory() ? placeholders.lockedFolder : placeholders.lockedFile);
  const cover = (path: string): Step[] => {
    const stats = statOrNothing(path);
    if (!stats) return [];
    return [stats.isDirectory() ? { path, args: ['--tmpfs', path] } : bind('--ro-bind', path, placeholders.blank)];
  };
  const isHidden = (path: string) => mountAt(mounts, path)?.kind === 'hidden';
  const hasPrivateTmp = isHidden(TMP);
  const stepsFor = (mount: Mount, n: number): Step[] => {
    const { path } = mount;
    switch (mount.kind) {
      case 'hidden':
        if (path === TMP) return [bind('--bind', TMP, temporary)];
        return contains(root, path) && statOrNothing(path)?.isFile() ? [lock(path)] : cover(path);
      case 'read':
        return [visible(path)];
      case 'write':
        return [usable(path)];
      case 'symlink':
        return [{ path, args: ['--symlink', mount.target, path] }];
      case 'text':
        writeFileSync(join(channels, `settings-${n}`), mount.text);
        return [bind('--ro-bind', path, join(channels, `settings-${n}`))];
      case 'cache':
        return cacheSteps(mount, options);
    }
  };

  const resolver = network ? ifExists(() => realpathSync.native('/etc/resolv.conf')) : undefined;
  const needed = ['/run/current-system', process.execPath, resolver ?? []].flat().filter(isHidden);
  const steps = [
    ...mounts.flatMap(stepsFor),
    ...pinned.map(usable),
    ...readOnly.map(visible),
    ...needed.map(visible),
    ...(isHidden(session) ? [] : cover(session)),
    visible(channels),
  ];
  // What leads to the workspace is no part of the session's /tmp: a write beside the workspace must fail, not vanish.
  const waysIn = steps.flatMap(({ path }) => (hasPrivateTmp && contains(TMP, dirname(path)) ? topInTmp(path) : []));
  steps.unshift(...[...new Set(waysIn)].filter((way) => !steps.some(({ path }) => path === way)).flatMap(cover));
  steps.push({ path: '/dev', args: ['--dev', '/dev'] }, { path: '/proc', args: ['--proc', '/proc'] });
  // Later mounts shadow earlier ones.
  steps.sort((a, b) => a.path.length - b.path.length);
  const covers = [
    ...exposedSockets(mounts, session).flatMap(cover),
    ...masked.map((path) => bind('--ro-bind', path, maskedCopyPath(path, session))),
    ...writeGitRules(masked, channels)
      .filter(({ path }) => !isHidden(path))
      .map(({ path, source }) => bind('--ro-bind', path, source)),
    ...locked.map(lock),
  ];
  return [
    ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL', '--info-fd', '3'],
    network ? ['--share-net'] : [],
    ['--ro-bind', '/', '/'],
    [...steps, ...covers].flatMap(({ args }) => args),
    canWrite && !network ? resolverArguments(channels) : [],
    steps.flatMap(({ path, args }) => (args[0] === '--tmpfs' ? ['--remount-ro', path] : [])),
    ['--setenv', 'TMPDIR', '/tmp', '--chdir', root, '--'],
  ].flat();
}

/** Without an overlay the user's cache is mounted aside, and the workspace's is seeded from there. */
function cacheSteps(
  { path, own, users, seed, holdsPrograms }: PlacedCache,
  { session, overlays }: SandboxOptions,
): Step[] {
  mkdirSync(own, { recursive: true, mode: 0o700 });
  if (users && overlays) {
    // A mount empties its work folder, so no two share one.
    mkdirSync(workFolder(own, session), { recursive: true });
    const work = mkdtempSync(join(workFolder(own, session), 'w'));
    return [{ path, args: ['--overlay-src', users, '--overlay', own, work, path] }];
  }
  if (users && holdsPrograms) return [{ path, args: ['--ro-bind', users, path] }];
  const aside = users && seed ? [{ path: seedSource(own), args: ['--ro-bind', users, seedSource(own)] }] : [];
  return [{ path, args: ['--bind', own, path] }, ...aside];
}

function writePlaceholders(session: string): { blank: string; lockedFile: string; lockedFolder: string } {
  const blank = join(session, 'blank');
  const lockedFile = join(session, 'locked');
  const lockedFolder = join(session, 'locked.d');
  if (!existsSync(blank)) {
    writeFileSync(lockedFile, '', { mode: 0 });
    mkdirSync(lockedFolder, { mode: 0 });
    writeFileSync(blank, PLACEHOLDER);
  }
  return { blank, lockedFile, lockedFolder };
}

/** A read-only bind mount does not stop a connection to a socket, so each one that the host listens on is covered. */
export function exposedSockets(mounts: Mount[], session: string): string[] {
  const table = ifExists(() => readFileSync('/proc/net/unix', 'utf8')) ?? '';
  const named = new Set([...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path]) => path as string));
  return [...named]
    .flatMap((path) => (statOrNothing(path)?.isSocket() && ifExists(() => realpathSync.native(path))) || [])
    .filter((path) => mountAt(mounts, path)?.kind !== 'hidden' && !contains('/dev', path) && !contains(session, path))
    .filter(isReachable);
}
