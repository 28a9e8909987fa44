import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../support/listen.js';
import { call } from '../support/model.js';
import { bash, certify, chat, greeter, serve, tcp } from '../support/network.js';
import { describeInOwnNetwork, PRIVATE, PUBLIC } from '../support/own-network.js';
import { createWorld, runCalls } from '../support/world.js';

const allow = (...hosts) => `sandbox { allow_hosts = ${JSON.stringify(hosts)} }`;
const answer = (request, response) => response.end(`from ${request.headers.host}`);
const site = (address = PUBLIC, port = 80) => serve(createHttpServer(answer), port, address);
const get = (url) => `node -e "fetch('${url}').then((r) => r.text()).then(console.log)"`;

describeInOwnNetwork(import.meta.url, 'named hosts', () => {
  test('clients that ignore proxy variables reach an allowed host, and get no such variable', async () => {
    await serve(greeter(), 5432, PUBLIC);
    const trusting = (command) => bash(`NODE_EXTRA_CA_CERTS=cert ${command}`);
    const { results } = await runCalls(
      [
        trusting(get('https://example.com')),
        trusting(`node -e "https.get('https://example.com', (r) => r.pipe(process.stdout))"`),
        bash('curl -s --cacert cert https://example.com'),
        bash(tcp('db.example.com', 5432)),
        bash(`node -p "Object.keys(process.env).filter((name) => /proxy/i.test(name)).length"`),
        bash(`node -e "net.createServer().listen(5432, () => process.exit())"`),
      ],
      {
        config: allow('example.com', 'db.example.com:5432'),
        prepare: (world) => serve(createHttpsServer(certify(world), answer), 443, PUBLIC),
      },
    );
    expect(results).toEqual([...Array(3).fill('from example.com'), 'hello', '0', '[No output.]']);
  });

  test('an install that is refused gives up, and the hint names the flag whatever the exit code', async () => {
    const { world, results } = await runCalls([bash('npm install left-pad 2>&1 | tail', { timeout: 30_000 })], {
      files: { 'package.json': '{}' },
    });
    expect(results[0]).toMatch(/refused registry\.npmjs\.org.*--allow-host registry\.npmjs\.org\.\]$/);
    expect(results[0]).not.toMatch(/unsandboxed|Timed out/);
    expect(world.payloads('tool_end')[0].metadata.hint).toContain('You can allow it with --allow-host');
  });

  test('a headless run is not stopped by a question, and takes --allow-host', async () => {
    await site();
    const run = [{ calls: [bash(get('http://example.com'))] }, 'Done.'];
    const world = await createWorld({ script: [...run, ...run] });
    expect((await world.exec('--mode', 'accept', 'go')).code).toBe(0);
    expect(world.results()[0]).toContain('--allow-host example.com');
    await world.exec('--mode', 'accept', '--allow-host', 'example.com', 'go');
    expect(world.results()).toEqual(['from example.com']);
  });

  test('a deny rule wins, and asks nobody', async () => {
    await site();
    const config = `${allow('*.example.com')}\npermissions { deny = ["host(example.com)"] }`;
    const calls = [bash(get('http://api.example.com')), bash('curl -s http://api.example.com')];
    const { results, questions } = await chat(calls, () => true, { config });
    expect(questions).toEqual([]);
    for (const result of results)
      expect(result).toMatch(/\[The rule host\(example\.com\) denies api\.example\.com\.\]$/);
  });

  test('a name does not lead to a private address or the loopback, unless that is allowed too', async () => {
    await site('0.0.0.0');
    const calls = [bash(get('http://registry.corp.example')), bash('curl -s http://loopback.example.com')];
    const names = ['registry.corp.example', 'loopback.example.com'];
    const closed = await runCalls(calls, { config: allow(...names) });
    expect(closed.results.join()).not.toContain('from ');
    expect(closed.results[0]).toContain(`--allow-host ${PRIVATE}:80`);
    expect(closed.results[1]).toContain('--allow-host localhost:80');
    const open = await runCalls([calls[0], bash(get(`http://${PRIVATE}`))], {
      config: allow(names[0], '10.1.0.0/16'),
    });
    expect(open.results).toEqual(['from registry.corp.example', `from ${PRIVATE}`]);
  });

  test('parallel connections wait for one question, past the timeout, and Yes holds for that command', async () => {
    await site();
    const files = {
      'many.js': "for (let n = 0; n < 5; n++) fetch('http://example.com').then((r) => console.log(r.status))",
    };
    const answers = [() => sleep(3200, true), () => false];
    const calls = [bash('node many.js', { timeout_ms: 3000 }), bash('node many.js')];
    const { results, questions } = await chat(calls, () => answers.shift()(), { files });
    expect(questions).toMatchObject(
      Array(2).fill({ args: { host: 'example.com' }, grants: ['host(example.com)'], crosses_boundary: true }),
    );
    expect(results[0]).toBe(Array(5).fill(200).join('\n'));
    expect(results[1]).toMatch(/\[The sandbox refused example\.com\. The user declined/);
  });

  test('the second answer is saved, and works in the same sandbox', async () => {
    await site();
    const fetching = bash(`${get('http://example.com')}; readlink /proc/self/ns/net`);
    const { world, results, questions } = await chat(
      [bash('readlink /proc/self/ns/net > /tmp/ns; cat /tmp/ns'), fetching, fetching],
      () => 'always',
      { files: { '.a3s/keep': '' } },
    );
    expect([questions.length, ...results.slice(1)]).toEqual([1, ...Array(2).fill(`from example.com\n${results[0]}`)]);
    expect(world.read('.a3s/permissions.acl')).toContain('host(example.com)');
  });

  test("a connection to the user's database on its usual port waits for the question", async () => {
    await serve(greeter(), 6379, '127.0.0.1');
    const { results, questions } = await chat([bash(tcp('localhost', 6379))], () => true);
    expect([results, questions.map(({ grants }) => grants)]).toEqual([['hello'], [['host(localhost:6379)']]]);
  });

  test('an install that a script starts gives up soon after a No', async () => {
    const files = { 'package.json': '{}', 'setup.sh': 'npm install left-pad' };
    const { results, questions } = await chat([bash('bash setup.sh', { timeout: 30_000 })], () => false, { files });
    expect([results[0], questions.length]).toEqual([expect.stringMatching(/Exit code 1.*user declined/s), 1]);
  });

  test('a question is withdrawn when its command ends', async () => {
    const files = { 'brief.js': "net.connect(443, 'example.com'); setTimeout(process.exit, 700)" };
    const { world, results } = await chat([bash('node -e "$(cat brief.js)"')], () => new Promise(() => {}), { files });
    expect([world.payloads('request_withdrawn').length, results.length]).toEqual([1, 1]);
  });

  test("an install from the company's registry asks once, for the command, the name and the address", async () => {
    const requests = [];
    await serve(
      createHttpServer(({ url }, response) => response.writeHead(404).end(`${requests.push(url)}`)),
      4873,
      PRIVATE,
    );
    const { questions, results } = await chat(
      [bash('npm install --no-audit left-pad', { timeout: 20_000 })],
      () => true,
      {
        mode: 'default',
        files: { 'package.json': '{}', '../home/.npmrc': 'registry=http://registry.corp.example:4873/\n' },
      },
    );
    expect(questions.map(({ grants }) => grants.slice(-2))).toEqual([
      ['host(registry.corp.example:4873)', `host(${PRIVATE}:4873)`],
    ]);
    expect(requests, results[0]).toContain('/left-pad');
  });

  test('a background command keeps what was approved with it, and is told of a refusal', async () => {
    await site();
    const id = (request) => /Process (\w+)/.exec(request.results.at(-1))[1];
    const world = await createWorld({
      script: [
        { calls: [bash(`read; ${get('http://example.com')} 2>/dev/null; echo over`, { background: true })] },
        (request) => ({ calls: [call('process', { id: id(request), action: 'write', input: '\n', wait: 20_000 })] }),
      ],
    });
    await world.send();
    expect(world.results().at(-1)).toContain('--allow-host example.com');
  });

  test('a port that nothing told of is named in the hint, and so is an address with no route', async () => {
    const files = { 'db.js': "require('net').connect(5432, 'db.example.com')" };
    const { results } = await runCalls([bash('node db.js'), bash(tcp(PRIVATE, 6379))], {
      files,
      config: allow('db.example.com'),
    });
    expect(results[0]).toContain('--allow-host db.example.com:5432');
    expect(results[1]).toContain(`--allow-host ${PRIVATE}:6379`);
  });

  test('a name that cannot exist fails as it does outside, with no question and no hint', async () => {
    const { results, questions } = await chat(
      [bash(`node -e "dns.lookup('no.invalid', (e) => console.log(e.code))"`)],
      () => true,
    );
    expect([results, questions]).toEqual([['ENOTFOUND'], []]);
  });

  /** The user's own proxies. Each answers in the place of the host that it is asked for. */
  const PROXIES = {
    http: () =>
      createHttpServer().on('connect', ({ url, headers }, socket) => {
        if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return socket.end('HTTP/1.1 407 No\r\n\r\n');
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        socket.once('data', () => socket.end(url));
      }),
    socks5h: () =>
      createServer(async (socket) => {
        await once(socket, 'data');
        socket.write(Buffer.of(5, 0));
        const [wish] = await once(socket, 'data');
        socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
        socket.once('data', () => socket.end(`${wish.subarray(5, -2)}:${wish.readUInt16BE(wish.length - 2)}`));
      }),
  };

  test.each([
    ['http', 'me:p%40ss@', /^far\.example\.org:443$/],
    ['http', '', /cannot be reached.*proxy refused/],
    ['socks5h', '', /^far\.example\.org:443$/],
  ])("an allowed host is reached through the user's %s proxy, with the login %j", async (scheme, login, expected) => {
    const env = { https_proxy: `${scheme}://${login}127.0.0.1:${await listen(PROXIES[scheme]())}` };
    vi.stubEnv('https_proxy', env.https_proxy);
    onTestFinished(() => void vi.unstubAllEnvs());
    const client = `node -e "s = net.connect(443, 'far.example.org'); s.write('hi'); s.pipe(process.stdout)"`;
    const { results } = await runCalls([bash(client)], { env, config: allow('far.example.org') });
    expect(results[0]).toMatch(expected);
  });
});
