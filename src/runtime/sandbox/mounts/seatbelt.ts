import { dirname } from 'node:path';
import { digestOf } from '../../base/fs/bytes.ts';
import { readSmallFile } from '../../base/fs/files.ts';
import { ancestors, contains, realLocation } from '../../base/fs/paths.ts';
import { hidesAnything, maskedCopyPath } from '../../permissions/secrets/masked-copies.ts';
import type { SandboxOptions } from './bubblewrap.ts';
import type { MountPlan } from './mount-plan.ts';
import type { Mount } from './mounts.ts';

/** The same mount plan for macOS's `sandbox-exec`. It has never been run on macOS. */

const services = (...names: string[]): string =>
  `(allow mach-lookup ${names.map((name) => `(global-name "com.apple.${name}")`).join(' ')})`;

/** kern.procargs holds other processes' variables. The two fcntl commands change a file that is open only for reading. */
const ESSENTIALS = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny system-fcntl (fcntl-command 80 110))
(allow signal process-info* (target same-sandbox))
(allow system-socket (socket-domain AF_UNIX))
${services('system.opendirectoryd.libinfo', 'system.opendirectoryd.membership', 'bsd.dirhelper', 'FSEvents')}
${services('system.logger', 'logd', 'system.notification_center', 'SystemConfiguration.configd')}
(allow file-read*)
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))`;

/** Java reads the CPU's type by a write. Chromium asks about power as it starts. */
const RUNTIMES = `(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
${services('PowerManagement.control')}`;

/** Only a terminal that was made in the sandbox has the extension, so the user's own cannot be opened. */
const TERMINALS = `(allow pseudo-tty)
(allow file-write* file-ioctl (literal "/dev/ptmx") (literal "/dev/tty"))
(deny file-read-data (regex #"^/dev/ttys[0-9]+"))
(allow file-read-data file-write* (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+"))`;

/** bash 3.2 may keep a here-document in the system's temporary folder, and first asks whether the folder is writable. */
const HERE_DOCUMENTS = `(allow file-write-data (literal "/private/var/tmp"))
(allow file-write* (regex #"^/private/(var/)?tmp/sh-thd[-.][^/]*$"))`;

/** `localhost` does not match ::ffff:127.0.0.1, to which Java binds. */
const LOOPBACK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))`;

const WHOLE_NETWORK = `(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
${services('SystemConfiguration.DNSConfiguration', 'networkd')}`;

/** Go, pip and Cargo have the system check certificates. It fetches the addresses in them, so it is kept from an offline sandbox. */
const CERTIFICATES = services('trustd.agent', 'ocspd', 'SecurityServer');

/** Commands can write here, but the sockets are the host's: ssh-agent's, tmux's, a database's. */
const SHARED_TMP = '/private/tmp';

const sockets = (action: 'allow' | 'deny', filter: string): string[] => [
  `(${action} network-bind network-inbound (local unix-socket ${filter}))`,
  `(${action} network-outbound (remote unix-socket ${filter}))`,
];

/**
 * mktemp, xcrun, clang and Java ignore TMPDIR, and ask the system for the user's temporary and cache folders. Those hold
 * other programs' files, so DIRHELPER_USER_DIR_SUFFIX has the system answer with a subfolder of each.
 */
function userFolders(suffix: string): string[] {
  const pattern = `#"^/private/var/folders/[^/]+/[^/]+/[TC0]/${suffix}(/|$)"`;
  return [`(allow file-write* (regex ${pattern}))`, ...sockets('allow', `(path-regex ${pattern})`)];
}

/** Later rules beat earlier ones. Paths go in as parameters, so that none can be read as part of the profile. */
export function seatbeltArguments(plan: MountPlan, options: SandboxOptions): string[] {
  const { root, home, mounts, writable, pinned, readOnly, maskedCopies, unversioned, locked } = plan;
  const { session, temporary, channels, canWrite } = options;
  // Seatbelt cannot put one file in the place of another.
  const masked = maskedCopies.filter(hidesAnything).map(({ path }) => path);
  const unwritable = [...readOnly, ...maskedCopies.map(({ path }) => path)];
  const parameters: string[] = [];
  const filterOn = (filter: 'subpath' | 'literal', path: string) =>
    `(${filter} (param "P${parameters.push(path) - 1}"))`;
  const rule = (head: string, filter: 'subpath' | 'literal', paths: string[]) => {
    const filters = paths.map((path) => filterOn(filter, path));
    return filters.length > 0 ? [`(${head} ${filters.join(' ')})`] : [];
  };
  const rulesFor = (mount: Mount): string[] => {
    const on = (head: string, path = mount.path) => rule(head, 'subpath', [path]);
    switch (mount.kind) {
      case 'hidden':
        return [...on('deny file-read-data file-write*'), ...sockets('deny', filterOn('subpath', mount.path))];
      case 'read':
        return on('allow file-read-data');
      case 'write':
        if (!canWrite) return on('allow file-read-data');
        return [
          ...on('allow file-read-data file-write*'),
          ...(contains(mount.path, SHARED_TMP) || contains(mount.path, home)
            ? []
            : sockets('allow', filterOn('subpath', mount.path))),
        ];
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
  const waysIn = ancestors(root).filter((path) => hiddenFolders.some((folder) => contains(folder, path)));
  // A rule names a path, so a guarded file would leave it behind if its folder were renamed.
  const holders = [
    ...new Set([...hiddenFolders, ...unwritable, ...locked].flatMap((path) => ancestors(dirname(path)))),
  ].filter((path) => writable.some((folder) => contains(folder, path)));
  const suffix = `a3s-${digestOf(root).slice(0, 12)}`;
  const profile = [
    ESSENTIALS,
    RUNTIMES,
    TERMINALS,
    HERE_DOCUMENTS,
    options.network ? WHOLE_NETWORK : LOOPBACK,
    options.network || options.reachesHosts ? CERTIFICATES : [],
    userFolders(suffix),
    mounts.flatMap(rulesFor),
    rule('allow file-read-data', 'literal', [...waysIn, process.execPath]),
    rule('deny file-write-unlink', 'literal', [...pinned, ...holders]),
    rule('deny file-write*', 'subpath', unwritable),
    rule('deny file-read-data file-write*', 'subpath', [...masked, ...locked, session]),
    // Loaders of .env skip a missing file, and crash on one that is refused. Git would take a tracked one for deleted.
    rule(
      'deny file-read-data file-read-metadata file-test-existence (with errno ENOENT)',
      'literal',
      masked.filter((path) => unversioned.includes(path)),
    ),
    rule('allow file-read-data', 'subpath', [
      channels,
      temporary,
      ...masked.map((path) => maskedCopyPath(path, session)),
    ]),
    rule('allow file-write-data', 'subpath', [channels]),
    rule('allow file-write*', 'subpath', [temporary]),
    sockets('allow', filterOn('subpath', temporary)),
  ].flat();
  return [
    '-p',
    profile.join('\n'),
    ...parameters.map((path, n) => `-DP${n}=${path}`),
    '--',
    '/usr/bin/env',
    `TMPDIR=${temporary}`,
    // Where zsh keeps a here-document.
    `TMPPREFIX=${temporary}/zsh`,
    `DIRHELPER_USER_DIR_SUFFIX=${suffix}`,
  ];
}
