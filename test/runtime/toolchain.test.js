import { expect, test } from 'vitest';
import { mergePaths } from '../../src/runtime/permissions/boundary/startup-files.ts';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, runCalls } from '../support/world.js';

const bash = (command) => call('bash', { command });
const program = (text) => `#!/bin/sh\n${text}\n`;
const executable = (world) => world.sh('chmod -R +x ~');

const MANAGER = `export FROM_FILE=yes ACTIVE=default DEPLOY_TOKEN=hunter2 MYSQL_PWD=hunter2 STRIPE=sk_live_hunter2AbCdEf0123456789xyzXYZ
export PATH="$HOME/.tools/1/bin:$PATH"
_switch() { export PATH="$HOME/.nvm/$1/bin:$PATH"; }
use() { _switch "$1"; echo "using $1"; return 3; }
deploy() { curl -H "Authorization: Bearer ghp_hunter2AbCdEf0123456789xyzXYZ0123456789"; }
echo noise; echo x >> ~/reads`;
const versions = {
  '../home/.tools/1/bin/tool': program('cat "$(dirname "$0")/../lib/version"'),
  '../home/.tools/1/lib/version': 'one\n',
  '../home/.tools/1/diary': 'hunter2',
  '../home/.nvm/2/bin/tool': program('echo two'),
};

async function hasUsersShell(file, env) {
  const calls = [
    bash('tool; use 2; echo $?; tool'),
    bash('tool; echo $FROM_FILE $ACTIVE'),
    bash('deploy; env; declare -f; grep -rs hunter ~ /tmp'),
  ];
  const { world, results } = await runCalls(calls, {
    files: { ...versions, [`../home/${file}`]: MANAGER },
    env: { ACTIVE: 'chosen', ...env },
    prepare: executable,
  });
  expect(results.slice(0, 2)).toEqual(['one\nusing 2\n3\ntwo', 'one\nyes chosen']);
  expect(results[2]).not.toContain('hunter2');
  expect(world.read('../home/reads')).toBe('x\n');
}

describeWith('zsh', 'a user of zsh', (zsh) => {
  test('has its functions and variables, without secrets', () => hasUsersShell('.zshrc', { SHELL: zsh }));
});

describeWith('bubblewrap', "the user's shell", () => {
  test('lends its functions and variables, without secrets', () => hasUsersShell('.bashrc'));

  test('is not started by a turn without a command', async () => {
    const { world } = await runCalls([call('read', { file_path: 'f' })], {
      files: { f: '', '../home/.bashrc': MANAGER },
    });
    expect(world.exists('../home/reads')).toBe(false);
  });

  test('runs nothing from the workspace, and leaves the history whole', async () => {
    const history = 'ls\n'.repeat(900);
    const { world, results } = await runCalls([bash('echo $READ')], {
      files: {
        '.bashrc': 'touch ~/planted',
        'setup.sh': 'touch ~/planted',
        '../home/.bashrc': '. ./setup.sh; . ~/../work/setup.sh; export READ=yes',
        '../home/.bash_history': history,
      },
    });
    expect([results[0], world.exists('../home/planted'), world.read('../home/.bash_history')]).toEqual([
      'yes',
      false,
      history,
    ]);
  });

  test('that never finishes starting costs only its functions, and that is said', async () => {
    const { results } = await runCalls([bash('echo up; nvm')], { files: { '../home/.bashrc': 'exec true' } });
    expect(results[0]).toMatch(/^up\n.*start-up files of bash did not finish/s);
  });

  test("a3s adds no variable about colour, and git's numbered settings survive", async () => {
    const env = {
      TERM: 'xterm',
      GIT_CONFIG_COUNT: '2',
      GIT_CONFIG_KEY_0: 'user.name',
      GIT_CONFIG_VALUE_0: 'Ada',
      GIT_CONFIG_KEY_1: 'http.extraHeader',
      GIT_CONFIG_VALUE_1: 'Authorization: hunter2',
      SKIP_AUTH: 'true',
    };
    const { results } = await runCalls(
      [bash('echo $TERM x$NO_COLOR $SKIP_AUTH $GIT_CONFIG_VALUE_1; git config user.name')],
      { env },
    );
    expect(results).toEqual(['xterm x true\nAda']);
  });

  test("symlinks on PATH and a .venv's lead to their programs, and a planted one leads nowhere", async () => {
    const prepare = (world) => {
      world.env.PATH = `${world.path('bin')}:${world.home}/bin:${world.env.PATH}`;
      world.env.SSL_CERT_FILE = `${world.home}/company.crt`;
      executable(world);
      world.sh(`mkdir -p ~/bin bin .venv/bin venv/bin; ln -s 0.1 ~/opt/zig/current; ln -s ../opt/zig/current/zig ~/bin/zig
        ln -s ~/pythons/3/bin/python3 .venv/bin/python; ln -s ~/diary/a venv/bin/python; ln -s ~/diary/a bin/planted`);
    };
    const { results } = await runCalls(
      [bash('zig; .venv/bin/python; cat $SSL_CERT_FILE'), bash('cat bin/planted venv/bin/python')],
      {
        prepare,
        files: {
          '../home/opt/zig/0.1/zig': program('cat ~/opt/zig/0.1/std'),
          '../home/opt/zig/0.1/std': 'zig\n',
          '../home/pythons/3/bin/python3': program('cat ~/pythons/3/lib/python3/os.py'),
          '../home/pythons/3/lib/python3/os.py': 'python\n',
          '../home/company.crt': 'certificate',
          '../home/diary/a': 'hunter2',
        },
      },
    );
    expect(results[0]).toBe('zig\npython\ncertificate');
    expect(results[1]).not.toContain('hunter2');
  });
});

