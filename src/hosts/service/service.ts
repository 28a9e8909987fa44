import { once } from 'node:events';
import { mkdirSync, mkdtempSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemCode } from '../../runtime/base/errors.ts';
import type { AgentReleaseManifest } from '../../runtime/features/release/manifest.ts';
import {
  AGENT_PROTOCOL,
  Checkouts,
  hideEverywhere,
  removeFolder,
  requireSecrets,
} from '../../runtime/features/service/index.ts';
import { A3sError, Agent, type Config, FileSessionStore, openStore, type SessionOptions } from '../../runtime/index.ts';
import { resolveModel } from '../../runtime/providers/index.ts';
import { ConversationPool } from './conversation-pool.ts';
import { createEndpoints } from './endpoints.ts';
import { createHttpServer } from './http.ts';

const CAPABILITIES = ['runtime.service', 'secrets.external', 'workspace.local'].map((name) => ({ name, level: 1 }));
/** After the last run, clients can fetch its result until they have been quiet for this long. */
const LINGER_MS = 2000;
const MAX_CLEANUP_MS = 10_000;

export interface ServiceOptions {
  manifest: AgentReleaseManifest;
  config: Config;
  workspace: string;
  host: string;
  port: number;
  token: string;
  maxRuns: number;
  rate: number;
  session: SessionOptions;
  warn(message: string): void;
}

export interface Service {
  address: AddressInfo;
  /** Lets the runs finish within the grace period, or until `hurry` aborts. Gives how many it had to cancel. */
  drain(hurry: AbortSignal): Promise<number>;
}

/** Listens only once the release, its secrets, the model and the store have proved usable. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { manifest, host, port, token, rate } = options;
  const { artifact, health } = manifest.release;
  manifest.verifyCompatibility({ protocol: AGENT_PROTOCOL, capabilities: CAPABILITIES });
  requireSecrets(manifest.release, options.config.env);
  hideEverywhere(token);
  const { agent, pool, close } = await openPool(options);

  let isDraining = false;
  let lastRequestAt = -Infinity;
  const server = createHttpServer({
    probes: new Map([
      [health.readinessPath, () => !isDraining],
      [health.livenessPath, () => true],
    ]),
    endpoints: createEndpoints(pool, artifact.digest, () => isDraining),
    token,
    rate,
    redact: (text) => agent.redact(text),
    onRequest: () => (lastRequestAt = performance.now()),
    onFault: options.warn,
  });
  await once(server.listen({ host, port, backlog: 1024 }), 'listening').catch(async (error) => {
    await close();
    const message = `The service cannot listen on ${host}, port ${port} (${systemCode(error)}).`;
    throw new A3sError('INVALID_ARGUMENT', message, 'Choose another address with --listen or --port.');
  });

  async function drain(hurry: AbortSignal): Promise<number> {
    isDraining = true;
    const graceMs = health.shutdownGraceSeconds * 1000;
    const deadline = performance.now() + graceMs - Math.min(graceMs / 3, MAX_CLEANUP_MS);
    const waitWhile = async (condition: () => boolean) => {
      while (condition() && !hurry.aborted && performance.now() < deadline) await sleep(20);
    };
    if (pool.running > 0) {
      await waitWhile(() => pool.running > 0);
      lastRequestAt = performance.now();
    }
    await waitWhile(() => performance.now() - lastRequestAt < LINGER_MS);
    const unfinished = pool.running;
    server.close();
    await pool.cancelAll('The service was shut down.');
    server.closeAllConnections();
    await close();
    return unfinished;
  }
  return { address: server.address() as AddressInfo, drain };
}

async function openPool({ manifest, config, workspace, maxRuns, session }: ServiceOptions) {
  const { storage, secrets } = manifest.release;
  const taskScheduler = { ...config.settings.taskScheduler };
  taskScheduler.maxActive ??= maxRuns;
  const agent = await Agent.create({ ...config, settings: { ...config.settings, taskScheduler } });
  resolveModel(config, session.model ?? agent.defaultModel);
  const external = storage.persistentData === 'external' ? openStore(config, workspace) : undefined;

  mkdirSync(join(config.home.state, 'service'), { recursive: true, mode: 0o700 });
  const scratch = mkdtempSync(join(config.home.state, 'service', 'run-'));
  const release = async () => {
    await agent.close();
    await Promise.all([external?.close(), removeFolder(scratch)]);
  };
  try {
    const { sessionStore = new FileSessionStore(join(scratch, 'sessions')), projectKey = '' } = external ?? {};
    await sessionStore.load({ projectKey, sessionId: 'readiness' });
    const isReadOnly = storage.workspace === 'read_only';
    const secretFiles = secrets.flatMap(({ target, destination }) =>
      target === 'file' ? `read(/${destination})` : [],
    );
    const options = {
      ...session,
      mode: isReadOnly ? 'plan' : (session.mode ?? 'auto'),
      deny: [...(session.deny ?? []), ...secretFiles],
      fleet: false,
      sessionStore,
      projectKey,
    };
    const checkouts = isReadOnly ? undefined : await Checkouts.open(workspace, config, scratch);
    const pool = new ConversationPool({ agent, workspace, options, checkouts }, maxRuns);
    return { agent, pool, close: () => pool.close().then(release) };
  } catch (error) {
    await release();
    throw error;
  }
}
