import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { digestOf, writeAtomically } from '../../runtime/base/fs/bytes.ts';
import { replaceFolder } from '../../runtime/base/install/staging.ts';
import { advanceGeneration } from '../../runtime/features/use/generation.ts';
import type { Installed } from '../domain.ts';
import { UseError } from '../errors.ts';
import { isBuiltIn, useFolder } from '../host/host.ts';
import { unpack } from '../install/packages.ts';
import { filesIn } from '../install/provider.ts';
import { invalidManifest, MANIFEST, readManifest } from './manifest.ts';
import { diagnoseExtension, findExtension, linkTo, RECEIPT, type Receipt } from './store.ts';

const MAX_BYTES = 512 * 2 ** 20;
/** The words that `a3s use` takes for its own commands. */
const RESERVED = ['capability', 'doctor', 'extension', 'mcp', 'help'];

export interface ExtensionRequest {
  from: string;
  version?: string;
  force?: boolean;
  dryRun?: boolean;
  allowUnsigned?: boolean;
  signal: AbortSignal;
}

/** Nothing in the package is run, and nothing reaches the data folder until all of it has been checked. */
export async function installExtension(id: string, request: ExtensionRequest): Promise<Installed> {
  const { from, force, dryRun, allowUnsigned, signal } = request;
  if (!allowUnsigned)
    throw new UseError(
      'use.extension.trust_required',
      `${from} is not signed, and its programs would run with all your rights.`,
      'If you trust it, add --allow-unsigned.',
    );
  const scratch = mkdtempSync(join(tmpdir(), 'a3s-extension-'));
  try {
    await unpack(from, scratch, { maxBytes: MAX_BYTES, signal });
    const root = packageIn(scratch);
    const receipt = await examine(id, root, request.version);
    const { version, cli, mcp } = receipt.manifest;
    const present = findExtension(id);
    const isSame =
      present &&
      isDeepStrictEqual(present.digests, receipt.digests) &&
      diagnoseExtension(present).readiness === 'ready';
    const result = { changed: Boolean(force || !isSame), path: join(linkTo(id), receipt.root), version };
    if (dryRun || !result.changed) return result;

    await replaceFolder(linkTo(id), async (stage) => {
      const target = join(stage, receipt.root);
      mkdirSync(target);
      await unpack(root, target, { signal });
      // A zip made on Windows has no modes.
      for (const program of [cli, mcp]) if (program) chmodSync(join(target, program.executable), 0o755);
      writeAtomically(join(stage, RECEIPT), JSON.stringify(receipt));
    });
    advanceGeneration(useFolder(process.env));
    return result;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** An archive often holds one folder, and the package in that. */
function packageIn(folder: string): string {
  const inner = readdirSync(folder).filter((name) => existsSync(join(folder, name, MANIFEST)));
  return existsSync(join(folder, MANIFEST)) || inner.length !== 1 ? folder : join(folder, ...inner);
}

async function examine(id: string, root: string, wanted: string | undefined): Promise<Receipt> {
  const manifest = await readManifest(root);
  const { route, version } = manifest;
  if (manifest.id !== id)
    throw invalidManifest(`The package is ${manifest.id}, not ${id}.`, `Install it as use/${manifest.id}.`);
  if (wanted && wanted !== version)
    throw new UseError('use.install.version_unavailable', `The package is version ${version}, not ${wanted}.`);
  const owner = RESERVED.includes(route) || isBuiltIn(route) ? 'A3S Use itself' : findExtension(route)?.id;
  if (owner && owner !== id)
    throw new UseError('use.extension.route_conflict', `The route ${route} belongs to ${owner}.`, 'Give it another.');
  const names = filesIn(root).filter((name) => !name.split('/').includes('.git'));
  const digests = Object.fromEntries(names.map((name) => [name, digestOf(readFileSync(join(root, name)))]));
  return { schemaVersion: 1, manifest, root: 'package', digests };
}
