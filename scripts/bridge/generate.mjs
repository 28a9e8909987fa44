// `npm run generate`: writes the bridge's schema and the clients' declarations. `--check` only fails if they are stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../setup.mjs';
import { flatten } from './flatten.mjs';
import { go } from './go.mjs';
import { python } from './python.mjs';
import { reflect } from './reflect.mjs';
import { rust } from './rust.mjs';

/** A line for each operation, event and object, without what only the clients need. */
function schema({ operations, events, objects }) {
  const lean = (key, value) => (key === 'doc' || key === 'title' ? undefined : value);
  const lines = (table) =>
    Object.keys(table)
      .sort()
      .map((name) => `"${name}": ${JSON.stringify(table[name], lean)}`)
      .join(',\n');
  return `{"operations": {\n${lines(operations)}\n}, "events": {\n${lines(events)}\n}, "objects": {\n${lines(objects)}\n}}\n`;
}

try {
  const surface = await reflect(root);
  const client = flatten(surface);
  const files = { 'src/hosts/bridge/schema.json': schema(surface), ...python(client), ...go(client), ...rust(client) };
  const read = (path) =>
    existsSync(join(root, path)) && readFileSync(join(root, path), 'utf8').replaceAll('\r\n', '\n');
  const stale = Object.keys(files).filter((path) => read(path) !== files[path]);
  if (process.argv.includes('--check') && stale.length > 0)
    throw new Error(`These do not match the Node SDK: ${stale.join(', ')}.\nRun \`npm run generate\`.`);
  for (const path of stale) writeFileSync(join(root, path), files[path]);
} catch (error) {
  console.error(error.constructor === Error ? error.message : error);
  process.exitCode = 1;
}
