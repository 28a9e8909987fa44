// Fails on an import that goes against the layers of docs/architecture.md, or that closes a cycle between folders.
// It also fails if a client imports another that it must not know, or the runtime past its entry points.
// Type imports count too. `node scripts/layers.mjs TEXT` shows only the problems that mention TEXT.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The runtime's folders. Each may import its own row and the rows above it. */
const ROWS = [
  ['base'],
  ['protocol'],
  ['config', 'providers', 'workspace', 'permissions', 'sandbox'],
  ['agent'],
  ['tools'],
  ['features'],
  ['backends'],
  ['sdk'],
];
/** All that a client may import from the runtime. A path that ends in `/` is a folder. */
const ENTRY_POINTS = [
  // The SDK, which alone the package exports.
  'src/runtime/index.ts',
  // Helpers that know nothing of agents.
  'src/runtime/base/async/',
  'src/runtime/base/diagnostics/index.ts',
  'src/runtime/base/fs/',
  'src/runtime/base/errors.ts',
  'src/runtime/base/home.ts',
  'src/runtime/base/integer.ts',
  'src/runtime/base/logger.ts',
  'src/runtime/base/net/tls-trust.ts',
  'src/runtime/base/process/programs.ts',
  'src/runtime/base/process/shell-output.ts',
  'src/runtime/base/strings.ts',
  'src/runtime/base/validate.ts',
  // The core, by subject.
  'src/runtime/sdk/tool-info.ts',
  'src/runtime/protocol/index.ts',
  'src/runtime/config/index.ts',
  'src/runtime/sdk/config-sections.ts',
  'src/runtime/providers/index.ts',
  'src/runtime/workspace/index.ts',
  'src/runtime/workspace/edit/encoding.ts',
  'src/runtime/permissions/rules/grant-flags.ts',
  'src/runtime/sandbox/shell/probe.ts',
  'src/runtime/sandbox/shell/trials.ts',
  // Features and backends that have commands of their own. Load them with `import()`.
  'src/runtime/features/background/index.ts',
  'src/runtime/features/background/listing.ts',
  'src/runtime/features/claude/index.ts',
  'src/runtime/features/flows/library.ts',
  'src/runtime/features/goals/index.ts',
  'src/runtime/features/login/os-sign-in.ts',
  'src/runtime/features/mcp/servers.ts',
  'src/runtime/features/publish/index.ts',
  'src/runtime/features/release/manifest.ts',
  'src/runtime/features/research/viewer.ts',
  'src/runtime/features/service/index.ts',
  'src/runtime/features/skills/scan.ts',
  'src/runtime/features/update/index.ts',
  'src/runtime/features/use/capabilities.ts',
  'src/runtime/features/use/host-path.ts',
  'src/runtime/features/worktrees/index.ts',
  'src/runtime/sdk/fleet-worker.ts',
  'src/runtime/backends/fleet/placement.ts',
  'src/runtime/backends/stores/mirrored.ts',
];
/** What each part of src may import from outside itself. Each host is a part of its own. */
const MAY_IMPORT = {
  runtime: [],
  launch: ENTRY_POINTS,
  text: ENTRY_POINTS,
  tui: [...ENTRY_POINTS, 'src/text/'],
  hosts: [...ENTRY_POINTS, 'src/text/'],
  cli: [...ENTRY_POINTS, 'src/text/', 'src/tui/', 'src/hosts/'],
  use: [
    ...ENTRY_POINTS,
    'src/text/',
    'src/cli/',
    'src/runtime/base/',
    'src/runtime/protocol/',
    // The reader of ACL, for an extension's manifest.
    'src/runtime/config/document.ts',
    'src/runtime/config/readers.ts',
    // What a session and the host agree on.
    'src/runtime/features/use/generation.ts',
    'src/runtime/features/use/protocol.ts',
  ],
};
const ACYCLIC = ['src/runtime', 'src/tui', 'src/use'];
const RELATIVE_IMPORT = /\b(?:from|import|module)\s*\(?\s*'(\.[^']+)'/g;

/** Every relative import under `root`/src, as a pair of paths from `root`. */
export function readImports(root) {
  return readdirSync(join(root, 'src'), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => `src/${name.replaceAll('\\', '/')}`)
    .flatMap((file) =>
      [...readFileSync(join(root, file), 'utf8').matchAll(RELATIVE_IMPORT)].map(([, target]) => [
        file,
        posix.join(posix.dirname(file), target),
      ]),
    );
}

export const findProblems = (imports) => [
  ...new Set([...undeclaredImports(imports), ...wrongWayImports(imports), ...cycles(imports)]),
];

function undeclaredImports(imports) {
  return imports.flatMap(([from, to]) => {
    const [ownFolder, part] = /^src\/([^/]+)\/(?:(?<=hosts\/)[^/]+\/)?/.exec(from) ?? ['src/'];
    const allowed = [ownFolder, ...(MAY_IMPORT[part] ?? [])];
    const isAllowed = !to.startsWith('src/') || allowed.some((each) => to.startsWith(each));
    return isAllowed ? [] : `${from} imports ${to}, which is no entry point for it`;
  });
}

/** The entry points at the top of the runtime come after every row. A folder with no row has -1. */
function rowOf(path) {
  const [, folder] = /^src\/runtime\/([^/]+)\//.exec(path) ?? [];
  return folder ? ROWS.findIndex((row) => row.includes(folder)) : ROWS.length;
}

function wrongWayImports(imports) {
  return imports.flatMap(([from, to]) => {
    const homeless = [from, to].find((path) => rowOf(path) < 0);
    if (homeless) return `${homeless} is in no layer`;
    const isWrongWay = to.startsWith('src/runtime/') && rowOf(to) > rowOf(from);
    return isWrongWay ? `${from} imports ${to}, of a later layer` : [];
  });
}

/** Within each folder, its subfolders and its own files (as one node) must not form a cycle. */
function cycles(imports) {
  const edges = new Map();
  for (const [from, to] of imports) {
    const isChecked = ACYCLIC.some((folder) => [from, to].every((path) => path.startsWith(`${folder}/`)));
    const nodes = isChecked && rowOf(to) <= rowOf(from) && nodesOf(from, to);
    if (!nodes) continue;
    const [source, target] = nodes;
    const targets = edges.get(source) ?? edges.set(source, new Map()).get(source);
    targets.set(target, [...(targets.get(target) ?? []), `${from} imports ${to}`]);
  }
  const reaches = (node, goal, seen = new Set()) =>
    node === goal ||
    (!seen.has(node) && [...(edges.get(node)?.keys() ?? [])].some((next) => reaches(next, goal, seen.add(node))));
  return [...edges].flatMap(([source, targets]) =>
    [...targets]
      .filter(([target]) => reaches(target, source))
      .map(([target, all]) => `${source} -> ${target} is part of a cycle (${all.length} imports, as ${all[0]})`),
  );
}

/** What two files belong to in the deepest folder that holds both, unless they share a folder. */
function nodesOf(...files) {
  const [first, second] = files.map((file) => [...file.split('/').slice(0, -1), '*']);
  const depth = first.findIndex((name, n) => name !== second[n]);
  return depth < 0 ? undefined : [first, second].map((names) => names.slice(0, depth + 1).join('/'));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const imports = readImports(fileURLToPath(new URL('..', import.meta.url)));
  const problems = findProblems(imports).filter((each) => each.includes(process.argv[2] ?? ''));
  for (const problem of problems.sort()) console.error(problem);
  process.exitCode = problems.length > 0 ? 1 : 0;
}
