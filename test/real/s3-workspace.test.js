import { spawnSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import iconv from 'iconv-lite';
import { expect, onTestFinished, test } from 'vitest';
import { MemorySessionStore, S3WorkspaceBackend } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { BUCKET, PASSWORD, S3_KEYS } from '../support/store-servers.js';
import { bucketOf, describeServer, installedProject, slowLink, uniqueName } from '../support/stores.js';
import { createWorld, until } from '../support/world.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const edit = (file_path, old_string, new_string) => call('edit', { file_path, old_string, new_string });
const patchOf = (...lines) => ({ patch: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') });
const has = (text) => expect.stringContaining(text);

describeServer('s3', 'a workspace in a bucket', (server) => {
  async function open(objects = {}, { backend, session: options, ...rest } = {}) {
    const prefix = uniqueName();
    const bucket = bucketOf(server);
    const put = (name, ...content) => bucket.put(`${prefix}/${name}`, ...content);
    const get = async (name, encoding = 'utf8') => (await bucket.get(`${prefix}/${name}`))?.toString(encoding);
    await Promise.all(Object.entries(objects).map(([name, content]) => put(name, content)));
    const world = await createWorld(rest);
    const plain = { bucket: BUCKET, prefix, endpoint: server.url, ...S3_KEYS, searchEnabled: true, ...backend };
    const session = await world.session({ workspaceBackend: new S3WorkspaceBackend(plain), ...options });
    return { world, session, bucket, prefix, plain, put, get };
  }

  test('the model reads, searches and edits it, and is told where it is', async () => {
    const calls = [
      call('ls', {}),
      call('read', { file_path: 'src/你好 a+b#?%.ts' }),
      call('grep', { pattern: '\\p{Han}+', include: '*.ts' }),
      call('glob', { pattern: '**/*.ts' }),
      edit('./src/../src/你好 a+b#?%.ts', 'one', 'two'),
      call('write', { file_path: 'new/b.txt', content: '' }),
    ];
    const objects = {
      'src/你好 a+b#?%.ts': 'one 中文\n',
      'AGENTS.md': 'Be brief.',
      '.gitignore': 'out/\n',
      'out/c.ts': '中',
    };
    const config = 'verify { commands = ["true"] }';
    const { world, session, get, prefix } = await open(objects, {
      script: [{ calls }],
      files: { 'AGENTS.md': 'Local.' },
      config,
    });
    await session.send('go');
    expect(world.results()).toEqual([
      'out/\nsrc/\n.gitignore\nAGENTS.md',
      '1\tone 中文',
      'src/你好 a+b#?%.ts:1:one 中文',
      'src/你好 a+b#?%.ts',
      'Updated src/你好 a+b#?%.ts (+1 -1).',
      has('Created new/b.txt'),
    ]);
    expect([await get('src/你好 a+b#?%.ts'), await get('new/b.txt')]).toEqual(['two 中文\n', '']);
    const [{ raw, body }] = world.model.requests;
    expect(raw).toMatch(new RegExp(`s3://${BUCKET}/${prefix}/.*Be brief`));
    expect(raw).not.toMatch(new RegExp(`Local\\.|${world.base}`));
    expect(
      body.tools.map((tool) => tool.function.name).filter((name) => /^(ls|bash|process|download|code_)/.test(name)),
    ).toEqual(['ls']);
    expect(world.payloads('agent_end')[0].verification_summary).toMatchObject({
      status: 'unverified',
      reason: 'No check can run on a bucket.',
      changed_files: ['new/b.txt', 'src/你好 a+b#?%.ts'],
    });
    expect([readdirSync(world.workspace), readdirSync(session.workspace)]).toEqual([['AGENTS.md'], []]);
    await expect(session.undo()).rejects.toThrow('cannot be undone');
  });

  test('an edit keeps every other byte, and the metadata', async () => {
    const forms = (word) => ({
      gbk: iconv.encode(`第一行，中文内容。\r\n${word}\r\n没有换行`, 'gbk'),
      utf16: Buffer.from(`\ufeffa\r\n${word}\r\n`, 'utf16le'),
      mixed: Buffer.from(`\ufeffa\r\n${word}\nb\r\n`),
    });
    const { session, put, get, bucket, prefix } = await open(forms('old'));
    for (const [name, bytes] of Object.entries(forms('new'))) {
      expect((await session.editFile(name, 'old', 'new')).error).toBeUndefined();
      expect(await get(name, 'hex')).toBe(bytes.toString('hex'));
    }
    const kept = { 'content-type': 'text/html', 'cache-control': 'max-age=5', 'x-amz-meta-owner': 'me' };
    await put('page', 'old\n', kept);
    await session.patchFile('page', '@@ -1 +1 @@\n-old\n+new\n');
    expect(await session.readFile('page')).toBe('new\n');
    expect(Object.fromEntries((await bucket.send(`${prefix}/page`)).headers)).toMatchObject(kept);
  });

  test('a change made while the user decides is a version_conflict', async () => {
    const { world, session, put, get } = await open(
      { a: 'old\n' },
      {
        script: [{ calls: [edit('a', 'old', 'mine')] }],
        session: { mode: 'default', confirmationPolicy: { enabled: true } },
      },
    );
    const running = session.send('go');
    const { tool_id, diffs } = await until(() => world.payloads('confirmation_required')[0]);
    expect([diffs.length, await get('a')]).toEqual([1, 'old\n']);
    await put('a', 'old\ntheirs\n');
    await session.confirmToolUse(tool_id, true);
    await running;
    expect([world.payloads('tool_end')[0].error_kind, await get('a')]).toEqual(['version_conflict', 'old\ntheirs\n']);
  });

  test('a write over what changed since the model read it is a version_conflict', async () => {
    const { session, put, get } = await open({ a: 'old' });
    await session.governedTool('read', { file_path: 'a' });
    await put('a', 'theirs');
    const { errorKindJson } = await session.governedTool('write', { file_path: 'a', content: 'mine' });
    expect([errorKindJson, await get('a')]).toEqual(['{"type":"version_conflict"}', 'theirs']);
  });

  test.each([
    ['changes', { a: 'old\n', b: 'old\n' }, ['*** Update File: b', '-old', '+new']],
    ['creates', { a: 'old\n' }, ['*** Add File: b', '+new']],
  ])('someone who %s a file at the last moment wins, and the whole patch is taken back', async (_, objects, lines) => {
    const endpoint = await slowLink(
      server.url,
      ({ method, url }) => method === 'PUT' && url.endsWith('/b') && put('b', 'theirs'),
    );
    const { session, put, get } = await open(objects, { backend: { endpoint } });
    const patch = patchOf('*** Update File: a', '*** Move to: moved', '-old', '+new', ...lines);
    expect((await session.tool('apply_patch', patch)).error).toBe('version_conflict');
    expect(await Promise.all(['a', 'moved', 'b'].map((name) => get(name)))).toEqual(['old\n', undefined, 'theirs']);
  });

  test('rules, modes and secret files hold', async () => {
    const objects = { 'private/a': 'word', '.env': 'word', 'open/a': 'word' };
    const { session, get } = await open(objects, {
      config: 'permissions { deny = ["read(private/**)", "edit(open/**)"] }',
    });
    const attempts = [
      ['read', { file_path: 'open/../private/a' }],
      ['read', { file_path: '.env' }],
      ['write', { file_path: 'open/a', content: '' }],
      ['write', { file_path: '.git/config', content: '' }],
    ];
    for (const attempt of attempts) expect((await session.governedTool(...attempt)).error).toBe('denied');
    expect((await session.governedTool('grep', { pattern: 'word' })).output).toBe('open/a:1:word');
    for (const mode of ['plan', 'default']) {
      await session.setMode(mode);
      expect((await session.governedTool('write', { file_path: 'b', content: '' })).error).toBe('denied');
    }
    expect([await get('open/a'), await get('b')]).toEqual(['word', undefined]);
  });

  test('no tool, subagent or script reaches a local file, a shell, or beyond the prefix', async () => {
    const script = [{ calls: [call('read', { file_path: 'local' }), call('bash', { command: 'true' })] }];
    const { world, session, bucket, prefix } = await open(
      {},
      { files: { local: 'async function run() { return "private words"; }' }, script },
    );
    await bucket.put(`${prefix}-beside/a`, 'private words');
    const places = [
      world.path('local'),
      '~/../work/local',
      `../${prefix}-beside/a`,
      `s3://${BUCKET}/${prefix}-beside/a`,
    ];
    for (const path of places) {
      for (const [name, args] of [
        ['read', { file_path: path }],
        ['write', { file_path: path, content: '' }],
        ['grep', { pattern: '.', path }],
        ['ls', { path }],
        ['program', { path }],
        ['flow', { path }],
      ])
        expect([name, (await session.tool(name, args)).output]).toEqual([name, has('outside the workspace')]);
    }
    for (const name of ['bash', 'BASH', 'process', 'git', 'download', 'code_symbols'])
      expect((await session.tool(name, { command: 'true' })).output).toContain('there is no shell');
    expect((await session.shell('cat local')).output).toContain('there is no shell');
    await session.task({ agent: 'general', prompt: 'go' });
    expect(world.results()).toEqual([has('local does not exist'), has('there is no shell')]);
    expect((await session.task({ agent: 'use', prompt: 'go' })).error).toBeDefined();
    expect(JSON.stringify(world.events)).not.toContain('private words');
  });

  test('a backslash leads past no rule and out of no prefix, and a file never becomes a folder', async () => {
    const { session, prefix, bucket } = await open(
      { 'private/a': 'word', file: 'kept' },
      { config: 'permissions { deny = ["read(private/**)"] }' },
    );
    const output = async (name, args) => (await session.governedTool(name, args)).output;
    expect(await output('read', { file_path: 'private\\a' })).toContain('no backslash');
    expect(await output('write', { file_path: '..\\beside', content: '' })).toContain('no backslash');
    expect(await output('write', { file_path: 'file/x/y', content: '' })).toContain('as file is a file');
    expect(await bucket.keys(prefix)).toEqual([`${prefix}/file`, `${prefix}/private/a`]);
  });

  test('search is off unless asked for, and says what it leaves out', async () => {
    const objects = {
      'a/one': 'apple pear\n',
      'a/two': 'pear\n',
      large: 'apple'.repeat(100),
      binary: 'apple\0',
      'p.png': Buffer.from(PIXEL, 'base64'),
    };
    const off = await open(objects, { backend: { searchEnabled: undefined } });
    expect(await off.session.toolNames()).not.toContain('grep');
    await expect(off.session.glob('*')).rejects.toThrow('searchEnabled');
    expect((await off.session.tool('read', { file_path: `s3://${BUCKET}/${off.prefix}/p.png` })).content[1].data).toBe(
      PIXEL,
    );
    const read = async (file_path) => (await off.session.tool('read', { file_path })).output;
    expect(await read('.')).toMatch(/is a folder.*\na\/\nbinary\nlarge\np\.png$/);
    for (const name of ['a', 'nothing']) expect(await read(name)).toContain('ls');

    const { session, put } = await open(objects, { backend: { maxReadBytes: 100, maxSearchItems: 4 } });
    const output = async (name, args) => (await session.tool(name, args)).output;
    expect(await output('grep', { pattern: 'apple' })).toMatch(
      /^a\/one:1:apple pear\s+\[1 file over 100 bytes went unsearched/,
    );
    expect(await output('read', { file_path: 'large' })).toContain('maxReadBytes');
    expect(await output('search', { mode: 'bm25', query: 'apple pear', path: 'a' })).toMatch(/^a\/one:1:.*\na\/two:1:/);
    expect(await output('grep', { pattern: 'pear', path: 'a/two' })).toBe('a/two:1:pear');
    expect(await output('grep', { pattern: '(' })).toContain('regex parse error');
    expect(await output('grep', { pattern: 'x', path: 'nothing' })).toBe('nothing does not exist.');
    await put('more', '');
    expect(await output('grep', { pattern: 'apple' })).toContain('Narrow it');
  });

  test('long output is saved, and can be read back', async () => {
    const lines = Array.from({ length: 290 }, (_, n) => `${n} ${'x'.repeat(300)}`);
    const { session } = await open({ a: lines.join('\n') });
    const { outputFile } = (await session.tool('grep', { pattern: 'x' })).details;
    expect((await session.tool('read', { file_path: outputFile, offset: 150, limit: 1 })).output).toContain(
      `a:151:${lines[150]}`,
    );
  });

  test('plain JSON will do, a resume needs it again, and the secret is never shown or stored', async () => {
    const { world, plain, prefix } = await open(
      { notes: PASSWORD },
      { script: [{ calls: [call('read', { file_path: 'notes' })] }] },
    );
    const [agent, sessionStore] = [await world.agent(), new MemorySessionStore()];
    const options = { sessionStore, workspaceBackend: JSON.parse(JSON.stringify(plain)) };
    const session = agent.session(`s3://${BUCKET}/${prefix}`, options);
    await session.send('go');
    await session.close();
    const stored = await sessionStore.load({ projectKey: '', sessionId: session.id });
    expect(JSON.stringify(stored) + inspect(new S3WorkspaceBackend(plain))).not.toContain(PASSWORD);
    await expect(agent.resumeSession(session.id, { sessionStore })).rejects.toThrow('workspace is a bucket');
    expect((await (await agent.resumeSession(session.id, options)).ls()).output).toBe('notes');
    for (const wrong of [{ buckets: 'x' }, { secretAccessKey: undefined }, { maxReadBytes: 0 }])
      expect(() => new S3WorkspaceBackend({ ...plain, ...wrong })).toThrow(
        expect.objectContaining({ code: 'INVALID_ARGUMENT' }),
      );
    expect(() => agent.session('.', { ...options, verify: ['true'] })).toThrow('no shell');
  });

  test('a wrong key, a missing bucket and a server that hangs are explained', async () => {
    const failureWith = async (backend) =>
      (await open({}, { backend })).session.send('go').catch(({ message }) => message);
    expect(await failureWith({ secretAccessKey: 'wrong' })).toContain('SignatureDoesNotMatch');
    expect(await failureWith({ bucket: 'nowhere' })).toContain('NoSuchBucket');
    onTestFinished(server.thaw);
    server.freeze();
    expect(await failureWith({ timeoutMs: 200 })).toContain('no answer within 0.2 s');
  });

  describeWith('store-clients', "with the AWS SDK's client", (modules) => {
    test('an installed a3s edits and searches', async () => {
      const { world, prefix, get } = await open({ a: 'old\r\n' });
      const cwd = installedProject(modules);
      writeFileSync(
        join(cwd, 'main.mjs'),
        `import { Agent, S3WorkspaceBackend } from 'a3s-code';
        import { S3Client } from '@aws-sdk/client-s3';
        const credentials = ${JSON.stringify(S3_KEYS)};
        const client = new S3Client({ endpoint: '${server.url}', region: 'us-east-1', forcePathStyle: true, credentials });
        const workspaceBackend = new S3WorkspaceBackend({ client, bucket: '${BUCKET}', prefix: '${prefix}', searchEnabled: true });
        const session = (await Agent.create()).session('bucket', { workspaceBackend });
        await session.editFile('a', 'old', 'new');
        await session.writeFile('b', 'newer');
        console.log(await session.grep('new'));
        await session.close();`,
      );
      const { stdout, stderr } = spawnSync(process.execPath, ['main.mjs'], {
        cwd,
        env: world.env,
        encoding: 'utf8',
        timeout: 55_000,
      });
      expect(stdout, stderr).toMatch(/^a:1:new\r?\nb:1:newer\n$/);
      expect(await get('a')).toBe('new\r\n');
    });
  });
});
