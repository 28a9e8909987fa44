import { expect, test } from 'vitest';
import { MASK } from '../../src/runtime/permissions/secrets/mask.ts';
import { call } from '../support/model.js';
import { createWorld, runCalls } from '../support/world.js';

const read = (file_path) => call('read', { file_path });
const edit = (old_string, new_string) => call('edit', { file_path: 'api/src/a.js', old_string, new_string });
const write = (file_path, content) => call('write', { file_path, content });
const sent = (world) => world.model.requests.at(-1).raw;

const SECRET = 'Zq9made4up7Value';
const [TOKEN, OTHER] = ['Zq9a', 'Zq9b'].map((part) => `ghp_${part.repeat(9)}`);
const SOURCE = `\ufeffconst key = "${SECRET}"; // 密\r\nconst db = 'app:Zq9pw77@db';\r\nuse('${TOKEN}', '${OTHER}');\r\n`;
const files = { 'api/.env': `API_KEY=${SECRET}\nDB_URL=postgres://app:Zq9pw77@db/shop\n`, 'api/src/a.js': SOURCE };

/** Reads the source, and then makes the calls that `next` builds from its masks and its text. */
async function afterReading(next) {
  const step = () => {
    const [shown] = world.results();
    return { calls: next(shown.match(MASK), shown.replace(/^\d+\t|\[a3s.*/gm, '').trim()) };
  };
  const world = await createWorld({ files, script: [{ calls: [read('api/src/a.js')] }, step] });
  await world.send();
  expect(sent(world)).not.toContain('Zq9');
  return world;
}

test.each([
  ['read', read('api/src/a.js')],
  ['grep', call('grep', { pattern: 'const|use' })],
])('%s masks the secrets in source, before any command has run', async (_, step) => {
  const { world, results } = await runCalls([step], { files });
  expect(results[0].match(MASK)).toHaveLength(4);
  expect(sent(world)).not.toContain('Zq9');
});

test('edits and rewrites keep each value, byte for byte', async () => {
  const world = await afterReading(([, , token, other], text) => [
    write('api/src/a.js', `${text.replace('const db', 'let db')}\n`),
    edit(`'${token}', '${other}'`, `'${other}', '${token}'`),
    edit('const key', 'let key'),
  ]);
  expect(world.read('api/src/a.js')).toBe(
    SOURCE.replaceAll('const', 'let').replace(`'${TOKEN}', '${OTHER}'`, `'${OTHER}', '${TOKEN}'`),
  );
});

test('a mask is written to no other file, and no edit uncovers its value', async () => {
  const world = await afterReading(([key, , token]) => [
    write('b.js', key),
    edit(token, `x${token}`),
    edit('app:', 'app '),
    read('api/src/a.js'),
  ]);
  expect([world.exists('b.js'), world.read('api/src/a.js')]).toEqual([false, SOURCE]);
});

test("a reviewer's diff masks a secret beside the change, but not the agent's own token", async () => {
  const own = `ghp_${'Own1'.repeat(9)}`;
  const script = [{ calls: [edit('const key', `use('${own}'); let key`)] }, 'Done.', 'VERDICT: PASS'];
  const world = await createWorld({ files, script });
  await world.send('go', { verifierEnabled: true });
  expect(sent(world)).toMatch(new RegExp(`<change>.*${own}.*app:a3s-masked-`));
  expect(sent(world)).not.toContain('Zq9');
});

test("tokens that are committed, the agent's own or allowed are shown", async () => {
  const prepare = (world) => {
    world.initGit();
    world.write('open.js', SECRET);
    world.write('.env', `API_KEY=${SECRET}`);
  };
  const { results } = await runCalls([read('old.js'), write('own.js', OTHER), read('own.js'), read('open.js')], {
    files: { 'old.js': TOKEN },
    config: 'permissions { allow = ["read(open.js)"] }',
    prepare,
  });
  expect([results[0], results[2], results[3]]).toEqual([TOKEN, OTHER, SECRET].map((value) => `1\t${value}`));
});
