import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { A3sError, attempt } from '../../base/errors.ts';
import { isAlive, isAtWork, type ProcessIdentity, type Registry, type SessionRecord, thisProcess } from './registry.ts';

/** What others ask of a background session. Each request is a file in its folder, which its process looks for. */

export const POLL_MS = 100;
const STOP_WAIT_MS = 10_000;
const [STOP, ANSWER, TAKE_OVER] = ['stop', 'answer.json', 'take-over.json'];

export interface Answer {
  toolId: string;
  approved: boolean;
  reason?: string;
  /** As the approval's second answer: do not ask again. */
  lasting?: boolean;
}

export class Inbox {
  readonly #registry: Registry;
  readonly #id: string;

  constructor(registry: Registry, sessionId: string) {
    this.#registry = registry;
    this.#id = sessionId;
  }

  /** Also once its folder is gone, since nobody could see, answer or stop it any more. */
  get isAskedToStop(): boolean {
    return existsSync(this.#registry.pathOf(this.#id, STOP)) || !existsSync(this.#registry.pathOf(this.#id));
  }

  /** Only while whoever asked is still there to take it. */
  get isAskedToHandOver(): boolean {
    const taker = this.#registry.read<ProcessIdentity>(this.#id, TAKE_OVER);
    return taker !== undefined && isAlive(taker);
  }

  takeAnswer(): Answer | undefined {
    const answer = this.#registry.read<Answer>(this.#id, ANSWER);
    if (answer) rmSync(this.#registry.pathOf(this.#id, ANSWER), { force: true });
    return answer;
  }
}

export const askToHandOver = (registry: Registry, sessionId: string): void =>
  registry.write(sessionId, TAKE_OVER, thisProcess());

/** Resolves once the session has taken the answer, or has ended. */
export async function answer(registry: Registry, sessionId: string, given: Answer): Promise<void> {
  const record = registry.get(sessionId);
  if (record?.approval?.tool_id !== given.toolId)
    throw new A3sError('INVALID_ARGUMENT', `Session ${sessionId} is not waiting for an answer to ${given.toolId}.`);
  registry.write(sessionId, ANSWER, given);
  await waitFor(() => !existsSync(registry.pathOf(sessionId, ANSWER)) || !isAlive(record.owner));
}

/** Ends a session's run, and its process. Gives false if it was not at work. */
export async function stop(registry: Registry, record: SessionRecord): Promise<boolean> {
  const { sessionId, owner, background } = record;
  if (!isAtWork(record)) return false;
  // An empty file fits on a full disk.
  if (background) writeFileSync(registry.pathOf(sessionId, STOP), '');
  else signal(record, 'SIGTERM');
  const hasEnded = () => waitFor(() => !isAlive(owner));
  if (await hasEnded()) return true;
  signal(record, 'SIGKILL');
  if (!(await hasEnded())) throw cannotEnd(record);
  return true;
}

/** Without a start time, the id may be another program's by now, so nothing is sent. */
function signal(record: SessionRecord, name: NodeJS.Signals): void {
  if (!record.owner.started) throw cannotEnd(record);
  if (isAlive(record.owner)) attempt(() => process.kill(record.owner.pid, name));
}

const cannotEnd = ({ sessionId, owner }: SessionRecord) =>
  new A3sError(
    'SESSION_BUSY',
    `Session ${sessionId} could not be stopped from here.`,
    `Quit it in its terminal, or end process ${owner.pid} if that is still a3s.`,
  );

async function waitFor(isDone: () => boolean): Promise<boolean> {
  for (const deadline = Date.now() + STOP_WAIT_MS; Date.now() < deadline; await sleep(POLL_MS / 4))
    if (isDone()) return true;
  return false;
}
