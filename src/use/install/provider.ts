import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { writeAtomically } from '../../runtime/base/fs/bytes.ts';
import type { UnpackOptions } from '../../runtime/base/install/archive.ts';
import { replaceFolder } from '../../runtime/base/install/staging.ts';
import { logSwallowed } from '../../runtime/base/logger.ts';
import { advanceGeneration } from '../../runtime/features/use/generation.ts';
import type { Host, Installed, Source, Work } from '../domain.ts';
import { UseError } from '../errors.ts';

export interface Provider {
  /** Pinned. Change it whenever a download changes. */
  version: string;
  downloads: (Source & {
    /** Where it goes, inside the provider's folder: a file, or with `unpack` a folder. */
    to: string;
    /** It is a tar.gz or zip. An npm package needs `strip: 1`. */
    unpack?: Pick<UnpackOptions, 'strip' | 'keep'>;
  })[];
  /** Finishes or checks the staged folder. If it throws, nothing is installed. The folder is never moved afterwards. */
  finish?(stage: string, work: Work): Promise<void>;
}

const RECEIPT = '.receipt.json';

export const providerFolder = ({ dataDir }: Host): string => join(dataDir, 'provider');

/** What is installed, if anything. It is `intact` if each file is still there, at its size. */
export function installedProvider(host: Host): { path: string; version: string; intact: boolean } | undefined {
  const path = providerFolder(host);
  if (!existsSync(path)) return undefined;
  try {
    const { version, sizes } = JSON.parse(readFileSync(join(path, RECEIPT), 'utf8'));
    const intact = Object.entries(sizes).every(([name, size]) => sizeOf(join(path, name)) === size);
    return { path, version, intact };
  } catch (error) {
    logSwallowed("read a provider's receipt", error);
    return { path, version: 'unknown', intact: false };
  }
}

/** For a tool that installs, to call first. */
export function requireAutoInstall({ mayAutoInstall }: Host, route: string): void {
  if (mayAutoInstall) return;
  throw new UseError(
    `use.${route}.auto_install_disabled`,
    'Nothing is installed automatically while a3s is offline or A3S_NO_AUTO_INSTALL is set.',
    `The user can run \`a3s install use/${route}\`.`,
  );
}

/** Downloads, verifies and swaps in a provider, unless it is there. A failure leaves the previous one as it was. */
export async function installProvider(
  host: Host,
  { version, downloads, finish }: Provider,
  request: Work & { force?: boolean },
): Promise<Installed> {
  const path = providerFolder(host);
  const present = installedProvider(host);
  if (present?.intact && present.version === version && !request.force) return { changed: false, path, version };
  if (host.offline)
    throw new UseError('use.install.offline', 'Nothing is downloaded offline.', 'Leave out --offline and A3S_OFFLINE.');

  const { download, unpack } = await import('./packages.ts');
  await replaceFolder(path, async (stage) => {
    for (const each of downloads) {
      const file = join(stage, '.download');
      const target = join(stage, each.to);
      await download(each, file, host.env, request);
      mkdirSync(dirname(target), { recursive: true });
      if (each.unpack) await unpack(file, target, { ...each.unpack, signal: request.signal });
      else renameSync(file, target);
      rmSync(file, { force: true });
    }
    await finish?.(stage, request);
    request.signal.throwIfAborted();
    const sizes = Object.fromEntries(filesIn(stage).map((name) => [name, sizeOf(join(stage, name))]));
    writeAtomically(join(stage, RECEIPT), JSON.stringify({ schemaVersion: 1, version, sizes }));
  });
  advanceGeneration(dirname(host.dataDir));
  return { changed: true, path, version };
}

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size;

/** The plain files below a folder, by relative path, sorted. A path has forward slashes, as in a manifest. */
export function filesIn(root: string, folder = ''): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true })
    .flatMap((each) =>
      each.isDirectory()
        ? filesIn(root, posix.join(folder, each.name))
        : each.isFile()
          ? posix.join(folder, each.name)
          : [],
    )
    .sort();
}
