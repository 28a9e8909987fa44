import { realpathSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { readSmallFile } from '../../base/fs/files.ts';

/** The gateway answers here. */
export const RESOLV_CONF = 'nameserver 127.0.0.1\n';

/**
 * bubblewrap's arguments that send every lookup to the gateway. It waits for `RESOLV_CONF` on descriptor 4, which gives
 * a3s time to open its namespaces. A system without that file asks 127.0.0.1 anyway.
 */
export function resolverArguments(folder: string): string[] {
  const real = (path: string) => ifExists(() => realpathSync.native(path));
  const [resolver = '/dev/resolv.conf', hosts] = [real('/etc/resolv.conf'), real('/etc/hosts')];
  const mounts = ['--ro-bind-data', '4', resolver];
  if (!hosts) return mounts;
  // Other addresses have no route from inside, so their names must be looked up too.
  const local = readSmallFile(hosts)?.match(/^[ \t]*(127\.0\.0\.1|::1)\s.*$/gm) ?? [];
  writeFileSync(join(folder, 'hosts'), [...local, `127.0.0.1 localhost ${hostname()}`, ''].join('\n'));
  return [...mounts, '--ro-bind', join(folder, 'hosts'), hosts];
}
