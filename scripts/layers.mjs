// Fails on an import that goes against the layers of docs/architecture.md, or that closes a cycle between folders.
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
const ACYCLIC = ['src/runtime', 'src/use'];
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

export const findProblems = (imports) => [...new Set([...wrongWayImports(imports), ...cycles(imports)])];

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
