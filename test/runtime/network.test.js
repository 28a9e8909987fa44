import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { endpointOfUrl, findRestriction, formatEndpoint, matchesHost } from '../../src/runtime/base/net/hosts.ts';
import { dial } from '../../src/runtime/sandbox/network/dial.ts';
import { parseQuery } from '../../src/runtime/sandbox/network/dns.ts';
import { isOffline } from '../../src/runtime/sandbox/network/offline.ts';
import { registriesOf } from '../../src/runtime/sandbox/network/registries.ts';
import { servicesFor } from '../../src/runtime/sandbox/network/services.ts';
import { listen } from '../support/listen.js';
import { bash, chat, greeter, tcp } from '../support/network.js';
import { describeWith, freePort } from '../support/programs.js';
import { createWorld, runCalls } from '../support/world.js';

describeWith('bubblewrap', 'the network of the sandbox', () => {
  test('exec waits for it to start, however long the model takes', async () => {
    const script = [() => sleep(50, { calls: [bash('node -p 6*7')] }), 'Finished.'];
    const world = await createWorld({ script, config: 'sandbox { allow_hosts = ["registry.test"] }' });
    const { code, stdout } = await world.exec('--mode', 'auto', 'go');
    expect([code, stdout.trim(), world.results()]).toEqual([0, 'Finished.', ['42']]);
  });

  test("an allowed port of the user's localhost is reached, and no other; an idle one stays free", async () => {
    const [open, closed, idle] = [await listen(greeter()), await listen(greeter()), await freePort()];
    const { results } = await runCalls(
      [
        bash(tcp('localhost', open)),
        bash(tcp('127.0.0.1', open)),
        bash(`${tcp('127.0.0.1', closed)} 2>&1 | cat`),
        ...[closed, idle].map((port) => bash(`node -e "net.createServer().listen(${port}, () => process.exit())"`)),
        bash(`node -e "net.createServer().listen(${open})"`),
      ],
      { config: `permissions { allow = ["host(localhost:${open})", "host(localhost:${idle})"] }` },
    );
    expect(results).toEqual([
      'hello',
      'hello',
      expect.stringMatching(`ECONNREFUSED[^]*localhost of its own.*--allow-host localhost:${closed}\\.\\]$`),
      '[No output.]',
      '[No output.]',
      expect.stringContaining(`leads to localhost:${open}`),
    ]);
  });

  test('a large transfer arrives whole, and its answer comes after the client has ended its half', async () => {
    const counter = createServer({ allowHalfOpen: true }, (socket) => {
      socket.resume().on('end', () => socket.end(String(socket.bytesRead)));
    });
    const port = await listen(counter);
    const client = `node -e "net.connect(${port}).end(Buffer.alloc(2e7)).pipe(process.stdout)"`;
    const { results } = await runCalls([bash(client)], { config: 'sandbox { allow_hosts = ["localhost"] }' });
    expect(results).toEqual(['20000000']);
  });

  test('words alone, or a server of its own that is down, bring no hint', async () => {
    const port = await listen(greeter());
    const words = `ECONNREFUSED 127.0.0.1:${port}\nNetwork is unreachable\ngetaddrinfo ENOTFOUND x\nEROFS: open 'fixture'`;
    const { world } = await runCalls([bash('node test.js'), bash(tcp('127.0.0.1', await freePort()))], {
      files: { 'test.js': `console.log(${JSON.stringify(words)}); process.exit(1)` },
    });
    expect(world.payloads('tool_end').map(({ metadata }) => metadata.hint)).toEqual([undefined, undefined]);
  });

  test('a log that tells of an old failure brings no hint', async () => {
    const line = "touch: cannot touch '/usr/x': Read-only file system";
    const { results } = await runCalls([bash('cat log'), bash('touch /usr/x; true')], { files: { log: line } });
    expect(results).toEqual([line, expect.stringContaining('--add-dir /usr')]);
  });

  test("a service in a package's .env joins the command's question, and the project's own port does not", async () => {
    const [database, own] = [await listen(greeter()), await listen(greeter())];
    const files = {
      'packages/api/.env': `PORT=${own}\nAPP_URL=http://localhost:${own}\nREDIS_URL=redis://localhost:${await freePort()}\nDATABASE_URL=postgres://app:s3cr3t-Pa55word@localhost:${database}/app\n`,
      'db.js': `require('net').connect(${database}).pipe(process.stdout)`,
    };
    const calls = [bash('node db.js'), bash('node db.js')];
    const { results, questions } = await chat(calls, () => 'always', { files, mode: 'default' });
    expect([results, questions.length]).toEqual([['hello', 'hello'], 1]);
    expect(questions[0].grants.slice(1)).toEqual([
      `host(localhost:${database})`,
      'secrets(packages/api/.env:DATABASE_URL)',
    ]);
    expect(questions[0].reason).toMatch(
      /PostgreSQL at localhost:\d+ \(DATABASE_URL in packages\/api\/\.env\).*Undo does not/,
    );
  });

  test('a service that was declined holds up no later command', async () => {
    const files = { '.env': `DB_PORT=${await listen(greeter())}\n` };
    const { results, questions } = await chat([bash('node -p 1'), bash('node -p 2')], () => false, { files });
    expect([results[1], questions.length]).toEqual(['2', 1]);
  });

  test("a command's own download from the user's local registry waits for the question", async () => {
    const registry = createHttpServer((_, response) => response.end('{"name":"x","version":"1.2.3"}'));
    const files = { '.npmrc': `registry=http://localhost:${await listen(registry)}/\n` };
    files['package.json'] = JSON.stringify({
      scripts: {
        build: 'node -e "fetch(process.argv[1]).then((r) => r.text()).then(console.log)" $(npm config get registry)',
      },
    });
    const { results } = await chat([bash('npm run -s build')], () => 'always', { files });
    expect(results).toEqual([expect.stringContaining('1.2.3')]);
  });

  test('a port that was missed is asked for when the command is run again, and Yes holds once', async () => {
    const files = { 'db.js': `require('net').connect(${await listen(greeter())}, '127.0.0.1').pipe(process.stdout)` };
    const answers = [true, false];
    const { results } = await chat(Array(3).fill(bash('node db.js')), () => answers.shift(), { files });
    expect(results).toEqual([expect.stringContaining('Run it again'), 'hello', expect.stringContaining('Not run')]);
  });
});

