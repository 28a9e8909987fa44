import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const numbered = (count) => Array.from({ length: count }, (_, n) => `line ${n + 1}\n`).join('');
const finding = (file, line, severity = 'high') => ({ file, line, severity, reason: `Wrong at ${line}.` });
const answer = (...findings) => JSON.stringify({ findings });
const diffIn = ({ raw }) =>
  /<diff>\n(.*)\n<\/diff>/s.exec(
    JSON.parse(raw)
      .messages.flatMap(({ content }) => content)
      .map((part) => part?.text ?? part)
      .join('\n'),
  )?.[1];
const reviewIn = async (world, ...flags) => JSON.parse((await world.run(['review', '--json', ...flags])).stdout);

async function changedWorld({ files, ...options }) {
  const world = await createWorld({ files: { 'a.js': numbered(40), ...files }, ...options });
  world.initGit();
  world.sh("sed -i 's/^line 20$/changed/' a.js");
  return world;
}

test('the reviewer gets the diff at once, cannot write, and only findings on its lines count', async () => {
  const script = [
    { calls: [call('write', { file_path: 'x', content: 'x' })] },
    answer(finding('new 文.js', 1, 'low'), finding('./a.js', 20), finding('a.js', 1), finding('b.js', 1)),
    'Fixed.',
  ];
  const world = await changedWorld({ script });
  world.write('new 文.js', 'fresh\r\n');
  const { data } = await reviewIn(world, '--mode', 'auto');
  expect(diffIn(world.model.requests[0])).toMatch(/=== a.js \(changed\).*\n\t-line 20\n20\t\+changed\n.*1\t\+fresh/s);
  expect(data.findings).toEqual([finding('a.js', 20), finding('new 文.js', 1, 'low')]);
  expect(data.dropped).toEqual([finding('a.js', 1), finding('b.js', 1)]);
  const tools = JSON.parse(world.model.requests[0].raw).tools.map((tool) => tool.function.name);
  expect(tools.filter((name) => /^(read|write|edit|web_.*)$/.test(name))).toEqual(['read']);
  expect(world.exists('x')).toBe(false);
  await world.run(['-c', '-p', 'fix these']);
  expect(world.model.requests.at(-1).raw).toContain('a.js:20: high: Wrong at 20.');
});

test("--base reads the branch's own work, whatever git's config says, and runs nothing from it", async () => {
  const files = { 'gone.js': 'old\n', 'é "q".js': numbered(9), '.gitattributes': '* diff=x filter=x\n' };
  const world = await changedWorld({ script: [answer(finding('gone.js', 1), finding('ü b.js', 10))], files });
  world.sh(`git branch base && git rm -q gone.js && git mv 'é "q".js' 'ü b.js' && echo more >> 'ü b.js' && git commit -qam work
    git checkout -q base && echo theirs > theirs.js && git add . && git commit -qm theirs && git checkout -q -
    for key in diff.external diff.x.textconv filter.x.clean; do git config $key 'touch ran; cat'; done
    git config diff.noprefix true; git config color.ui always; touch a.js`);
  const { data } = await reviewIn(world, '--base', 'base');
  expect(data).toMatchObject({ files: ['a.js', 'gone.js', 'ü b.js'], dropped: [] });
  expect(data.findings).toHaveLength(2);
  expect(world.exists('ran')).toBe(false);
  expect((await world.run(['__complete', '--', 'review', '--base', 'b'])).stdout).toBe('words\nbase\t\n');
});

test('secrets, denied files, binaries and lock files stay out, and are named', async () => {
  const pem = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const files = { 'private/plan.txt': `hunter2\n${numbered(3)}`, id_rsa: pem, 'a.png': '\0a' };
  const world = await changedWorld({ script: [answer()], files });
  world.sh(`echo DB_PASSWORD=velvet-otter-hill > .env; echo 'use("velvet-otter-hill")' >> a.js; echo x > Cargo.lock
    git mv private/plan.txt plan.txt; echo x >> plan.txt; rm id_rsa; echo b >> a.png; ln -s .env link`);
  const { data } = await reviewIn(world, '--deny', 'read(private/**)');
  expect(data.skipped.map(({ file }) => file)).toEqual(
    expect.arrayContaining(['.env', 'Cargo.lock', 'a.png', 'plan.txt']),
  );
  for (const secret of ['hunter2', 'velvet-otter-hill', pem.split('\n')[3]])
    expect(world.model.requests[0].raw).not.toContain(secret);
});

test('a large change is shared among reviewers, and one past the limit is refused unread', async () => {
  const world = await changedWorld({ script: () => answer(), modelConfig: 'limit { context = 20000 }' });
  const write = (count) => Array.from({ length: count }, (_, n) => world.write(`f${n}.js`, numbered(900)));
  write(2);
  expect((await reviewIn(world)).data.files).toEqual(['a.js', 'f0.js', 'f1.js']);
  expect(world.model.requests).toHaveLength(2);
  write(10);
  expect((await reviewIn(world)).error.message).toContain('too large');
  expect(world.model.requests).toHaveLength(2);
});

test('no repository, no change, a wrong base and no answer are each said', async () => {
  const world = await createWorld({ script: () => 'Looks fine.', files: { 'a.js': 'a\n' } });
  expect((await reviewIn(world)).error.message).toContain('needs git');
  world.initGit();
  expect(await world.run(['review'])).toMatchObject({ code: 0, stdout: 'There is nothing to review.\n' });
  expect((await reviewIn(world, '--base=--all')).error.message).toContain('knows no commit');
  expect(world.model.requests).toEqual([]);
  world.sh('git checkout -q --orphan unborn');
  expect(await world.run(['review'])).toMatchObject({ code: 1, stderr: expect.stringContaining('not finished') });
});

test('/review prints the findings, unless the project has a /review of its own', async () => {
  const world = await changedWorld({ script: [answer(finding('a.js', 20), finding('a.js', 1)), 'Own.'] });
  await world.terminal(['/review']).sees(/a.js:20: high: Wrong at 20.*does not show the line:\na.js:1: high/s);
  world.write('.claude/commands/review.md', 'Use our checklist.');
  await world.terminal(['--trust', '/review']).sees('Own.');
  expect(world.model.requests.at(-1).raw).toContain('Use our checklist.');
});

test('a change of type or mode, and an empty file, are shown as what they are', async () => {
  const world = await changedWorld({
    script: [answer(finding('b.js', 3))],
    files: { 'b.js': numbered(3), 'run.sh': 'x\n' },
  });
  world.sh('ln -sf a.js b.js; chmod +x run.sh; touch empty; git add empty');
  const { data } = await reviewIn(world);
  expect(data).toMatchObject({ files: ['a.js', 'b.js', 'empty', 'run.sh'], findings: [finding('b.js', 3)] });
  expect(diffIn(world.model.requests[0])).toMatch(/empty \(new\).*run.sh \(changed, mode 100644 to 100755\)/s);
});
