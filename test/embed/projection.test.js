import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shorten } from '../../src/runtime/agent/output/truncate.ts';
import { CONTEXT_EFFICIENT, MemorySessionStore } from '../../src/runtime/index.ts';
import { pinProjection } from '../../src/runtime/protocol/projection.ts';
import { call } from '../support/model.js';
import { createWorld, scratchFolder } from '../support/world.js';

const digest = (text) => `sha256:${createHash('sha256').update(text).digest('hex')}`;
const evidenceOf = ({ metadataJson }) => JSON.parse(metadataJson).a3s_tool_result_evidence;
const lines = (count, line = (n) => `line ${n}`) => Array.from({ length: count }, (_, n) => line(n)).join('\n');
const SMALL = { ...CONTEXT_EFFICIENT, maxOutputBytes: 2048, headBytes: 1024, tailBytes: 512, structuredSampleItems: 4 };

test.each([
  ['none', 'short', SMALL, /^short$/],
  ['head_tail', lines(5000), SMALL, /^line 0\n.*a3s:\/\/tool-output\/\w+\.txt.*line 4999$/s],
  ['bounded_preview', lines(5000), { maxOutputBytes: 2048 }, /^line 0\n.*use read or grep on it\.]$/s],
  [
    'deterministic_transform',
    `a\n${lines(5000, () => 'same')}\nz`,
    SMALL,
    /^a\nsame\n\[… repeated 4999 more times]\nz$/,
  ],
  [
    'deterministic_transform',
    `[${lines(900, (n) => `1234567890123456789${n},`)} "],"]`,
    SMALL,
    /"original_items":901.*\[12345678901234567890,12345678901234567891,1234567890123456789899,"],"]}$/,
  ],
  [
    'composite',
    `${lines(5000, () => 'same')}\n${lines(5000)}`,
    SMALL,
    /^same\n\[… repeated.*bytes left out.*line 4999$/s,
  ],
  ['head_tail', lines(50_000), undefined, /^line 0\n.*bytes left out.*line 49999$/s],
])(
  'a result with the loss mode %s has its evidence, and its original can be read (%#)',
  async (mode, text, policy, shown) => {
    const world = await createWorld({ files: { out: text } });
    const session = await world.session({ toolResultTransformPolicy: policy });
    const result = await session.tool('bash', { command: 'cat out' });
    const evidence = evidenceOf(result);
    const projected_bytes = Buffer.byteLength(result.output);
    expect(result.output).toMatch(shown);
    expect(projected_bytes).toBeLessThanOrEqual(policy?.maxOutputBytes ?? 48 * 1024);
    expect(evidence).toMatchObject({
      schema: 'a3s.code.tool-result-evidence.v1',
      loss_mode: mode,
      original_bytes: text.length,
      projected_bytes,
      original_estimated_tokens: Math.ceil(text.length / 4),
      content_digest: digest(text),
      projected_digest: digest(result.output),
      repeat_key: digest(text),
    });
    expect(world.payloads('tool_end')[0].metadata.a3s_tool_result_evidence).toEqual(evidence);
    if (mode === 'none') expect(evidence.content_ref).toBe(`inline:${digest(text)}`);
    else expect(await session.readFile(evidence.content_ref)).toBe(text);
  },
);

test('output that is too long to hold is still cut once, and saved whole', async () => {
  const session = await (await createWorld()).session({ toolResultTransformPolicy: SMALL });
  const result = await session.tool('bash', { command: 'seq 1500000' });
  expect(result.output).toMatch(/^1\n2\n[\d\n]+\[… \d+ bytes left out[^\]]+][\d\n]+1500000$/);
  expect(evidenceOf(result)).toMatchObject({ original_bytes: 10_888_896, loss_mode: 'head_tail' });
  expect(await session.grep('^750000$', evidenceOf(result).content_ref)).toMatch(/:750000:750000$/);
});

test('the model reads on at the reference, which leads nowhere else', async () => {
  const readOn = ({ results }) => {
    const [file_path] = /a3s:[^;]+/.exec(results[0]);
    const outside = 'a3s://tool-output/../../../../.a3s/config.acl';
    return { calls: [call('read', { file_path, offset: 2501 }), call('read', { file_path: outside })] };
  };
  const world = await createWorld({ script: [{ calls: [call('bash', { command: 'seq 5000' })] }, readOn] });
  await world.send('go', { toolResultTransformPolicy: SMALL });
  expect(world.results().slice(1)).toEqual([
    expect.stringMatching(/^2501\t2501\n.*Read on with offset=\d+\.]$/s),
    expect.stringContaining('Not run'),
  ]);
});

test('the log holds no evidence, a replay has it all the same, and a resume keeps to the policy', async () => {
  const world = await createWorld({
    script: [{ calls: [call('bash', { command: 'seq 5000' }), call('glob', { pattern: '*' })] }],
  });
  const sessionStore = new MemorySessionStore();
  const session = await world.session({ sessionStore, toolResultTransformPolicy: SMALL });
  await session.send('go');
  await session.close();
  expect(JSON.stringify(await sessionStore.load({ projectKey: '', sessionId: session.id }))).not.toContain('evidence');

  const agent = await world.agent();
  const resume = (toolResultTransformPolicy) =>
    agent.resumeSession(session.id, { sessionStore, toolResultTransformPolicy });
  await expect(resume(CONTEXT_EFFICIENT)).rejects.toThrow('a different toolResultTransformPolicy');
  await (await resume(SMALL)).close();
  const resumed = await resume(undefined);
  const replayed = (await resumed.replay()).filter(({ type }) => type === 'tool_end');
  expect(replayed.map(({ payload }) => payload.metadata)).toEqual(
    world.payloads('tool_end').map(({ metadata }) => metadata),
  );
  expect((await resumed.tool('bash', { command: 'seq 5000' })).output).toBe(world.results()[0]);
});

test('any text is brought within any policy, the same way each time, and a sample is JSON', () => {
  const folder = scratchFolder();
  const piece = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('\n', '😀', 'same line again\n'));
  const repeated = fc
    .array(fc.tuple(piece, fc.nat(200)))
    .map((runs) => runs.map(([text, n]) => text.repeat(n)).join(''));
  fc.assert(
    fc.property(repeated, fc.nat(1000), fc.nat(1000), fc.boolean(), (text, headBytes, tailBytes, foldRepeatedLines) => {
      const maxOutputBytes = Math.max(513, headBytes + tailBytes);
      const limit = {
        bytes: 0,
        folder,
        policy: pinProjection({ maxOutputBytes, headBytes, tailBytes, foldRepeatedLines }),
      };
      const result = shorten(text, limit);
      expect(Buffer.byteLength(result.text)).toBeLessThanOrEqual(maxOutputBytes);
      expect([result.text.includes('\ufffd') && !text.includes('\ufffd'), result.text.isWellFormed()]).toEqual([
        false,
        true,
      ]);
      expect([shorten(text, limit), result.loss === undefined]).toEqual([result, result.text === text]);
    }),
  );
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 2 }), fc.jsonValue({ maxDepth: 2 }), (first, last) => {
      const text = JSON.stringify([first, 'x'.repeat(9000), last], null, 1);
      const policy = pinProjection({ maxOutputBytes: 8000, structuredSampleItems: 2 });
      expect(JSON.parse(shorten(text, { bytes: 0, folder, policy }).text).items).toEqual(
        JSON.parse(JSON.stringify([first, last])),
      );
    }),
  );
});
