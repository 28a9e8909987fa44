import { expect, test } from 'vitest';
import { MASK } from '../../src/runtime/permissions/secrets/mask.ts';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, runCalls } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });
const read = (file_path) => call('read', { file_path });
const edit = (file_path, old_string, new_string) => call('edit', { file_path, old_string, new_string });
const starred = (text) => text.replace(MASK, '*');
const firstLines = (text, count) => starred(text).split('\n').slice(0, count).join('\n');

const SECRET = 'Zq9made4up7Value';
const ENV = `PORT=4100\nAPI_KEY=${SECRET}\nDATABASE_URL=postgres://app:Zq9pw77@localhost/shop\n`;
const MASKED = 'PORT=4100\nAPI_KEY=*\nDATABASE_URL=postgres://app:*@localhost/shop';
const LOGIN = '. ./.env; case $API_KEY in Z*) echo welcome $API_KEY ;; *) echo authentication failed; exit 1 ;; esac';
const TOKEN = `ghp_${'Zq9a'.repeat(9)}`;
const KEY = `-----BEGIN PRIVATE KEY-----\n${'Zq9b'.repeat(16)}\nZq9c\n-----END PRIVATE KEY-----\n`;

/** Commits `files`, and then writes `later`. */
const repository = (files, later = {}) => ({
  files: { 'a.txt': 'a\n', ...files },
  prepare(world) {
    world.initGit();
    for (const [path, text] of Object.entries(later)) world.write(path, text);
  },
});

