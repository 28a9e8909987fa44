import { chmodSync, existsSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { namesIn } from '../../base/fs/files.ts';
import { logSwallowed } from '../../base/logger.ts';
import { PLATFORM } from '../../base/platform.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import type { PlacedCache } from '../../permissions/boundary/cache-mounts.ts';
import type { Confinement } from '../../protocol/modes.ts';
import type { Launch } from '../launcher/launcher.ts';
import type { MountPlan } from './mount-plan.ts';

/** Where a Linux sandbox without overlays has the user's cache. */
export const seedSource = (own: string): string => join('/run/a3s', basename(own));

/** An overlay's work folders must be on the disk of its upper layer. */
export const workFolder = (own: string, session: string): string => join(dirname(own), 'work', basename(session));

export function removeWorkFolders(caches: PlacedCache[], session: string): void {
  for (const folder of new Set(caches.flatMap(({ own, users }) => (users ? workFolder(own, session) : [])))) {
    // The kernel leaves a folder of mode 0 in each.
    for (const name of namesIn(folder)) ifExists(() => chmodSync(join(folder, name, 'work'), 0o700));
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Shows commands the user's downloads while their own go elsewhere: by overlay mounts, or else by hard links and copies. */
export class CacheLayers {
  #hasOverlays = PLATFORM === 'linux';
  #mayHaveChanged = false;
  readonly #seeded = new Map<string, Promise<unknown>>();

  /** Whether overlays work depends on bubblewrap, the kernel and the disks, so they are simply tried. */
  async open<T>({ mounts }: MountPlan, start: (overlays: boolean) => Promise<T>): Promise<T> {
    if (this.#hasOverlays && mounts.some((mount) => mount.kind === 'cache' && mount.users)) {
      try {
        return await start(true);
      } catch (error) {
        logSwallowed('mount caches as overlays', error);
        this.#hasOverlays = false;
      }
    }
    return start(false);
  }

  /**
   * An overlay remembers what it has looked up, and does not see what another sandbox has downloaded since.
   * So a read-only command that names a cache needs a new sandbox, if one that can write has run.
   */
  needsRemount(command: string, confinement: Confinement): boolean {
    const isStale = confinement === 'read' && this.#hasOverlays && this.#mayHaveChanged && NAMES_CACHE.test(command);
    this.#mayHaveChanged = confinement === 'write' || (this.#mayHaveChanged && !isStale);
    return isStale;
  }

  /** Fills the caches that a command may use, once a session. */
  async seed(command: string, { toolchain, root, top }: Boundary, launcher: Launch): Promise<void> {
    for (const { path, own, users, seed } of this.#hasOverlays ? [] : (toolchain?.caches ?? [])) {
      if (!users || !seed) continue;
      const hasMarker = () => [root, top].some((folder) => seed.marker && existsSync(join(folder, seed.marker)));
      if (!this.#seeded.has(own) && (seed.command.test(command) || (BUILDS.test(command) && hasMarker()))) {
        const { seedCommand } = await import('../../permissions/boundary/caches.ts');
        const script = seedCommand(seed, PLATFORM === 'linux' ? seedSource(own) : users, path);
        this.#seeded.set(
          own,
          launcher.launch(script, () => {}, {}).then((job) => job.finished),
        );
      }
      await this.#seeded.get(own);
    }
  }
}

const NAMES_CACHE = /\/(\.(cargo|m2|gradle|cache|npm)|pkg\/mod)\/|CARGO_HOME|GOMODCACHE/;
/** Commands that may run a project's build tool without naming it. */
const BUILDS = /\b(make|just|task|npm|pnpm|yarn|sh|bash|python3?|pip|uv|rust-analyzer)\b|(^|\s)\.\//;
