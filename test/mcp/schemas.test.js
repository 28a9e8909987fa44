import fc from 'fast-check';
import { expect, test } from 'vitest';
import { portableSchema } from '../../src/runtime/agent/foreign-schema/portable.ts';
import { ODD, stdioServer, textOf } from '../support/mcp.js';
import { createWorld } from '../support/world.js';

/** What Anthropic, OpenAI, Gemini, Moonshot or llama.cpp is reported to refuse. */
function expectPortable({ description: _, anyOf, ...schema }) {
  if (anyOf) {
    expect(schema).toEqual({});
    return anyOf.forEach(expectPortable);
  }
  const { type, items, properties = {}, required = [], additionalProperties = true, enum: values, ...rest } = schema;
  expect(rest).toEqual({});
  expect(type).toMatch(/^(string|number|integer|boolean|object|array)$/);
  expect(items !== undefined).toBe(type === 'array');
  for (const value of values ?? []) expect([type, typeof value, value === '']).toEqual(['string', 'string', false]);
  for (const name of Object.keys(properties))
    expect([type, name]).toEqual(['object', expect.stringMatching(/^[\w.-]{1,64}$/)]);
  expect(Object.keys(properties)).toEqual(expect.arrayContaining(required));
  [items ?? [], Object.values(properties), additionalProperties === true ? [] : additionalProperties]
    .flat()
    .forEach(expectPortable);
}

const $defs = { Node: { type: 'object', properties: { next: { $ref: '#/$defs/Node' } } }, 'a/b': { type: 'boolean' } };
const string = { type: 'string' };

test.each([
  [{ type: ['string', 'null'] }, { ...string, description: '(nullable: true)' }],
  [
    { anyOf: [string, { type: 'null' }], description: 'A.' },
    { ...string, description: 'A. (nullable: true)' },
  ],
  [{ enum: [1, 2] }, { type: 'number', description: '(one of: [1,2])' }],
  [{ const: 'a' }, { ...string, enum: ['a'] }],
  [
    { ...string, pattern: '\\d', properties: { a: string } },
    { ...string, description: '(pattern: "\\\\d")' },
  ],
  [{ prefixItems: [string, { type: 'number' }] }, { type: 'array', items: { anyOf: [string, { type: 'number' }] } }],
  [
    { $ref: '#/$defs/a~1b', description: 'B.' },
    { type: 'boolean', description: 'B.' },
  ],
  [{ $ref: '#/$defs/Node' }, { type: 'object', properties: { next: { type: 'object', additionalProperties: true } } }],
  [
    { allOf: [{ properties: { a: string }, required: ['a', 'gone'] }, { properties: { b: string } }] },
    { type: 'object', properties: { a: string, b: string }, required: ['a'] },
  ],
])('%j is offered as %j', (given, offered) => {
  expect(portableSchema({ $defs, properties: { x: given } }).properties.x).toEqual(offered);
});

test('any schema is offered in a form that no provider is known to refuse', () => {
  const name = fc.oneof(fc.constantFrom('a', '$filter', '名', '', 'n'.repeat(70), '__proto__'), fc.string());
  const type = fc.constantFrom('string', 'integer', 'object', 'array', 'null', 'Float');
  const { schema } = fc.letrec((tie) => {
    const child = fc.oneof({ maxDepth: 2, depthIdentifier: 'schema' }, fc.jsonValue({ maxDepth: 1 }), tie('schema'));
    const few = (item) => fc.array(item, { maxLength: 3 });
    const keywords = {
      type: fc.oneof(type, few(type)),
      properties: fc.dictionary(name, child, { maxKeys: 3 }),
      required: few(name),
      items: child,
      additionalProperties: child,
      oneOf: few(child),
      allOf: few(child),
      enum: few(fc.jsonValue({ maxDepth: 1 })),
      $ref: fc.constantFrom('#', '#/properties/a', '#/nowhere', 'https://example.com/s'),
    };
    return { schema: fc.record(keywords, { requiredKeys: [] }) };
  });
  fc.assert(
    fc.property(schema, (given) => expectPortable(portableSchema(given))),
    { seed: 1, numRuns: 200 },
  );
});

test('references that double at each step stay small', () => {
  const step = (n) => ({
    properties: Object.fromEntries([...'abcdefgh'].map((key) => [key, { $ref: `#/$defs/${n + 1}` }])),
  });
  const offered = portableSchema({ ...step(-1), $defs: Array.from({ length: 50 }, (_, n) => step(n)) });
  expect(JSON.stringify(offered).length).toBeLessThan(300_000);
});

test('names that were changed for the provider reach the server as its own, and an array comes back', async () => {
  const world = await createWorld({ config: stdioServer('odd', [ODD, 'odata']) });
  const session = await world.session();
  await (await (await session.extension('mcp')).servers()).settle();
  await session.send('go');
  const { parameters } = world.model.requests[0].body.tools
    .map((each) => each.function)
    .find(({ name }) => name === 'mcp__odd__query');
  expectPortable(parameters);
  const [filter, rows] = Object.keys(parameters.properties);
  const [id] = Object.keys(parameters.properties[rows].items.anyOf[0].properties);

  const args = { [filter]: 'a', rows: [{ [id]: 1, _id: 2 }], tags: '[1]' };
  const received = '[{"$filter":"a","rows":[{"$id":1,"_id":2}],"tags":[1]}]';
  expect(textOf(await session.governedTool('mcp__odd__query', args))).toBe(received);
  expect(
    textOf(await session.governedTool('mcp_call', { tool: 'mcp__odd__query', arguments: JSON.parse(received)[0] })),
  ).toBe(received);
});
