import { execFile } from 'node:child_process';
import { readFileSync, unwatchFile, watchFile } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import manifest from '../../../../package.json' with { type: 'json' };
import type { RunServices, SessionServices } from '../../agent/services.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError, ifExists } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { swallow } from '../../base/logger.ts';
import { userEnvironment } from '../../sandbox/shell/user-environment.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import type { Mcp } from '../mcp/mcp.ts';
import type { McpStatus } from '../mcp/server.ts';
import { generationFile, generationOf } from './generation.ts';
import { useHostPath } from './host-path.ts';
import { type Capability, type Registry, SANDBOX_VARIABLE, WORKER } from './protocol.ts';
import { SandboxProxy } from './sandbox-proxy.ts';

const SNAPSHOT_TIMEOUT_MS = 60_000;
const WATCH_INTERVAL_MS = 500;
const TOOL_SECONDS = 180;

export interface UseHost extends Pick<SessionServices, 'root' | 'config' | 'toolContext'> {
  mcp: Mcp;
  /** The session's own option. */
  offline?: boolean;
}

export interface UseStatus {
  host: { path: string; version: string };
  generation: number;
  revision: string;
  /** The session has taken in the newest generation, and each of its servers is up. */
  converged: boolean;
  capabilities: (Capability & { server?: McpStatus; skill?: 'loaded' | 'rejected' | 'not loaded' })[];
}

const serverName = ({ route }: Capability) => `use_${route}`;
const isActive = ({ enabled, origin, readiness }: Capability) =>
  enabled && (origin === 'built-in' || readiness === 'ready');

/** Keeps a session's servers and skills the same as the host's registry. */
export class Capabilities {
  readonly #host: UseHost;
  readonly #folder: string;
  readonly #sandbox: SandboxProxy;
  readonly #queue = new Mutex();
  readonly #closed = new AbortController();
  /** The revision at which each server was started. */
  readonly #started = new Map<string, string>();
  /** The verified text, by capability. */
  #skills = new Map<string, string>();
  #registry: Registry | undefined;
  // A failure here is met again, and reported, by the next task or status.
  readonly #onChange = () => void this.#sync(false).catch(swallow('follow the A3S Use registry'));

  constructor(host: UseHost) {
    this.#host = host;
    this.#folder = join(host.config.home.data, 'use');
    this.#sandbox = new SandboxProxy(host.config, host.toolContext.network, this.#isOffline);
    watchFile(generationFile(this.#folder), { persistent: false, interval: WATCH_INTERVAL_MS }, this.#onChange);
  }

  /** Tells a worker what there is. What it has been told already is not sent again. */
  async brief({ log, run }: Pick<RunServices, 'log' | 'run'>, force: boolean): Promise<void> {
    const { capabilities } = await unlessAborted(run.signal, this.#sync(force));
    const rows = capabilities.map(({ route, enabled, readiness, message }) =>
      enabled ? `- ${route}: ${readiness}. ${message}` : `- ${route}: disabled by the user.`,
    );
    await log.announce('use', `Capabilities:\n${rows.join('\n') || '(none)'}`);
    for (const [id, text] of this.#skills) await log.announce(id, `<skill name="${id}">\n${text}\n</skill>`);
  }

  async status(): Promise<UseStatus> {
    const { generation, revision, capabilities: listed } = await this.#sync(true);
    const { all } = await this.#host.mcp.servers();
    const capabilities = listed.map((each): UseStatus['capabilities'][number] => {
      const server = isActive(each) ? all.find(({ name }) => name === serverName(each))?.status : undefined;
      const skill = this.#skills.has(each.id) ? 'loaded' : each.enabled ? 'rejected' : 'not loaded';
      return { ...each, server, skill: each.skills && skill };
    });
    const converged =
      generation === generationOf(this.#folder) && capabilities.every(({ server }) => server?.state !== 'failed');
    return { host: { path: useHostPath(), version: manifest.version }, generation, revision, converged, capabilities };
  }

  /** The servers are closed with the session's others. */
  async close(): Promise<void> {
    this.#closed.abort();
    unwatchFile(generationFile(this.#folder), this.#onChange);
    await this.#queue.drained;
    this.#sandbox.close();
  }

  /** Only a new snapshot shows a change of content that no command made. */
  #sync(force: boolean): Promise<Registry> {
    return this.#queue.run(async () => {
      if (!force && this.#registry?.generation === generationOf(this.#folder)) return this.#registry;
      const registry = await this.#snapshot();
      const active = registry.capabilities.filter(isActive);
      this.#skills = await verifiedSkills(active);
      await unlessAborted(this.#closed.signal, this.#syncServers(active));
      this.#registry = registry;
      return registry;
    });
  }

  async #syncServers(active: Capability[]): Promise<void> {
    const { all } = await this.#host.mcp.servers();
    this.#closed.signal.throwIfAborted();
    const gone = [...this.#started.keys()].filter(
      (name) => !active.some((each) => each.mcp && serverName(each) === name),
    );
    for (const name of gone) this.#started.delete(name);
    const added = active.map(async (each) => {
      const name = serverName(each);
      const { mcp } = each;
      const hasFailed = all.some((server) => server.name === name && server.status.state === 'failed');
      if (!mcp || (this.#started.get(name) === mcp.revision && !hasFailed)) return;
      this.#started.set(name, mcp.revision);
      const args = [useHostPath(), 'use', 'mcp', 'serve', mcp.target];
      const sandbox = each.route === 'browser' && { [SANDBOX_VARIABLE]: await this.#sandbox.start() };
      const settings = {
        command: process.execPath,
        args,
        env: { ...this.#env, ...sandbox },
        toolTimeoutSecs: TOOL_SECONDS,
      };
      await this.#host.mcp.add(name, settings, { agent: WORKER });
    });
    await Promise.all([...added, ...gone.map((name) => this.#host.mcp.remove(name))]);
  }

  get #isOffline(): boolean {
    return Boolean(this.#host.config.offline || this.#host.offline);
  }

  get #env(): Record<string, string> {
    return { A3S_DATA_HOME: this.#host.config.home.data, ...(this.#isOffline && { A3S_OFFLINE: '1' }) };
  }

  async #snapshot(): Promise<Registry> {
    const env = { ...userEnvironment(this.#host.toolContext), ...this.#env };
    try {
      const args = [useHostPath(), 'use', 'capability', 'snapshot', '--output', 'json'];
      const options = { env, cwd: this.#host.root, timeout: SNAPSHOT_TIMEOUT_MS, signal: this.#closed.signal };
      return JSON.parse((await promisify(execFile)(process.execPath, args, options)).stdout).data.registry;
    } catch (error) {
      const { stdout, stderr, message } = error as Error & { stdout?: string; stderr?: string };
      throw new A3sError(
        'use.host_failed',
        `use.host_failed: A3S Use did not start. ${(stderr || stdout || message).slice(0, 500)}`,
        'Run `a3s use doctor`.',
      );
    }
  }
}

/** The bytes that are checked are the bytes that are used. */
async function verifiedSkills(capabilities: Capability[]): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  for (const { id, skills: [skill] = [] } of capabilities) {
    const bytes = skill && ifExists(() => readFileSync(skill.path));
    const decoded = bytes && digestOf(bytes) === skill?.sha256 && (await decodeText(bytes));
    if (decoded) texts.set(id, decoded.text.trim());
  }
  return texts;
}
