import { join } from 'node:path';
import type { Config } from '../config/load.ts';
import { expandPath } from '../home.ts';
import { digestOf } from '../workspace/bytes.ts';
import { contains, realLocation } from '../workspace/paths.ts';

const CREDENTIALS =
  `.ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .pgpass .git-credentials .password-store
  .cargo/credentials.toml .config/gcloud .config/gh .config/git/credentials .local/share/keyrings .local/share/opencode
  .claude .claude.json .codex .gemini .pi .bash_history .zsh_history`.split(/\s+/);

/** What runs at the user's next login. It matters when the workspace is the home folder. */
const STARTUP = '.bashrc .bash_profile .profile .zshrc .zshenv .zprofile .gitconfig .config .local/bin'.split(' ');

/** Which paths are the agent's. The file tools and the sandbox both take their limits from here. */
export class Boundary {
  readonly root: string;
  /** Writable without asking: the workspace, and `sandbox.writable`. */
  readonly writable: string[];
  /** Never writable unasked, since something outside the sandbox would later run or believe it. */
  readonly guarded: string[];
  /** Not even readable. */
  readonly hidden: string[];
  /** Where long tool output is kept. Readable, though it lies inside a hidden folder. */
  readonly outputFolder: string;
  /** The sandbox's own cache, for compilers and package managers. */
  readonly cacheFolder: string;

  constructor(root: string, sessionId: string, { home, settings, files }: Config, keyFiles: string[]) {
    const inHome = (names: string[]) => names.map((name) => join(home.user, name));
    const real = (paths: string[]) => [...new Set(paths.flatMap(tryRealLocation))];
    this.root = root;
    this.writable = real([root, ...(settings.sandbox?.writable ?? []).map((path) => expandPath(path, root, home))]);
    this.guarded = real([join(root, '.git'), join(root, '.a3s'), ...inHome(STARTUP), ...files.map(({ path }) => path)]);
    const secret = real([home.a3s, home.state, home.cache, ...inHome(CREDENTIALS), ...keyFiles]);
    // Someone who opens one of these folders as the workspace means to work in it.
    this.hidden = secret.filter((path) => !contains(path, root));
    const [cache = home.cache] = real([home.cache]);
    this.outputFolder = join(cache, 'output', digestOf(sessionId).slice(0, 12));
    this.cacheFolder = join(cache, 'sandbox', digestOf(root).slice(0, 12));
  }

  isHidden(path: string): boolean {
    return !contains(this.outputFolder, path) && this.hidden.some((each) => contains(each, path));
  }

  /** Why a real path cannot be used unasked, if it cannot. */
  crossing(path: string, use: 'read' | 'write'): string | undefined {
    if (this.isHidden(path)) return 'holds credentials';
    if (use === 'read' && contains(this.outputFolder, path)) return undefined;
    const folder = this.writable.find((each) => contains(each, path));
    if (!folder) return 'is outside the workspace';
    const isGuarded =
      this.guarded.some((each) => contains(each, path) && !contains(each, this.root)) ||
      /(^|\/)\.(git|a3s)(\/|$)/i.test(path.slice(folder.length));
    return use === 'write' && isGuarded ? 'controls what runs outside the sandbox' : undefined;
  }
}

function tryRealLocation(path: string): string[] {
  try {
    return [realLocation(path)];
  } catch {
    // What this user cannot reach, the agent cannot either.
    return [];
  }
}
