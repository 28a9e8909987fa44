import { parseEnv } from 'node:util';
import toml from '@iarna/toml';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import yaml from 'yaml';
import { applyMasks, MASK, valuesToMask, withoutCredentials } from '../../src/runtime/permissions/secrets/mask.ts';

const maskSettings = (path, text) => applyMasks(text, valuesToMask(path, text));
const masked = (path, text) => maskSettings(path, text).replace(MASK, '*');
const TOKEN = `ghp_${'a1B2'.repeat(9)}`;

test.each([
  'PORT=4100',
  'export DEBUG=true # for now',
  'NODE_ENV=development',
  'API_URL=https://api.example.com/v1?page=2',
  'DB_USER=app',
  'AWS_REGION=us-east-1',
  'APP_NAME="My Shop"',
  'TOKEN_TTL=3600',
  'TLS_KEY=./certs/dev.pem',
  'API_KEY=',
  'API_KEY=$OTHER_KEY',
  'FIRST_SUPERUSER=admin@shop.test',
  '# Ask the team for a token',
])('a harmless line is kept: %s', (line) => expect(masked('.env', line)).toBe(line));

test.each([
  ['.env', 'A=hunter2\r\nB=swordfish # old\r\n', 'A=*\r\nB=* # old\r\n'],
  ['.env', '\ufeffPIN=1234', '\ufeffPIN=*'],
  ['.env', 'KEY="one\ntwo"\nPORT=1', 'KEY="*"\nPORT=1'],
  ['.env', '# OLD_TOKEN=hunter2\n# the password is hunter2', '# OLD_TOKEN=*\n# the password is *'],
  ['.env', 'DB=postgres://app:p@ss@localhost:5432/shop', 'DB=postgres://app:*@localhost:5432/shop'],
  ['.env', 'DB=postgres://app:a/b@db/shop', 'DB=postgres://app:*@db/shop'],
  ['.env', 'REDIS_URL=redis://:pw@h', 'REDIS_URL=redis://:*@h'],
  ['.env', 'HOOK_URL=https://h.test/T1/q7Zx9LmP2vRt8KwB?token=abc', 'HOOK_URL=https://h.test/T1/*?token=*'],
  ['.dev.vars', `APP_NAME=${TOKEN}`, 'APP_NAME=*'],
  ['.npmrc', 'registry=https://r.test/\n//r.test/:_authToken=abc', 'registry=https://r.test/\n//r.test/:_authToken=*'],
  ['a.properties', 'db.password one\\\n  two\nport: 80', 'db.password *\\\n  *\nport: 80'],
  [
    'a.toml',
    '[db]\npin = 1234\nport = 5432 # x\nkeys = [\n "a",\n]',
    '[db]\npin = "*"\nport = 5432 # x\nkeys = [\n "*",\n]',
  ],
  [
    'a.yml',
    'db:\n  adapter: pg\n  password: |\n    a: b\n  pool: 5',
    'db:\n  adapter: pg\n  password: |\n    *\n  pool: 5',
  ],
  ['a.yml', 'a: &x { token: b c, port: 1 }\nb:\n- pass: "x" # y', 'a: &x { token: *, port: 1 }\nb:\n- pass: "*" # y'],
  ['a.ini', 'port = 80 ; web\npassword = a ; b', 'port = 80 ; web\npassword = *'],
  ['a.tfstate', '{"version":4,"o":{"value":"swordfish"}}', '{"version":4,"o":{"value":"*"}}'],
  [
    'a.xml',
    '<s><username>me</username><password>a&amp;b</password></s>',
    '<s><username>me</username><password>*</password></s>',
  ],
  ['a.config', '<add key="Password" value="abc"/>', '<add key="Password" value="*"/>'],
  ['notes.txt', `deploy with ${TOKEN} on Monday`, 'deploy with * on Monday'],
])('%s: %j', (path, text, expected) => expect(masked(path, text)).toBe(expected));

test.each([
  ['.npmrc', 'registry=https://r.test/\n//r.test/:_authToken=abc\nfoo=b4r\n', 'registry=https://r.test/\nfoo=b4r\n'],
  ['pip.conf', '[global]\nindex-url = https://me:pw@r.test/simple\n', '[global]\nindex-url = https://r.test/simple\n'],
  ['settings.xml', '<server><id>a1</id><password>pw</password></server>', '<server><id>a1</id></server>'],
  ['.yarnrc.yml', 'npmAuthToken: "abc"\nnodeLinker: pnp\n', 'nodeLinker: pnp\n'],
])('credentials are left out of %s', (path, text, expected) => expect(withoutCredentials(path, text)).toBe(expected));

test.each([
  ['a.json', JSON],
  ['a.toml', toml],
  ['a.yml', yaml],
])('a masked %s parses, keeps its settings and has no secret', (path, format) => {
  const secret = fc.string({ unit: fc.constantFrom(...'ab1 \n"\'\\#:=,[]{}-密') }).map((text) => `Zq9${text}Zq9`);
  fc.assert(
    fc.property(secret, secret, fc.nat(65_535), (password, other, port) => {
      const text = maskSettings(path, format.stringify({ db: { password, port }, list: [{ tokens: [other] }], port }));
      expect(text).not.toContain('Zq9');
      expect(format.parse(text)).toMatchObject({ db: { port }, list: [{ tokens: [expect.any(String)] }], port });
    }),
  );
});

test('a masked .env keeps its names', () => {
  const line = fc.tuple(fc.constantFrom('', '"', "'"), fc.stringMatching(/^[\w =:/@$-]*$/));
  fc.assert(
    fc.property(fc.array(line), fc.constantFrom('\n', '\r\n'), (lines, end) => {
      const text = lines.map(([quote, value], n) => `KEY_${n}=${quote}Zq9${value}Zq9${quote}`).join(end);
      expect(maskSettings('.env', text)).not.toContain('Zq9');
      expect(Object.keys(parseEnv(maskSettings('.env', text)))).toEqual(Object.keys(parseEnv(text)));
    }),
  );
});
