import { createServer } from 'node:https';
import { delimiter, dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { bash, certify, chat, serve } from '../support/network.js';
import { describeInOwnNetwork, PUBLIC } from '../support/own-network.js';
import { describeWith } from '../support/programs.js';
import { PASSWORD, startStoreServer } from '../support/store-servers.js';
import { runCalls } from '../support/world.js';

const withFolderOf = (program) => ({ PATH: dirname(program) + delimiter + process.env.PATH });

for (const [name, backend, variable, query] of [
  ['postgresql', 'postgres', 'DATABASE_URL', 'psql "$DATABASE_URL" -Atc "select 6 * 7"'],
  [
    'redis-server',
    'redis',
    'REDIS_URL',
    `redis-cli --no-auth-warning -u "\${REDIS_URL/:\\/\\/:/://default:}" eval 'return 6 * 7' 0`,
  ],
])
  describeWith(name, `${name} on the user's localhost`, (program) => {
    test('is asked for once, by the name in .env, and then reached with its real password', async () => {
      const server = await startStoreServer(backend);
      onTestFinished(server.close);
      const files = { '.env': `${variable}=${server.url}\n`, 'query.sh': `. ./.env\n${query}\n` };
      const options = { files, env: withFolderOf(program) };
      const calls = [bash('bash query.sh'), bash('bash query.sh')];
      const { world, results, questions } = await chat(calls, () => 'always', options);
      expect([results, questions.length]).toEqual([['42', '42'], 1]);
      expect(JSON.stringify([world.events, results])).not.toContain(PASSWORD);

      const unasked = await runCalls([calls[0]], options);
      const flags = `--allow-host localhost:${new URL(server.url).port} --allow 'secrets(.env:${variable})'`;
      expect(unasked.results[0]).toContain(flags);
    });
  });

describeInOwnNetwork(import.meta.url, 'Node', () => {
  for (const version of ['node20', 'node24'])
    describeWith(version, version, (node) => {
      test('reaches an allowed host with fetch and https.get', async () => {
        const script = `fetch('https://example.com').then((r) => console.log(process.version, r.status));
          https.get('https://example.com', (r) => console.log(process.version, r.resume().statusCode))`;
        const { results } = await runCalls([bash(`NODE_EXTRA_CA_CERTS=cert node -e "${script}"`)], {
          env: withFolderOf(node),
          config: 'sandbox { allow_hosts = ["example.com"] }',
          prepare: (world) =>
            serve(
              createServer(certify(world), (_, response) => response.end()),
              443,
              PUBLIC,
            ),
        });
        expect(results[0]).toMatch(new RegExp(`^(v${version.slice(4)}\\S+ 200\n?){2}$`));
      });
    });
});