describeWith('bubblewrap', 'caches', (bubblewrap) => {
  const withoutOverlays = (world) => {
    world.write(
      '../old/bwrap',
      program(`case "$*" in *--overlay*) echo "bwrap: Unknown option" >&2; exit 1;; esac\nexec ${bubblewrap} "$@"`),
    );
    world.sh('chmod +x ../old/bwrap');
    world.env.PATH = `${world.path('../old')}:${world.env.PATH}`;
  };

  test('a read-only command sees what was downloaded since the last one', async () => {
    const crate = '~/.cargo/registry/src/new';
    const { results } = await runCalls([bash(`cat ${crate}`), bash(`echo here > ${crate}`), bash(`cat ${crate}`)], {
      files: { '../home/.cargo/registry/src/old': '' },
      session: { mode: 'accept' },
    });
    expect(results[2]).toBe('here');
  });

  test.each([
    ['with overlays', () => {}],
    ['without overlays', withoutOverlays],
  ])("%s, npm installs offline from the user's, and never writes to it", async (_, prepare) => {
    const world = await createWorld({
      files: { 'package.json': '{}', '../left/package.json': '{"name":"left","version":"1.0.0"}' },
    });
    const [{ integrity }] = JSON.parse(world.sh('cd ../left && npm pack --json && npm cache add ./left-1.0.0.tgz'));
    const left = { version: '1.0.0', resolved: 'https://registry.invalid/left.tgz', integrity };
    const dependencies = { left: '1.0.0' };
    world.write('package.json', JSON.stringify({ dependencies }));
    world.write(
      'package-lock.json',
      JSON.stringify({ lockfileVersion: 3, packages: { '': { dependencies }, 'node_modules/left': left } }),
    );
    const listing = () => world.sh('find ~/.npm -type f -exec cksum {} + | sort');
    const before = listing();
    prepare(world);
    const added = '~/.npm/_cacache/added';
    world.model.script = [
      {
        calls: [bash(`npm ci --offline --no-audit --silent; echo new > ${added}`), call('read', { file_path: added })],
      },
    ];
    await world.send();
    expect([world.results(), world.exists('node_modules/left'), listing()]).toEqual([
      ['[No output.]', '1\tnew'],
      true,
      before,
    ]);
  });
});

test.each([
  ['/venv/bin:/usr/bin', '/nvm/bin:/venv/bin:/usr/bin:/late', '/venv/bin:/nvm/bin:/usr/bin:/late'],
  ['/usr/local/bin:/usr/bin:/mine', '/nvm/bin:/usr/bin', '/nvm/bin:/usr/local/bin:/usr/bin:/mine'],
  ['/a:/b:/bin', '/b:/a::/bin', '/a:/b:/bin'],
])('a launch with PATH %s and start-up files that make it %s', (launched, fromFiles, merged) => {
  expect(mergePaths(launched, fromFiles)).toBe(merged);
});

describeWith('bubblewrap', 'an old nyc', () => {
  test('gets a home that it can write in, and other scripts do not', async () => {
    const manifest = { scripts: { cover: 'nyc tape', other: 'mkdir ~/.x' }, devDependencies: { nyc: '^10.3.2' } };
    const { results } = await runCalls([bash('npm run -s cover'), bash('npm run -s other')], {
      files: {
        'package.json': JSON.stringify(manifest),
        'node_modules/.bin/nyc': program('mkdir ~/.node-spawn-wrap-1 && echo covered'),
      },
      prepare: (world) => world.sh('chmod +x node_modules/.bin/nyc'),
    });
    expect(results).toEqual(['covered', expect.stringMatching(/Read-only file system.*HOME=\$TMPDIR/s)]);
  });
});

describeWith('bubblewrap', "a test's server", () => {
  test('is not published', async () => {
    const { world, results } = await runCalls([
      bash(`node -e "net.createServer().listen(0, () => setTimeout(() => process.exit(console.log('served')), 1300))"`),
    ]);
    expect([results, world.payloads('port_published')]).toEqual([['served'], []]);
  });
});
