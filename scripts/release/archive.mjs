import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { root } from '../setup.mjs';
import { shipCodeCache } from './code-cache.mjs';
import { licencesOf } from './licences.mjs';
import { archiveName, folderName, PACKAGE, readJson, TARGETS } from './names.mjs';
import { inspectNode } from './node.mjs';

const IS_WINDOWS = process.platform === 'win32';
/** Of dist/, what only users of the SDK need. */
const NOT_SHIPPED = ['types', 'sdk', 'bundled.json', '.built', '.parts.json'];

/** Only for this platform: the code cache has to be made by the very Node that will read it. */
export async function buildArchive(folder, nodeFile) {
  const platform = `${process.platform}-${process.arch}`;
  const target = TARGETS[platform];
  if (!target) throw new Error(`There is no release for ${platform}, only for ${Object.keys(TARGETS).join(', ')}.`);
  if (!/^\d+\.\d+\.\d+$/.test(PACKAGE.version))
    throw new Error(`${PACKAGE.version} is not a stable version. Give package.json one such as 1.2.3.`);
  const node = inspectNode(nodeFile);

  const scratch = mkdtempSync(join(tmpdir(), 'a3s-release-'));
  const partial = join(folder, `.${archiveName(target)}.partial`);
  try {
    const stage = join(scratch, folderName(target));
    console.error(`Packing a3s ${PACKAGE.version} with Node ${node.version}…`);
    const shippedNode = fill(stage, node);
    await shipCodeCache(stage, shippedNode, join(scratch, 'home'));
    mkdirSync(folder, { recursive: true });
    pack(stage, partial);
    renameSync(partial, join(folder, archiveName(target)));
  } finally {
    for (const path of [scratch, partial]) rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  }
}

function fill(stage, node) {
  const copy = (from, to, filter) => cpSync(from, join(stage, to), { recursive: true, dereference: true, filter });
  const dependencies = Object.entries(readJson(root, 'package-lock.json').packages)
    .filter(([path, { dev, devOptional }]) => path && !dev && !devOptional && existsSync(join(root, path)))
    .map(([path]) => path);
  const dist = readdirSync(join(root, 'dist')).filter((name) => !NOT_SHIPPED.includes(name));
  const paths = [
    ...dist.map((name) => `dist/${name}`),
    'bin/package.json',
    // The manual, and all that it links to.
    ...PACKAGE.files.filter((path) => path !== 'bin' && path !== 'dist'),
  ];
  for (const path of [...paths, ...dependencies]) copy(join(root, path), path, (file) => !file.endsWith('.d.ts'));

  // Node is kept out of bin/, so that it shadows nobody's own if that is put on PATH.
  const shippedNode = join('node', 'bin', IS_WINDOWS ? 'node.exe' : 'node');
  copy(node.file, shippedNode);
  copy(join(root, 'bin/a3s'), 'bin/a3s.js');
  if (IS_WINDOWS) writeFileSync(join(stage, 'bin/a3s.cmd'), `@"%~dp0..\\${shippedNode}" "%~dp0a3s.js" %*\r\n`);
  else copy(join(root, 'scripts/release/a3s.sh'), 'bin/a3s');

  const { name, version, type, imports } = PACKAGE;
  writeFileSync(join(stage, 'package.json'), `${JSON.stringify({ name, version, type, imports }, null, 2)}\n`);
  const packages = [...readJson(root, 'dist/bundled.json'), ...dependencies].map((path) => join(root, path));
  writeFileSync(join(stage, 'THIRD-PARTY-LICENSES.txt'), licencesOf(node, packages));
  return join(stage, shippedNode);
}

function pack(stage, file) {
  const [parent, top] = [dirname(stage), basename(stage)];
  const files = {};
  for (const path of readdirSync(stage, { recursive: true }).concat('').sort()) {
    const stats = statSync(join(stage, path));
    // The builder's umask is not the users' business.
    chmodSync(join(stage, path), stats.mode & 0o100 ? 0o755 : 0o644);
    if (IS_WINDOWS && stats.isFile()) files[`${top}/${path.replaceAll('\\', '/')}`] = readFileSync(join(stage, path));
  }
  if (IS_WINDOWS) return writeFileSync(file, zipSync(files));
  const owner = process.platform === 'darwin' ? ['--uid=0', '--gid=0'] : ['--owner=0', '--group=0'];
  // On macOS tar would add a ._ file for each file with attributes.
  const env = { ...process.env, COPYFILE_DISABLE: '1' };
  execFileSync('tar', ['-czf', file, '--format=ustar', '--numeric-owner', ...owner, '-C', parent, top], { env });
}