describeWith('bubblewrap', 'a settings file', () => {
  test('looks the same to commands, read and grep, without a question', async () => {
    const grep = (pattern) => call('grep', { pattern, path: '.env' });
    const calls = [bash('cat < .env'), read('.env'), grep('API'), grep('Zq9'), call('glob', { pattern: '.e*' })];
    const { results } = await runCalls(calls, { files: { '.env': ENV }, session: { mode: 'plan' } });
    expect([firstLines(results[0], 3), firstLines(results[1], 2), ...results.slice(2).map(starred)]).toEqual([
      MASKED,
      '1\tPORT=4100\n2\tAPI_KEY=*',
      '.env:2:API_KEY=*',
      'No matches.',
      '.env',
    ]);
  });

  test("follows the user's edits, also of a file that the agent began", async () => {
    const change = () => {
      world.write('.env', ENV.replace('4100', '4200'));
      world.write('.env.local', `MINE=made1up\nYOURS=${SECRET}`);
      return { calls: [read('.env.local'), bash('head -1 .env; cat .env.local')] };
    };
    const script = [{ calls: [bash('echo MINE=made1up > .env.local')] }, change];
    const world = await createWorld({ files: { '.env': ENV }, script });
    await world.send();
    const [, viaRead, viaCommand] = world.results();
    expect([firstLines(viaRead, 2), firstLines(viaCommand, 3)]).toEqual([
      '1\tMINE=made1up\n2\tYOURS=*',
      'PORT=4200\nMINE=made1up\nYOURS=*',
    ]);
  });

  test('is edited and rewritten with its values kept, and no diff shows them', async () => {
    const original = `\ufeff${ENV.replaceAll('\n', '\r\n')}`;
    const rewrite = () => {
      const content = world
        .results()[1]
        .replace(/^\d+\t|\[a3s.*/gm, '')
        .trim();
      return {
        calls: [call('write', { file_path: '.env', content: `${content}\nNEW_TOKEN=mine123\n` }), read('.env')],
      };
    };
    const script = [{ calls: [edit('.env', 'PORT=4100', 'PORT=4200'), read('.env')] }, rewrite];
    const world = await createWorld({ files: { '.env': original }, script });
    const session = await world.session();
    const events = [];
    session.subscribe((event) => events.push(event));
    await session.send('go');
    expect(world.read('.env')).toBe(`${original.replace('4100', '4200')}NEW_TOKEN=mine123\r\n`);
    expect(world.results().at(-1)).toContain('NEW_TOKEN=mine123');
    expect(JSON.stringify(events)).not.toContain('Zq9');
    expect(JSON.stringify(await session.diff())).not.toContain('Zq9');
    await session.undo();
    expect(world.read('.env')).toBe(original);
  });

  test('is not overwritten unread, and its masks go nowhere else', async () => {
    const misuse = () => {
      const [mask] = world.results()[1].match(MASK);
      const copy = call('write', { file_path: '.env.local', content: `API_KEY=${mask}` });
      return { calls: [edit('.env', `API_KEY=${mask}`, `# ${mask}`), copy, edit('.env', 'API_KEY=Z', 'API_KEY=Y')] };
    };
    const script = [{ calls: [call('write', { file_path: '.env', content: 'PORT=1' }), read('.env')] }, misuse];
    const world = await createWorld({ files: { '.env': ENV }, script });
    await world.send();
    expect([world.read('.env'), world.sh('ls -A | grep env'), world.results().join().includes('Zq9')]).toEqual([
      ENV,
      '.env\n',
      false,
    ]);
  });

  test('is not replaced by cp, mv or sed, and no mask is staged', async () => {
    const { world } = await runCalls(
      [
        bash('cp .env backup; cp backup .env; mv backup .env; sed -i s/4100/1/ .env; echo A=1 >> .env'),
        bash(
          'git add -f .env; echo b > a.txt; git add -A; git commit -qm one; git stash -u; git stash -a; git stash pop',
        ),
        bash('cat .env >> a.txt; git commit -am two'),
      ],
      repository({}, { '.env': ENV }),
    );
    expect([world.read('.env'), world.sh('git ls-files; git show HEAD:a.txt')]).toEqual([ENV, 'a.txt\nb\n']);
  });

  test.each([
    ['secrets(.env)', '16 7'],
    ['secrets(.env:DATABASE_URL)', '17 7'],
  ])('gives commands what %s allows, and that is redacted, also in pieces', async (rule, lengths) => {
    const command = `. ./.env; p=\${DATABASE_URL#*app:}; p=\${p%@*}; echo \${#API_KEY} \${#p}; echo $p > copy.js
      printf %s "\${API_KEY:0:5}"; sleep 0.1; echo "\${API_KEY:5}"; echo $DATABASE_URL`;
    const config = `permissions { allow = ["${rule}"] }`;
    const { results } = await runCalls([bash(command), read('copy.js'), read('.env')], {
      files: { '.env': ENV },
      config,
    });
    expect(firstLines(results[0], 3)).toBe(`${lengths}\n*\npostgres://app:*@localhost/shop`);
    expect(results.join()).not.toContain('Zq9');
  });

  test.each([
    ['cp .env .env.backup', /copy of .env has masks.*--allow 'secrets\(.env\)'/],
    ['sh login.sh | tail', /masks in place of the secret values in .env.*--allow 'secrets\(.env\)'/],
    ['sed -i s/4100/1/ .env', /commands cannot change or move it.*edit tool/],
    ['echo PORT=1 >> .env', /commands cannot change or move it.*edit tool/],
    ['echo T=a3s-masked-0123ab > a.js', /is a mask for a secret/],
    ['cp login.sh other.sh', /^\[No output.\]$/],
  ])('the model is told what a mask means for `%s`', async (command, hint) => {
    const { results } = await runCalls([bash(command)], { files: { '.env': ENV, 'login.sh': LOGIN } });
    expect(results[0]).toMatch(hint);
  });

  test('is offered to a command that is run again after a failed login, and Yes holds for that once', async () => {
    const script = ['sh login.sh', 'sh login.sh 2>&1 | tail', 'sh ./login.sh'].map((command) => ({
      calls: [bash(command)],
    }));
    const world = await createWorld({ files: { '.env': ENV, 'login.sh': LOGIN }, script });
    const session = await world.session({ mode: 'accept', confirmationPolicy: { enabled: true } });
    const offered = [];
    session.subscribe(({ type, payload }) => {
      if (type !== 'confirmation_required') return;
      offered.push(payload.grants);
      session.confirmToolUse(payload.tool_id, true);
    });
    await session.send('go');
    expect([offered, ...world.results().map(starred)]).toEqual([
      [['secrets(.env)']],
      expect.stringContaining('Run it again, and the user is asked.'),
      expect.stringMatching(/^welcome \*/),
      expect.stringContaining('authentication failed'),
    ]);
  });

  test('is open to the model under read(.env)', async () => {
    const config = 'permissions { allow = ["read(.env)"] }';
    const { results } = await runCalls([bash('cat .env'), read('.env')], { files: { '.env': ENV }, config });
    expect(results).toEqual([ENV.trim(), expect.stringContaining(SECRET)]);
  });
});

describeWith('bubblewrap', 'git', () => {
  const WORK = `set -e; echo b > a.txt; git diff --name-only; git stash -q; git stash pop -q; git checkout -qb other; git add -A
    git commit -qm one; echo c > a.txt; git commit -qam two; git reset -q --hard HEAD~; git checkout -q .; git checkout -q -
    git log -p --all > /tmp/log; git show --format= --name-only other; git stash list`;

  test('works with a committed .env, which is no secret', async () => {
    const { results } = await runCalls([bash(`${WORK}; cat .env`)], repository({ '.env': `${ENV}T=${TOKEN}` }));
    expect(results[0]).toBe(`a.txt\na.txt\n${ENV}T=${TOKEN}`);
  });

  test('works, and loses nothing, when a tracked secret has changes and a tracked key is withheld', async () => {
    const changed = 'OLD=made1up\nNEW=Zq9new1\n';
    const { world, results } = await runCalls(
      [bash(WORK), bash('cat .env test/key.pem | head -3; cat tls.pem; git show HEAD:tls.pem')],
      repository(
        { '.env': 'OLD=made1up\n', 'tls.pem': KEY, 'test/key.pem': KEY.replaceAll('Zq9', 'Ab1') },
        { '.env': changed },
      ),
    );
    expect([firstLines(results[0], 2), firstLines(results[1], 3)]).toEqual([
      'a.txt\na.txt',
      'OLD=made1up\nNEW=*\n-----BEGIN PRIVATE KEY-----',
    ]);
    expect(results[1].split('\n').slice(3).join()).not.toMatch(/Zq9|Exit code/);
    expect(results[0]).not.toContain('Exit code');
    expect([world.read('.env'), world.read('tls.pem'), world.sh('git status --short -uno')]).toEqual([
      changed,
      KEY,
      ' M .env\n',
    ]);
  });
});

describeWith('bubblewrap', 'secrets by content', () => {
  const SECRETS = {
    '.dev.vars': `KEY=${SECRET}`,
    '.streamlit/secrets.toml': `openai = "${SECRET}"`,
    'infra/terraform.tfstate': `{"outputs":{"db":{"value":"${SECRET}"}}}`,
    'local.settings.json': `{"Values":{"Storage":"AccountName=a;AccountKey=${SECRET}"}}`,
    'config/local.yml': 'db:\n  password: Zq9pw77\n',
    'notes.txt': `the token: ${TOKEN}`,
    'tracked.yml': 'password: Zq9pw77',
    'old/backup': KEY,
  };

  test('are found in untracked, ignored and changed files', async () => {
    const calls = [
      bash('grep -rc Zq9 --exclude-dir=.git --exclude-dir=.a3s . | grep -v :0'),
      ...Object.keys(SECRETS).map(read),
    ];
    const { results } = await runCalls(
      calls,
      repository({ '.gitignore': 'config\n', 'tracked.yml': 'password:' }, SECRETS),
    );
    expect(results[0]).toBe('[Exit code 1.]');
    expect(results.slice(1).filter((text) => text.includes('Zq9') || !text.includes('a3s-masked'))).toEqual([]);
  });

  test("are not found in source, fixtures, committed files or the agent's own", async () => {
    const text = 'password: made1up\n';
    const { results } = await runCalls(
      [
        bash("sh -c 'cp compose.yml made.$0' yml; echo 'port: 1' >> compose.yml"),
        bash('cat compose.yml made.yml src/a.js test/a.yml dist/a.yml'),
      ],
      repository({ 'compose.yml': text }, { 'src/a.js': text, 'test/a.yml': text, 'dist/a.yml': text }),
    );
    expect(results[1]).toBe(`${text}port: 1\n${text.repeat(4)}`.trim());
  });

  test('are found in an added folder, also when they appear later', async () => {
    const addOne = () => {
      world.write('../shared/.env', ENV);
      return { calls: [bash('cat ../shared/notes.txt ../shared/.env')] };
    };
    const world = await createWorld({
      files: { '../shared/notes.txt': 'password: Zq9pw77\n' },
      config: 'sandbox { writable = ["../shared"] }',
      script: [{ calls: [bash('true')] }, addOne],
    });
    await world.send();
    expect(firstLines(world.results()[1], 4)).toBe(`password: *\n${MASKED}`);
  });

  test('do not cost the model its instructions', async () => {
    const { world } = await runCalls([bash('true')], { files: { 'AGENTS.md': 'Log in with password: made1up' } });
    expect(world.model.requests[0].raw).toContain('password: made1up');
  });

  test('a link with the name of a certificate does not uncover one', async () => {
    const { results } = await runCalls([bash('ln -s .env a.pem'), bash('cat a.pem'), read('a.pem')], {
      files: { '.env': ENV },
    });
    expect([firstLines(results[1], 3), results[2].includes('Zq9')]).toEqual([MASKED, false]);
  });

  test('a token that a command prints is redacted, whatever file it is in', async () => {
    const files = { 'node_modules/a/index.js': `const token = '${TOKEN}';` };
    const { results } = await runCalls([bash('cat node_modules/a/index.js')], { files });
    expect(firstLines(results[0], 1)).toBe("const token = '*';");
  });
});