test.each([
  ['registry.example', 'https://registry.example/x', true],
  ['registry.example', 'https://registry.example.evil.example', false],
  ['registry.example', 'http://registry.example@evil.example', false],
  ['*.Example.com', 'https://a.b.example.com.', true],
  ['*.example.com', 'https://notexample.com', false],
  ['example.com:443', 'https://example.com', true],
  ['example.com:443', 'https://example.com:22', false],
  ['bücher.example', 'https://xn--bcher-kva.example', true],
  ['localhost:5432', 'jdbc:postgresql://127.0.0.1/app', true],
  ['[::1]:6379', 'redis://localhost', true],
  ['10.1.0.0/16', 'http://10.1.2.3', true],
  ['*', 'http://example.com', true],
  ['*', 'http://localhost', false],
  ['*', 'http://2130706433', false],
  ['*.3', 'http://10.1.2.3', false],
])('the pattern %s and %s', (pattern, address, expected) => {
  expect(matchesHost(pattern, endpointOfUrl(address))).toBe(expected);
});

test.each([
  ['host', true],
  ['host(*)', true],
  ['host(10.0.0.0/8)', true],
  ['host(10.1.2.3:22)', false],
  ['bash(*)', false],
])('the deny rule %s and an address', (rule, expected) => {
  expect(findRestriction([rule], { host: '10.1.2.3', port: 80 }) === rule).toBe(expected);
});

