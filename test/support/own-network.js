import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { describeWith } from './programs.js';
import { ROOT, scratchFolder } from './world.js';

/** Both are on the namespace's own loopback, so nothing that is sent to them leaves it. */
export const PUBLIC = '93.184.215.14';
export const PRIVATE = '10.1.2.3';

const HOSTS = `127.0.0.1 localhost loopback.example.com
${PUBLIC} example.com api.example.com db.example.com registry.npmjs.org pypi.org files.pythonhosted.org
${PRIVATE} registry.corp.example
`;

/** A suite that needs named hosts. Its file is run again in a network namespace that has those, and no way out. */
export function describeInOwnNetwork(fileUrl, title, body) {
  if (process.env.A3S_TEST_OWN_NETWORK) return describe(`in its own network, ${title}`, body);
  describeWith(['bubblewrap', 'iproute2'], title, () =>
    test('passes in a network of its own', { timeout: 300_000 }, () => {
      const hosts = join(scratchFolder(), 'hosts');
      writeFileSync(hosts, HOSTS);
      const setUp = [
        'ip link set lo up',
        ...[PUBLIC, PRIVATE].map((address) => `ip address add ${address} dev lo`),
        `mount --bind ${hosts} /etc/hosts`,
      ];
      const vitest = [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', fileURLToPath(fileUrl)];
      const script = `(PATH=$PATH:/usr/sbin:/sbin; ${setUp.join(' && ')}) && exec "$@"`;
      const { status, stdout, stderr } = spawnSync(
        'unshare',
        ['-rnm', 'sh', '-c', script, 'sh', process.execPath, ...vitest, '-t', 'in its own network'],
        { cwd: ROOT, env: { ...process.env, A3S_TEST_OWN_NETWORK: '1' }, encoding: 'utf8' },
      );
      expect(status, stdout + stderr).toBe(0);
      expect(stdout).toMatch(/Tests.*\d+ passed/);
    }),
  );
}
