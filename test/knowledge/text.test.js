import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secrets } from '../../src/runtime/config/secrets.ts';
import { parseMemory } from '../../src/runtime/features/knowledge/memory-item.ts';
import { withoutSecrets } from '../../src/runtime/features/knowledge/secret-text.ts';
import { configOf } from '../../src/runtime/sdk/config-sections.ts';
import { piecesOf } from '../../src/runtime/workspace/search/passages.ts';
import { queryTermsOf, termsOf } from '../../src/runtime/workspace/search/terms.ts';

const mask = (text) => withoutSecrets(text, new Secrets(configOf(undefined, {})));

test.each([
  ['use ghp_', 'a1'.repeat(18)],
  ['AKIA', 'IOSFODNN7EXAMPLE'],
  ['postgres://app:', 'swordfish', '@db/app'],
  ['my password is ', 'hunter2'],
  ['the password for the staging db is ', 'Tr0ub4dor'],
  ['password: ', 'swordfish'],
  ['DB_PASSWORD=', 'swordfish'],
  ['STRIPE_KEY=', 'abc123def456'],
  ['{"api_key": "', 'abcdefghij', '"}'],
  ['数据库密码是', 'abc12345'],
  ['Authorization: Bearer ', 'abcdef0123456789abcdef'],
  ['-----BEGIN RSA PRIVATE KEY-----\n', 'MIIE'],
  ['it is ', 'q7Zx9LmP2vRt8KwB4nYc6HdF1sGj3TaE'],
])('a secret is taken out: %s', (before, secret, after = '') => {
  expect(mask(before + secret + after)).not.toContain(secret);
});

test.each([
  'The password is kept in the vault',
  'The token is refreshed every hour',
  'API_KEY=$OPENAI_API_KEY',
  'const token = await getToken();',
  'password: string',
  'Fixed in 4265100a512b5f65226d4e41a016881d014ca58d9',
  'Call createWorkbenchForSubagentSession2WithLimits first',
  'Use sk-learn-style-estimators-everywhere',
  '密码是用环境变量传入的',
])('ordinary text is kept: %s', (text) => expect(mask(text)).toBe(text));

test.each([
  ['deployments', 'deployed'],
  ['running', 'runs'],
  ['caches', 'caching'],
  ['parseConfig', 'config'],
  ['ＡＰＩ接口', 'api'],
  ['项目的目的', '目的'],
])('%s is found by %s', (text, query) => expect(termsOf(text)).toEqual(expect.arrayContaining(queryTermsOf(query))));

test('a text has every term that it would be searched by, and its pieces lose nothing', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'ab Zé\n中文的_1') }), (text) => {
      const terms = termsOf(text);
      for (const term of queryTermsOf(text)) expect(terms).toContain(term);
      const joined = Array.from(piecesOf(text, 4), (piece) => piece.text).join('');
      expect(joined.replace(/\s/g, '')).toBe(text.replace(/\s/g, ''));
    }),
  );
});

test('any JSON is a usable memory, or is refused with a reason', () => {
  const fields = ['content', 'tags', 'importance', 'timestamp', 'memory_type', 'metadata'];
  const item = fc.record(Object.fromEntries(fields.map((key) => [key, fc.jsonValue()])), { requiredKeys: [] });
  fc.assert(
    fc.property(fc.oneof(item, fc.jsonValue()), (value) => {
      let parsed;
      try {
        parsed = parseMemory('id', JSON.stringify(value));
      } catch ({ message }) {
        return void expect(message).toMatch(/^(its? |a newer)/);
      }
      expect(parsed).toMatchObject({ id: 'id', content: expect.any(String), tags: expect.any(Array) });
    }),
  );
});
