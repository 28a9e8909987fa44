import { setTimeout as sleep } from 'node:timers/promises';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { Mutex } from '../../runtime/base/async/mutex.ts';
import { logSwallowed, swallow } from '../../runtime/base/logger.ts';
import type { Checkout, Checkouts } from '../../runtime/features/service/index.ts';
import {
  A3sError,
  type Agent,
  type ResumeOptions,
  type RunSnapshot,
  type Session,
  type SessionKey,
  type SpawnedRun,
} from '../../runtime/index.ts';
import { toStored } from '../../runtime/protocol/index.ts';
import { hasEnded, MAX_PATCH_BYTES, Refusal } from './protocol.ts';

const FILES_LOST =
  'This conversation has moved to a fresh copy of the workspace, and some of your earlier changes to files may be missing. Look before you rely on one.';

/** What all conversations of a service share. */
export interface Setting {
  agent: Agent;
  workspace: string;
  options: ResumeOptions & { projectKey: string };
  /** Absent if the workspace is read-only. */
  checkouts?: Checkouts;
}

type Spawn = (session: Session) => Promise<SpawnedRun>;

/** Stored beside the session's log: once as a run starts, and again with its patch. */
type ChangeRecord = {
  type: 'changes';
  runId: string;
  baseTree?: string;
  resultTree?: string;
  /** In Base64. */
  patch?: string;
  problem?: string;
};

const changesKey = ({ options }: Setting, sessionId: string): SessionKey => ({
  projectKey: options.projectKey,
  sessionId,
  subpath: 'service-changes',
});

async function loadChanges(setting: Setting, sessionId: string): Promise<Map<string, ChangeRecord>> {
  const records = (await setting.options.sessionStore.load(changesKey(setting, sessionId))) ?? [];
  return new Map((records as ChangeRecord[]).map((record) => [record.runId, record]));
}

/** Applies the patches of a session's runs to a new checkout. Gives false if some are missing or do not fit. */
async function restoreFiles({ trees }: Checkout, records: ChangeRecord[]): Promise<boolean> {
  let isWhole = true;
  for (const { patch } of records) {
    if (patch === undefined) isWhole = false;
    await trees.apply(Buffer.from(patch ?? '', 'base64')).catch((error) => {
      logSwallowed("restore a run's changes", error);
      isWhole = false;
    });
  }
  await trees.capture();
  return isWhole;
}

/** A session in a checkout of its own, and the patch of each of its runs. */
export class Conversation {
  readonly session: Session;
  /** The run under way. It is `done` once its patch is stored. */
  #active: { runId: string; done: Promise<void> } | undefined;
  readonly #setting: Setting;
  readonly #checkout: Checkout | undefined;
  readonly #starting = new Mutex();
  #starts = 0;

  private constructor(setting: Setting, session: Session, checkout?: Checkout) {
    this.#setting = setting;
    this.session = session;
    this.#checkout = checkout;
  }

  static async open(setting: Setting, sessionId: string, isStored: boolean): Promise<Conversation> {
    const { agent, options } = setting;
    const checkout = await setting.checkouts?.create();
    const workspace = checkout?.path ?? setting.workspace;
    try {
      if (!isStored) return new Conversation(setting, agent.session(workspace, { ...options, sessionId }), checkout);
      const isWhole =
        !checkout || (await restoreFiles(checkout, [...(await loadChanges(setting, sessionId)).values()]));
      const extra = isWhole ? options.extra : [options.extra ?? [], FILES_LOST].flat().join('\n');
      return new Conversation(
        setting,
        await agent.resumeSession(sessionId, { ...options, workspace, extra }),
        checkout,
      );
    } catch (error) {
      await checkout?.remove().catch(swallow('remove a checkout'));
      throw error;
    }
  }

  get isRunning(): boolean {
    return this.#starts > 0 || this.#active !== undefined;
  }

