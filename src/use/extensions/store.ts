import { existsSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ifExists } from '../../runtime/base/errors.ts';
import { digestOf } from '../../runtime/base/fs/bytes.ts';
import { namesIn } from '../../runtime/base/fs/files.ts';
import { logSwallowed } from '../../runtime/base/logger.ts';
import { advanceGeneration } from '../../runtime/features/use/generation.ts';
import type { Diagnostic } from '../domain.ts';
import { UseError } from '../errors.ts';
import { useFolder } from '../host/host.ts';
import type { Manifest } from './manifest.ts';

export const RECEIPT = 'receipt.json';

export interface Receipt {
  schemaVersion: 1;
  manifest: Manifest;
  /** The package's folder, relative to the receipt. */
  root: string;
  /** The SHA-256 of each of its files. */
  digests: Record<string, string>;
}

export interface InstalledExtension extends Manifest {
  packageRoot: string;
  enabled: boolean;
  digests: Receipt['digests'];
}

const folder = () => join(useFolder(process.env), 'extensions');
export const linkTo = (id: string): string => join(folder(), id.replace('/', '+'));
/** It lies beside the package, so that an upgrade keeps it. */
const disabledMarker = (id: string) => `${linkTo(id)}+disabled`;

export function installedExtensions(): InstalledExtension[] {
  const links = namesIn(folder()).filter((name) => /^[^+.]+\+[^+.]+$/.test(name));
  return links.sort().map((name) => {
    const id = name.replace('+', '/');
    const enabled = !existsSync(disabledMarker(id));
    try {
      const place = resolve(folder(), readlinkSync(linkTo(id)));
      const { manifest, root, digests }: Receipt = JSON.parse(readFileSync(join(place, RECEIPT), 'utf8'));
      return { ...manifest, enabled, packageRoot: join(place, root), digests };
    } catch (error) {
      // It is listed as broken, and takes nothing else down.
      logSwallowed(`read the receipt of ${id}`, error);
      return { id, version: 'unknown', route: name, actions: [], enabled, packageRoot: linkTo(id), digests: {} };
    }
  });
}

/** By `publisher/name`, with or without `use/`, or by route. */
export const findExtension = (name: string): InstalledExtension | undefined =>
  installedExtensions().find(({ id, route }) => [id, `use/${id}`, route].includes(name));

export function extensionNamed(name: string): InstalledExtension {
  const found = findExtension(name);
  if (found) return found;
  throw new UseError(
    'use.extension.not_installed',
    `No extension ${name} is installed.`,
    'See `a3s use extension list`.',
  );
}

export function setEnabled({ id, enabled: was }: InstalledExtension, enabled: boolean): void {
  if (was === enabled) return;
  if (enabled) rmSync(disabledMarker(id), { force: true });
  else writeFileSync(disabledMarker(id), '');
  advanceGeneration(useFolder(process.env));
}

/** An extension is ready only while each of its files is as it was installed. */
export function diagnoseExtension({ id, version, packageRoot: path, digests }: InstalledExtension): Diagnostic {
  const isIntact = ([name, digest]: [string, string]) =>
    ifExists(() => digestOf(readFileSync(join(path, name)))) === digest;
  const files = Object.entries(digests);
  const changed = files.length === 0 ? RECEIPT : files.find((file) => !isIntact(file))?.[0];
  const about = { provider: id, version, path };
  if (!changed) return { ...about, readiness: 'ready', message: 'Its files are as they were installed.' };
  return {
    ...about,
    readiness: 'broken',
    message: `${changed} has changed since it was installed.`,
    suggestions: [`Run \`a3s install use/${id} --from PACKAGE --allow-unsigned --force\`.`],
  };
}
