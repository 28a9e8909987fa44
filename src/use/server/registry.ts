import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ifExists } from '../../runtime/base/errors.ts';
import { digestOf, writeAtomically } from '../../runtime/base/fs/bytes.ts';
import { locateHome } from '../../runtime/base/home.ts';
import { generationOf } from '../../runtime/features/use/generation.ts';
import type { Capability, Registry } from '../../runtime/features/use/protocol.ts';
import { diagnoseExtension, type InstalledExtension, installedExtensions } from '../extensions/store.ts';
import { DOMAINS } from '../host/domains.ts';
import { diagnose, openDomain, useFolder } from '../host/host.ts';

const POLL_MS = 500;

export async function snapshot(): Promise<Registry> {
  // Read first, so that a change during the snapshot is seen as a newer generation.
  const generation = generationOf(useFolder(process.env));
  const builtIn = await Promise.all(Object.keys(DOMAINS).map(describeDomain));
  const capabilities = [...builtIn, ...installedExtensions().map(describeExtension)];
  return { schemaVersion: 1, generation, revision: digestOf(JSON.stringify(capabilities)), capabilities };
}

/** Waits until the registry differs from what the caller has seen, by default from what it is now. */
export async function watch(
  seen: Partial<Pick<Registry, 'generation' | 'revision'>>,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<{ changed: boolean; registry: Registry }> {
  const deadline = Date.now() + timeoutMs;
  let registry = await snapshot();
  const { generation = registry.generation, revision = registry.revision } = seen;
  for (;;) {
    const changed = registry.generation > generation || registry.revision !== revision;
    if (changed || Date.now() >= deadline) return { changed, registry };
    await sleep(Math.min(POLL_MS, deadline - Date.now()), undefined, { signal });
    registry = await snapshot();
  }
}

async function describeDomain(route: string): Promise<Capability> {
  const [{ version, skill }, { readiness, message, suggestions }] = await Promise.all([
    openDomain(route),
    diagnose(route),
  ]);
  return {
    id: `use/${route}`,
    route,
    version,
    origin: 'built-in',
    enabled: true,
    readiness,
    message,
    suggestions,
    surfaces: ['cli', 'mcp', 'skill'],
    // A new provider does not restart the server, which may hold open pages and unsaved documents.
    mcp: { target: route, transport: 'stdio', revision: version },
    skills: [writeSkillFile(skill)],
  };
}

/** A built-in skill is handed over as an extension's is. */
function writeSkillFile(skill: string): { path: string; sha256: string } {
  const sha256 = digestOf(skill);
  const path = join(locateHome(process.env).cache, 'use-skills', sha256.slice(0, 16), 'SKILL.md');
  if (ifExists(() => readFileSync(path, 'utf8')) !== skill) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeAtomically(path, skill, { flush: false });
  }
  return { path, sha256 };
}

export function describeExtension(extension: InstalledExtension): Capability {
  const { id, route, version, enabled, packageRoot, digests, mcp, skill } = extension;
  const { readiness, message, suggestions } = diagnoseExtension(extension);
  return {
    id: `use/${id}`,
    route,
    version,
    origin: 'extension',
    enabled,
    readiness,
    message,
    suggestions,
    packageRoot,
    surfaces: (['cli', 'mcp', 'skill'] as const).filter((surface) => extension[surface]),
    // Each install has a folder of its own.
    mcp: mcp && { target: route, transport: 'stdio', revision: digestOf(packageRoot) },
    skills: skill && [{ path: join(packageRoot, skill.path), sha256: digests[skill.path] ?? '' }],
  };
}
