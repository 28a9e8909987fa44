import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../setup.mjs';

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

export const PACKAGE = readJson(root, 'package.json');
/** The name of each platform in an archive's name, by Node's names for it. */
export const TARGETS = readJson(root, 'src/runtime/features/update/targets.json');

export const folderName = (target) => `a3s-v${PACKAGE.version}-${target}`;
export const archiveName = (target) => `${folderName(target)}.${target.includes('windows') ? 'zip' : 'tar.gz'}`;