test.each([
  ['cat a | tee b 2>&1 && git status', true],
  ['echo $(curl x)', false],
  ['cat < /dev/tcp/x/80', false],
  ['ls; git fetch', false],
  ['find . -exec curl {} +', false],
])('whether `%s` is plainly offline', (script, expected) => {
  expect(isOffline(script)).toBe(expected);
});

describe.each([
  ['as it is', (text) => text],
  ['with a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
])('a settings file, %s,', (_, save) => {
  test.each([
    [
      'npm ci',
      '.npmrc',
      'registry = https://a.example/npm/\n@x:registry=http://b.example:81\n',
      'a.example b.example:81',
    ],
    ['npm ci', '.npmrc', '; registry=https://a.example\n', 'registry.npmjs.org'],
    ['npm i --registry=https://c.example', '.npmrc', 'registry=https://a.example\n', 'c.example'],
    ['yarn', '.yarnrc.yml', 'npmRegistryServer: "https://a.example"\n', 'a.example'],
    [
      'python -m pip install x',
      '../home/.config/pip/pip.conf',
      '[global]\nindex-url = https://u:p@a.example/simple\n',
      'a.example',
    ],
    ['uv sync', 'pyproject.toml', '[project]\n', 'pypi.org files.pythonhosted.org'],
    ['cargo fetch', '../home/.cargo/config.toml', '[source.m]\nregistry = "sparse+https://a.example/"\n', 'a.example'],
    ['go get x', '../home/.config/go/env', 'GOPROXY=https://a.example,direct\n', 'a.example'],
    [
      'mvn test',
      '../home/.m2/settings.xml',
      '<mirror>\n<url>http://a.example:8081/m</url>\n</mirror>',
      'a.example:8081',
    ],
  ])('gives `%s` its registries from %s', async (command, file, text, expected) => {
    const { workspace, home } = await createWorld({ files: { [file]: save(text) } });
    const registries = registriesOf(command.split(' '), [], { folders: [workspace], home, env: {} });
    expect(registries.map(formatEndpoint).join(' ')).toBe(expected);
  });

  test('names its services', async () => {
    const text =
      'DB_PORT=5433\nDB_PASSWORD=s3cr3t-Pa55word\n# CACHE_PORT=1\nexport REDIS_URL="redis://127.0.0.1"\nPORT=3000\n';
    const { workspace } = await createWorld({ files: { '.env': save(text) } });
    expect(
      servicesFor([workspace], workspace).map(({ endpoint, secrets }) => [formatEndpoint(endpoint), ...secrets]),
    ).toEqual([['localhost:5433', 'DB_PASSWORD'], ['localhost:6379']]);
  });
});

test('any packet is answered with its own id, or ignored', () => {
  const header = [0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
  fc.assert(
    fc.property(fc.array(fc.nat(5), { maxLength: 40 }), fc.uint8Array(), (rest, noise) => {
      parseQuery(Buffer.from(noise))?.answer(undefined);
      expect(parseQuery(Buffer.from([...header, ...rest]))?.answer('127.0.0.2')[1] ?? 7).toBe(7);
    }),
    { seed: Number(process.env.SEED ?? 1) },
  );
});

test('a server that is slow to accept is waited for', async ({ onTestFinished }) => {
  const busy = `const server = require('net').createServer().listen({ host: '127.0.0.1', backlog: 1, port: 0 }, () => {
    console.log(String(server.address().port));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  })`;
  const server = spawn(process.execPath, ['-e', busy]);
  onTestFinished(() => server.kill());
  const port = Number((await once(server.stdout, 'data'))[0]);
  const connect = () => dial({ host: 'localhost', port }, {}, async (addresses) => addresses);
  const sockets = await Promise.all(Array.from({ length: 4 }, connect));
  expect(sockets.map(({ remotePort }) => remotePort)).toEqual(Array(4).fill(port));
  for (const socket of sockets) socket.destroy();
});
