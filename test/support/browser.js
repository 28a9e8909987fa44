import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './scratch.js';

/** A script that starts Chromium so that it can reach only loopback. Rules that a3s gives come later, and win. */
export const confinedScript = (chromium) =>
  `#!/bin/sh\nexec '${chromium}' '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*' "$@"\n`;

/** The environment for a confined Chromium, and a way to find the processes that have its profile. */
export function testBrowser(chromium) {
  const folder = scratchFolder('a3s-b-');
  writeFileSync(join(folder, 'chromium'), confinedScript(chromium), { mode: 0o755 });
  const read = (pid, name) => {
    try {
      return readFileSync(`/proc/${pid}/${name}`, 'utf8');
    } catch {
      return '';
    }
  };
  const processes = () =>
    readdirSync('/proc')
      .filter((pid) => /^\d+$/.test(pid) && read(pid, 'cmdline').includes(`${folder}/a3s-browser-`))
      .map((pid) => ({
        pid: Number(pid),
        parent: Number(/PPid:\s+(\d+)/.exec(read(pid, 'status'))?.[1]),
        isMain: /--remote-debugging-pipe/.test(read(pid, 'cmdline')) && !/--type=/.test(read(pid, 'cmdline')),
        isRenderer: /--type=renderer/.test(read(pid, 'cmdline')),
      }));
  const profiles = () => readdirSync(folder).filter((name) => name.startsWith('a3s-browser-'));
  return { env: { A3S_BROWSER_EXECUTABLE: join(folder, 'chromium'), TMPDIR: folder }, processes, profiles };
}
