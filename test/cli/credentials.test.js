import { execFileSync } from 'node:child_process';
import { createServer } from 'node:https';
import { describe, expect, test } from 'vitest';
import { listModels } from '../../src/runtime/providers/discover.ts';
import { planImport } from '../../src/tui/setup/codex.ts';
import { listen } from '../support/listen.js';
import { call, chunk, failure } from '../support/model.js';
import { createWorld, ROOT, uniqueSleep, until } from '../support/world.js';

const provider = (command) => `providers "vault" { base_url = "$URL" api_key_command = ${JSON.stringify(command)} }`;
const COUNTING = 'echo >> runs; echo expiring-token-$(wc -l < runs | tr -d " ")';

describe('api_key_command', () => {
  test('runs in the home, once and again on a refusal, and what it prints is a secret', async () => {
    const script = [{ calls: [call('read', { file_path: 'a' })] }, failure(401, 'Expired'), 'Fine.'];
    const world = await createWorld({ script, config: provider(COUNTING), files: { a: 'expiring-token-1' } });
    expect((await world.send('go', { model: 'vault/m' })).text).toBe('Fine.');
    await world.send('again', { model: 'vault/m' });
    const keys = world.model.requests.map(({ headers }) => headers.authorization);
    expect(keys).toEqual([1, 1, 2, 2].map((n) => `Bearer expiring-token-${n}`));
    expect(world.exists(`${world.home}/runs`)).toBe(true);
    const seen = [
      world.events,
      world.model.requests.map(({ raw }) => raw),
      world.sessionFiles().map((path) => world.read(path)),
    ];
    expect(JSON.stringify(seen)).not.toContain('expiring-token');
  });

  test.each([
    ['echo half-a-secret-key; echo Vault is sealed >&2; exit 3', /ended with 3: Vault is sealed/],
    ['true', /printed nothing/],
    ['echo Your key is:; echo half-a-secret-key', /printed more than a key/],
    ['yes', /printed more than 64 KiB/],
  ])('`%s` is an error that never shows the output', async (command, message) => {
    const world = await createWorld({ config: provider(command) });
    const { explanation } = await world.send('go', { model: 'vault/m' }).catch((error) => error);
    expect(explanation).toMatch(message);
    expect(explanation).not.toContain('half-a-secret');
    expect(world.model.requests).toEqual([]);
  });

  test('outlasts a probe that gives up, so that a person is asked once', async () => {
    const world = await createWorld({
      config: provider('echo >> runs; until [ -e done ]; do sleep 0.02; done; echo key'),
    });
    const agent = await world.agent();
    expect((await listModels(agent.config, 'vault', AbortSignal.timeout(500))).error).toContain('no answer');
    world.write(`${world.home}/done`, '');
    await agent.session(world.workspace, { model: 'vault/m' }).send('go');
    expect(world.read(`${world.home}/runs`)).toBe('\n');
  });

  test('ends when the run is cancelled', async () => {
    const sleep = uniqueSleep();
    const session = await (await createWorld({ config: provider(sleep.command) })).session({ model: 'vault/m' });
    const outcome = session.send('go').catch((error) => error);
    await until(sleep.isRunning);
    session.cancel();
    expect((await outcome).code).toBe('CANCELLED');
    await until(() => !sleep.isRunning());
  });

  test("is made from Codex's token command, with its arguments as text", async () => {
    const world = await createWorld();
    const toml = `[model_providers.vault]\nbase_url = "${world.model.url}"\nauth = { command = "printf", args = ["%s", "it's-$HOME;"] }`;
    const { changes } = planImport('config.toml', toml, (await world.agent()).config);
    expect(world.sh(changes.providers.vault.api_key_command)).toBe("it's-$HOME;");
  });

  test('of a project waits for trust, which shows it', async () => {
    const world = await createWorld();
    world.write('.a3s/config.acl', `default_model = "vault/m"\n${provider(COUNTING).replace('$URL', world.model.url)}`);
    expect((await world.exec('go')).stderr).toContain('get a key by running: echo >> runs');
    expect(world.exists('runs')).toBe(false);
    expect((await world.exec('--trust', 'go')).code).toBe(0);
    expect(world.read('runs')).toBe('\n');
  });
});

describe("a company's CA", () => {
  async function behindTls() {
    const world = await createWorld();
    for (const name of ['ca', 'other']) {
      const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1`;
      execFileSync('openssl', request.split(' '), { cwd: world.workspace, stdio: 'ignore' });
    }
    const server = createServer({ key: world.read('ca.key'), cert: world.read('ca.pem') }, (_, response) =>
      response.end(`data: ${JSON.stringify(chunk({ content: 'Secure.' }, 'stop'))}\n\n`),
    );
    world.write(
      world.configPath,
      `default_model = "corp/m"\nproviders "corp" { base_url = "https://127.0.0.1:${await listen(server)}" }`,
    );
    world.write(
      'saved.pem',
      `\ufeff# Our CAs\n${world.read('other.pem')}\n${world.read('ca.pem')}`.replaceAll('\n', '\r\n'),
    );
    world.write('folder/1a2b3c4d.0', world.read('ca.pem'));
    return world;
  }

  test.each([
    { SSL_CERT_FILE: 'saved.pem' },
    { SSL_CERT_DIR: 'folder' },
    { SSL_CERT_FILE: 'other.pem', NODE_EXTRA_CA_CERTS: 'ca.pem' },
  ])('is trusted with %o', async (variables) => {
    const world = await behindTls();
    for (const [name, file] of Object.entries(variables)) world.env[name] = world.path(file);
    expect(await world.exec('go')).toMatchObject({ code: 0, stdout: 'Secure.\n' });
  });

  test('is not forced on a program that embeds the SDK', async () => {
    const world = await behindTls();
    const program = `import tls from 'node:tls';
      import { Agent } from ${JSON.stringify(`${ROOT}dist/sdk/index.js`)};
      const { createSecureContext } = tls;
      const agent = await Agent.create(${JSON.stringify(world.configPath)});
      const outcome = await agent.session('.').send('go').then(({ text }) => text, ({ code }) => code);
      await agent.close();
      console.log(outcome, tls.createSecureContext === createSecureContext);`;
    const run = () => world.run(['--input-type=module', '-e', program], { command: [process.execPath] });
    world.env.SSL_CERT_FILE = world.path('ca.pem');
    expect((await run()).stdout).toBe('MODEL_FAILED true\n');
    world.env.NODE_EXTRA_CA_CERTS = world.path('ca.pem');
    expect((await run()).stdout).toBe('Secure. true\n');
  });

  test('that nothing names is refused, with the way to trust it', async () => {
    const world = await behindTls();
    world.env.SSL_CERT_FILE = world.path('other.pem');
    expect(await world.exec('go')).toMatchObject({ code: 1, stderr: expect.stringContaining('SSL_CERT_FILE') });
  });
});