  async snapshot(runId: string): Promise<RunSnapshot> {
    const snapshot = await this.session.runSnapshot(runId);
    if (snapshot) return snapshot;
    throw new A3sError('RUN_NOT_FOUND', 'The session has no such run.', 'Start it first.');
  }

  /** `spawn` starts the run, or only answers for it if it exists. */
  start(runId: string, spawn: Spawn): Promise<SpawnedRun> {
    this.#starts++;
    return this.#starting.run(() => this.#start(runId, spawn)).finally(() => this.#starts--);
  }

  /** Resolves once the run has ended and its patch is stored. */
  cancel(reason?: string): Promise<void> {
    return this.#starting.run(async () => {
      await this.session.cancel(reason);
      await this.#active?.done;
    });
  }

  async changes(runId: string): Promise<Required<Pick<ChangeRecord, 'patch'>> & ChangeRecord> {
    if (!hasEnded(await this.snapshot(runId)))
      throw new Refusal('run_not_finished', 'The run is still under way.', 'Ask again once it has ended.');
    if (!this.#checkout) throw new Refusal('changes_unavailable', 'The workspace is read-only, so no run changes it.');
    if (this.#active?.runId === runId) await this.#active.done;
    const record = (await loadChanges(this.#setting, this.session.id)).get(runId);
    if (record?.patch !== undefined) return { ...record, patch: record.patch };
    throw new Refusal('changes_unavailable', record?.problem ?? 'The service ended before it stored the patch.');
  }

  async close(): Promise<void> {
    try {
      await this.cancel();
      await this.session.close();
    } finally {
      await this.#checkout?.remove();
    }
  }

  async #start(runId: string, spawn: Spawn): Promise<SpawnedRun> {
    const active = this.#active;
    if (active && !hasEnded(await this.snapshot(active.runId))) {
      if (await this.session.runSnapshot(runId)) return spawn(this.session);
      throw new A3sError('SESSION_BUSY', 'The session has a run under way.', 'Wait for it, or cancel it.');
    }
    await active?.done;

    const ended = deferred<void>();
    const unsubscribe = this.session.subscribe(({ type }) => {
      if (type === 'agent_end' || type === 'error') ended.resolve();
    });
    const spawned = await spawn(this.session).catch((error) => {
      unsubscribe();
      throw error;
    });
    // A snapshot would not tell: a run that never reached the log has one too, and starts again.
    if (spawned.replayed) {
      unsubscribe();
      return spawned;
    }
    const begun = this.#store({ type: 'changes', runId }).catch(swallow('note the start of a run'));
    const done = Promise.all([ended.promise, begun])
      .then(() => this.#finish(runId))
      .catch(swallow("store a run's changes"))
      .finally(() => {
        unsubscribe();
        this.#active = undefined;
      });
    this.#active = { runId, done };
    await begun;
    return spawned;
  }

  async #finish(runId: string): Promise<void> {
    // The last event comes just before the session is free.
    while (await this.session.currentRun()) await sleep(5);
    if (!this.#checkout) return;
    const outcome = await this.#capture(this.#checkout).catch((error) => ({
      problem: this.#setting.agent.redact(A3sError.from(error).message),
    }));
    await this.#store({ type: 'changes', runId, ...outcome });
  }

  async #capture({ trees }: Checkout): Promise<Partial<ChangeRecord>> {
    const { patch, ...ids } = await trees.capture();
    if (patch.length > MAX_PATCH_BYTES) return { problem: 'The patch is larger than 4 MiB.' };
    const text = patch.toString();
    if (this.#setting.agent.redact(text) !== text) return { problem: "The patch holds one of the service's secrets." };
    return { ...ids, patch: patch.toString('base64') };
  }

  async #store(record: ChangeRecord): Promise<void> {
    const { sessionStore } = this.#setting.options;
    if (this.#checkout) await sessionStore.append(changesKey(this.#setting, this.session.id), [toStored(record)]);
  }
}
