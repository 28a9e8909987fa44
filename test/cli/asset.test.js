import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAcl } from '../../src/runtime/config/acl.ts';
import { openBridge } from '../support/bridge.js';
import { osWorld } from '../support/os.js';
import { KEYS } from '../support/terminal.js';
import { ROOT } from '../support/world.js';

const TOKEN = `ghp_${'a1B2c3D4e5'.repeat(4)}`;
const SKILL = {
  'SKILL.md': '---\nname: fix\ndescription: Mends "it" 修复\n---\nRun run.py. Set password: in the config.\n',
  'scripts/run.py': 'token = os.environ["TOKEN"]\n',
  '.env': 'A=b\n',
  '.env.example': 'API_KEY=\n',
  'notes.md': `Use ${TOKEN}\n`,
  'wide.txt': Buffer.from(`\ufeff${TOKEN}`, 'utf16le'),
  'db.json': '{ "password": "s3cr3tpassw0rd" }',
  '.gitignore': '*.log\n',
  'debug.log': 'x',
};
const SENT = ['SKILL.md', '.env.example', '.gitignore', 'scripts/run.py', '.a3s/asset.acl'];

async function signedIn() {
  const files = Object.fromEntries(Object.entries(SKILL).map(([name, text]) => [`.a3s/skills/fix/${name}`, text]));
  const { world, os, auth } = await osWorld({
    files: { ...files, '.a3s/flows/audit.js': '// audit: looks\nfunction run() {}\n' },
    config: 'default_model = "a3s-os/big"',
  });
  await auth('login');
  return { world, os, asset: (...args) => world.run(['asset', ...args]) };
}

test('it lists the files, leaves out secrets, and sends nothing unasked', async () => {
  const { world, os, asset } = await signedIn();
  world.sh(`ln -s ${world.configPath} .a3s/skills/fix/link`);
  const unasked = await asset('publish', 'skill', 'fix');
  expect(unasked).toMatchObject({ code: 1, stderr: expect.stringMatching(/SKILL\.md \(\d+ bytes\).*--yes/s) });
  const { data } = JSON.parse((await asset('publish', 'skill', 'fix', '--dry-run', '--json')).stdout);
  expect(data.leftOut.map(({ path }) => path)).toEqual([
    '.env',
    'db.json',
    'debug.log',
    'link',
    'notes.md',
    'wide.txt',
  ]);
  expect(os.requests.filter(({ pathname }) => pathname.includes('assets'))).toEqual([]);

  os.valid.clear();
  expect(await asset('publish', 'skill', 'fix', '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Published fix/),
  });
  const [published] = os.assets;
  expect(published).toMatchObject({ category: 'skill', visibility: 'private', binding: { kind: 'tool' } });
  expect(Object.keys(published.files)).toEqual(SENT);
  expect(published.files['SKILL.md']).toBe(SKILL['SKILL.md']);
  expect(parseAcl(published.files['.a3s/asset.acl']).entries[3].value.value).toBe('Mends "it" 修复');

  expect((await asset('deploy', 'skill', 'fix', '--yes')).code).toBe(0);
  expect(os.assets).toMatchObject([{ isDeployed: true }]);
  expect((await asset('status', 'skill', 'fix')).code).toBe(0);
  expect((await asset('status', 'flow', 'audit')).code).toBe(1);
  expect((await asset('open', 'skill', 'fix')).stdout).toBe(`fix is published: ${os.url}/admin/assets/1\n`);
  const example = await world.run([join(ROOT, 'examples/publish.mjs'), 'fix', '--yes'], {
    command: [process.execPath],
  });
  expect(example.stdout).toMatch(/^SKILL\.md\n.*Left out \.env.*assets\/1\n$/s);
});

test('through the bridge: only what was listed is sent, and failures are told apart', async () => {
  const { world, os } = await signedIn();
  const bridge = openBridge(world);
  const flow = { ...(await bridge.session()), kind: 'flow', name: 'audit' };
  const plan = () => bridge.call('session_plan_publication', flow);
  const publish = ({ digest }, deploy) =>
    bridge.call('session_publish_asset', { ...flow, options: { digest, deploy } });
  const stale = await plan();
  world.write('.a3s/flows/audit.js', `// ${TOKEN}`);
  await expect(plan()).rejects.toThrow(/cannot be published: it holds a token/);
  world.write('.a3s/flows/audit.js', 'function run() {}');
  await expect(publish(stale)).rejects.toMatchObject({ code: 'VERSION_CONFLICT' });

  const fresh = await plan();
  os.assets.push({ id: 'x', name: 'audit', category: 'skill' });
  await expect(publish(fresh)).rejects.toThrow(/another category/);
  os.assets.pop();
  os.isFull = true;
  await expect(publish(fresh)).rejects.toThrow(/audit was not published: .*quota/);
  os.isFull = false;
  os.before = (path) => /binding|capabilities/.test(path) && 404;
  expect(await publish(fresh)).toMatchObject({ id: '1', notes: ['This OS has no runtime bindings.'] });
  await expect(publish(fresh, true)).rejects.toThrow(/but was not deployed/);
});

test('/flow publish asks in the chat, and the model hears nothing', async () => {
  const { world, os } = await signedIn();
  const terminal = world.terminal();
  await terminal.sees('% context');
  await terminal.enter('/skill publish fix');
  await terminal.sees('Left out: .env');
  await terminal.sees('Publish these 5 files');
  terminal.type(KEYS.enter);
  await terminal.sees('Nothing was sent.');
  await terminal.enter('/flow publish');
  await terminal.sees('which one?');
  terminal.type(KEYS.enter);
  await terminal.sees('Publish these 2 files');
  terminal.type(KEYS.down);
  await terminal.sees(/[>❯›] +(2\. )?Yes/);
  terminal.type(KEYS.enter);
  await terminal.sees('Published audit');
  expect(os.assets).toMatchObject([{ name: 'audit', category: 'workflow' }]);
  expect(world.model.requests).toEqual([]);
});
