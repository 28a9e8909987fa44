import { readSmallFile } from '../../base/fs/files.ts';
import { ancestors, contains, realLocation } from '../../base/fs/paths.ts';
import type { SandboxOptions } from './bubblewrap.ts';
import type { MountPlan } from './mount-plan.ts';
import type { Mount } from './mounts.ts';

/** The same mount plan for macOS's `sandbox-exec`. It has never been run on macOS. */

const ESSENTIALS = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read*)
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))`;

/** bash 3.2 keeps a here-document in the system's temporary folder, whatever TMPDIR says. */
const HERE_DOCUMENTS = '(allow file-write* (regex #"^/private/(var/)?tmp/sh-thd[-.][^/]*$"))';

const LOOPBACK = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

const WHOLE_NETWORK = `(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.trustd.agent"))`;

/** Later rules beat earlier ones. Paths go in as parameters, so that none can be read as part of the profile. */
export function seatbeltArguments(plan: MountPlan, options: SandboxOptions): string[] {
  const { mounts, pinned, readOnly, maskedCopies, locked } = plan;
  // Seatbelt cannot put one file in the place of another.
  const blanked = maskedCopies.map(({ path }) => path);
  const parameters: string[] = [];
  const rule = (head: string, filter: 'subpath' | 'literal', paths: string[]) => {
    const filters = paths.map((path) => `(${filter} (param "P${parameters.push(path) - 1}"))`);
    return filters.length > 0 ? [`(${head} ${filters.join(' ')})`] : [];
  };
  const rulesFor = (mount: Mount): string[] => {
    const on = (head: string, path = mount.path) => rule(head, 'subpath', [path]);
    switch (mount.kind) {
      case 'hidden':
        return on('deny file-read-data file-write*');
      case 'read':
        return on('allow file-read-data');
      case 'write':
        return on(options.canWrite ? 'allow file-read-data file-write*' : 'allow file-read-data');
      case 'cache':
        return [
          ...on('allow file-read-data file-write*', mount.own),
          ...(mount.users ? on('allow file-read-data', mount.users) : []),
        ];
      case 'text':
        // Nothing can be mounted over a file here, so one that holds a credential stays hidden.
        return readSmallFile(mount.path) === mount.text ? on('allow file-read-data', realLocation(mount.path)) : [];
      case 'symlink':
        return [];
    }
  };
  const hiddenFolders = mounts.flatMap(({ kind, path }) => (kind === 'hidden' ? path : []));
  // `getcwd` lists each folder on the way to the workspace.
  const waysIn = ancestors(plan.root).filter((path) => hiddenFolders.some((folder) => contains(folder, path)));
  const profile = [
    ESSENTIALS,
    HERE_DOCUMENTS,
    options.network ? WHOLE_NETWORK : LOOPBACK,
    mounts.flatMap(rulesFor),
    rule('allow file-read-data', 'literal', [...waysIn, process.execPath]),
    rule('deny file-write-unlink', 'literal', pinned),
    rule('deny file-write*', 'subpath', readOnly),
    rule('deny file-read-data file-write*', 'subpath', [...blanked, ...locked, options.session]),
    rule('allow file-read-data', 'subpath', [options.channels, options.temporary]),
    rule('allow file-write-data', 'subpath', [options.channels]),
    rule('allow file-write*', 'subpath', [options.temporary]),
  ].flat();
  return [
    '-p',
    profile.join('\n'),
    ...parameters.map((path, n) => `-DP${n}=${path}`),
    '--',
    '/usr/bin/env',
    `TMPDIR=${options.temporary}`,
  ];
}
