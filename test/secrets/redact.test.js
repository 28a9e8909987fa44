import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MASK, valuesToMask } from '../../src/runtime/permissions/secrets/mask.ts';
import { RedactingStream, Redactions, tokenRedactor } from '../../src/runtime/permissions/secrets/redact.ts';

const text = 'API_KEY="Zq9 made/up"\nPIN=1234\nDB_PASSWORD=postgres\n';
const KEY = `-----BEGIN RSA PRIVATE KEY-----\n${'Zq9b'.repeat(16)}\nZq9c\n-----END RSA PRIVATE KEY-----`;

function redact(pieces) {
  const values = new Redactions();
  values.add({ text }, valuesToMask('.env', text));
  const stream = new RedactingStream([values, tokenRedactor(() => false)]);
  return [...pieces.map((piece) => stream.write(piece)), stream.write('', true)].join('').replace(MASK, '*');
}

test.each([
  ['Zq9 made/up, Zq9%20made%2Fup, WnE5IG1hZGUvdXA=', '*, *, *'],
  ['PIN=1234 in 1234 ms; DB_PASSWORD=postgres for postgres', 'PIN=* in 1234 ms; DB_PASSWORD=* for postgres'],
  [`a ghp_${'Zq9a'.repeat(9)} b \x1b[1msk-proj-${'Zq9a'.repeat(9)}`, 'a * b \x1b[1m*'],
  [`${KEY}\nafter`, '-----BEGIN RSA PRIVATE KEY-----\n*\n-----END RSA PRIVATE KEY-----\nafter'],
  [
    'npm_config_strict_ssl_option task-0123456789abcdef0123 --',
    'npm_config_strict_ssl_option task-0123456789abcdef0123 --',
  ],
])('%j is redacted the same, wherever it is split', (output, expected) => {
  fc.assert(
    fc.property(fc.array(fc.nat(output.length)), (cuts) => {
      const edges = [0, ...cuts.toSorted((a, b) => a - b)];
      expect(redact(edges.map((edge, n) => output.slice(edge, edges[n + 1])))).toBe(expected);
    }),
  );
});
