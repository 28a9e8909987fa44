import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { bash, begin } from '../support/undo.js';
import { runCalls, until } from '../support/world.js';

const read = (file_path) => call('read', { file_path });
const sent = (world) => world.model.requests.at(-1).raw;

const SECRET = 'Zq9made4up7Value';
const TOKEN = `ghp_${'Zq9a'.repeat(9)}`;
const HEADER = `[http]\n\textraheader = AUTHORIZATION: basic ${SECRET}==\n`;

describeWith('bubblewrap', 'a secret does not reach the model', () => {
  test.each([
    ['a command', bash('git remote -v; git config -l')],
    ['read', read('.git/config')],
  ])("from git's config, through %s", async (_, step) => {
    const prepare = (world) => {
      world.initGit();
      world.sh('git remote add origin https://me:Zq9pw77@git.example/a.git');
      world.write('.git/config', world.read('.git/config') + HEADER);
    };
    const files = { a: 'a', '../home/.gitconfig': HEADER.replace('made', 'home') };
    const { world, results } = await runCalls([step], { files, prepare });
    expect(results[0]).toMatch(/https:\/\/me:a3s-masked-\w+@git.example/);
    expect(sent(world)).not.toContain('Zq9');
  });

  test("from the shell's variables and functions", async () => {
    const env = {
      SHELL: '/bin/bash',
      SENTRY_DSN: 'https://Zq90123456789abcdef0123@sentry.example/1',
      MYSQL_PWD: 'Zq9pw',
      CI_BOT: TOKEN,
      KEPT: 'https://registry.example/feeds/0123456789abcdef0123456789/npm',
    };
    const bashrc = `export ALERTS=https://hooks.example/services/T0/B0/${SECRET}abcdefgh
      db() { mysql -u root -pZq9pw; }
      api() { curl -s -u me:Zq9pw x; }
      kept() { mkdir -p /tmp/a && echo ran; }`;
    const command = bash('env | grep "Z[q]9\\|KEPT"; kept; type -t db api');
    const { world, results } = await runCalls([command], { env, files: { '../home/.bashrc': bashrc } });
    expect(results[0]).toBe(`KEPT=${env.KEPT}\nran\n[Exit code 1.]`);
    expect(sent(world)).not.toMatch(/Zq9|a3s-masked/);
  });

  test('from logs, notebooks, backups and searches', async () => {
    const outputs = [{ output_type: 'stream', text: [TOKEN] }];
    const files = {
      'app.log': `GET /?t=${TOKEN}\n`,
      'a.ipynb': JSON.stringify({ cells: [{ cell_type: 'code', source: ['key'], outputs }], nbformat: 4 }),
      'env.old': `API_TOKEN=${SECRET}\n`,
      'settings.yml~': `password: ${SECRET}\n`,
    };
    const calls = [
      ...Object.keys(files).map(read),
      call('grep', { pattern: '.' }),
      call('search', { mode: 'bm25', query: 'GET' }),
    ];
    const { world, results } = await runCalls(calls, { files });
    expect(results).toEqual(calls.map(() => expect.stringContaining('a3s-masked-')));
    expect(sent(world)).not.toContain('Zq9');
  });

  test('from a list of variables, a file of one word, or settings in source', async () => {
    const secret = {
      'compose.override.yml': 'environment:\n  - POSTGRES_PASSWORD=Zq9pw77\n',
      'db_password.txt': 'Zq9pw77\r\n',
      '.vault_pass': 'Zq9pw77',
      'secrets/db': 'Zq9pw77\n',
      'config.py': 'DB_PASSWORD = "Zq9pw77"\n',
    };
    const plain = { VERSION: 'v1.2.3-beta1\n', 'compose.yml': 'environment:\n  - DB_PASSWORD=$DB_PASSWORD\n' };
    const calls = [secret, plain].map((files) => bash(`cat ${Object.keys(files).join(' ')}`));
    const { world, results } = await runCalls(calls, { files: { ...secret, ...plain } });
    expect(results[0]).toContain('- POSTGRES_PASSWORD=a3s-masked-');
    expect(results[1]).toBe(Object.values(plain).join('').trim());
    expect(sent(world)).not.toContain('Zq9');
  });

  test('from a search outside the sandbox', async () => {
    const files = { '.env': `API_KEY=${SECRET}\n`, '.netrc': 'machine a login b password Zq9pw77\n' };
    const session = { sandbox: 'off' };
    const { world, results } = await runCalls([bash('grep -r --exclude-dir=.a3s . .')], { files, session });
    expect(results[0]).toContain('API_KEY=a3s-masked-');
    expect(sent(world)).not.toContain('Zq9');
  });

  test('from a file without a masked form that is replaced while a command runs', async () => {
    const { world, turn } = await begin({ files: { '.netrc': 'machine a login b password Zq9old77\n' } });
    const done = turn(bash('touch started; until grep -q new .n*; do sleep 0.02; done; cat .n*'));
    await until(() => world.exists('started'));
    world.sh('sed -i s/old/new/ .netrc');
    await done;
    expect(world.results()[0]).toContain('password a3s-masked-');
    expect(sent(world)).not.toContain('Zq9');
  });

  test('from a file that an editor replaces while a command runs', async () => {
    const { world, turn } = await begin({ files: { '.env': 'OLD_KEY=Zq9old4up7Value\n' } });
    const done = turn(bash('touch started; until grep -q NEW .env; do sleep 0.02; done; cat .env'));
    await until(() => world.exists('started'));
    world.sh(`sed -i '$a NEW_KEY=${SECRET}' .env`);
    await done;
    expect(world.results()[0]).toContain('NEW_KEY=a3s-masked-');
    expect(sent(world)).not.toContain('Zq9');
  });
});
