// The clients are generated from the Node SDK. The check runs on this tree, and on copies to see what it catches.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ADAPTED } from '../../src/hosts/bridge/api.ts';
import * as sdk from '../../src/runtime/index.ts';
import { runNodeSync } from '../support/covered-commands.js';
import { ROOT, scratchFolder } from '../support/world.js';

const SLOW = { timeout: 240_000 };

const generateIn = (folder, ...args) => runNodeSync([join(folder, 'scripts/bridge/generate.mjs'), ...args]);

function copyOfProject() {
  const folder = scratchFolder();
  for (const name of ['src', 'scripts', 'sdk', 'package.json', 'tsconfig.json'])
    cpSync(join(ROOT, name), join(folder, name), {
      recursive: true,
      filter: (path) => path !== join(ROOT, 'sdk/rust/target'),
    });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const read = (path) => readFileSync(join(folder, path), 'utf8');
  const replace = (path, pattern, text) => writeFileSync(join(folder, path), read(path).replace(pattern, text));
  return {
    read,
    replace,
    /** Adds to the body that opens on the first line that starts so. */
    add: (path, start, text) => replace(path, new RegExp(`^${start}.*\\{$`, 'm'), `$&${text}`),
    generate: (...args) => generateIn(folder, ...args),
  };
}

test('the schema and the clients match the Node SDK', SLOW, () => {
  expect(generateIn(ROOT, '--check')).toMatchObject({ stderr: '', status: 0 });
});

test('each export of the SDK is an operation, unless it passes an in-process object or a client has its own', () => {
  const renamed = { Agent: 'createAgent', Harness: 'composeHarness', CONTEXT_EFFICIENT: 'contextEfficient' };
  const inHandshake = ['sdkCapabilities', 'sdkCapabilitiesSchema'];
  const inProcess = ['discoverConfig', 'listModels', 'openStore', 'openUserConfig', 'tryModel'];
  const asTypes = ['A3sError', 'EFFORTS', 'EVENT_ENVELOPE_V1_VERSION', 'MODES', 'TASK_PRIORITIES', 'readEvent'];
  const asValues = ['FileSessionStore', 'MemorySessionStore', 'S3WorkspaceBackend'];
  const operations = { ...ADAPTED.bridge, ...ADAPTED.session };
  const missing = Object.keys(sdk).filter((name) => !((renamed[name] ?? name) in operations));
  expect(missing.sort()).toEqual([...inHandshake, ...inProcess, ...asTypes, ...asValues].sort());
});

test('a client that lacks a member fails the check', SLOW, () => {
  const { replace, generate } = copyOfProject();
  replace('sdk/python/a3s_code/_api.py', 'def undo(', 'def _undo(');
  replace('sdk/go/methods_generated.go', ') Undo(', ') undo(');
  replace('sdk/rust/src/generated/methods.rs', 'fn undo(', 'fn _undo(');
  const stale = 'SDK: sdk/python/a3s_code/_api.py, sdk/go/methods_generated.go, sdk/rust/src/generated/methods.rs.';
  expect(generate('--check')).toMatchObject({ status: 1, stderr: expect.stringContaining(stale) });
});

test('new members fail the check until they are generated for the bridge and the clients', SLOW, () => {
  const { add, read, generate } = copyOfProject();
  add('src/runtime/sdk/agent.ts', 'export class Agent', 'countHerons(lakeName: string): string { return lakeName; }');
  add('src/runtime/sdk/session.ts', 'export class Session', 'get isFishing(): boolean { return true; }');
  add('src/runtime/sdk/options.ts', 'export interface SessionOptions', 'baitKind?: string;');
  add(
    'src/runtime/protocol/events.ts',
    'export interface EventPayloads',
    'bite: { fish: Integer; max_count: number };',
  );
  expect(generate('--check')).toMatchObject({ status: 1, stderr: expect.stringContaining('npm run generate') });
  expect(generate()).toMatchObject({ status: 0 });
  for (const [path, ...wanted] of [
    ['src/hosts/bridge/schema.json', '"agent_count_herons"', '"session_is_fishing"', '"bait_kind"'],
    [
      'sdk/python/a3s_code/_api.py',
      ' async def count_herons(self, lake_name: str) -> str',
      '  def is_fishing(self) -> bool',
    ],
    ['sdk/python/a3s_code/types.py', 'bait_kind: str | None', 'class BiteEvent:', ' fish: int\n    max_count: float'],
    ['sdk/go/methods_generated.go', 'CountHerons(ctx context.Context, lakeName string) (string, error)', 'IsFishing('],
    ['sdk/go/types_generated.go', 'BaitKind', 'decode[BiteEvent]', 'Fish     int64', 'MaxCount float64'],
    [
      'sdk/rust/src/generated/methods.rs',
      'fn count_herons(&self, lake_name: &str) -> Result<String>',
      'fn is_fishing(',
    ],
    [
      'sdk/rust/src/generated/types.rs',
      'fn with_bait_kind(',
      'Bite(BiteEvent)',
      'pub fish: i64,\n    pub max_count: f64',
    ],
  ])
    for (const text of wanted) expect(read(path)).toContain(text);
});

test('only what passes an in-process object may be omitted, and it must be named', SLOW, () => {
  const { add, generate } = copyOfProject();
  add('src/runtime/sdk/session.ts', 'export class Session', 'get liveLog() { return this.#state.log; }');
  add('src/hosts/bridge/api.ts', 'export const OMITTED', "'Session.undo': 'No time.',");
  const { status, stderr } = generate('--check');
  expect(status).toBe(1);
  expect(stderr).toContain('Session.liveLog is the in-process SessionLog');
  expect(stderr).toContain('Session.undo is in OMITTED, but it can cross');
});
