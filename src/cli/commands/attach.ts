import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt } from '../../runtime/base/errors.ts';
import { locateHome } from '../../runtime/base/home.ts';
import {
  answer,
  askToHandOver,
  isAtWork,
  POLL_MS,
  Registry,
  type SessionRecord,
} from '../../runtime/features/background/index.ts';
import { A3sError, Agent, discoverConfig } from '../../runtime/index.ts';
import { chooseColours } from '../../text/style.ts';
import { shortId } from '../../text/summary.ts';
import { type HostRecord, PROGRESS_FILE } from '../background/host.ts';
import { discoveryFor } from '../configure.ts';
import { canAsk } from '../confirm.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { summaryOf } from '../watcher.ts';

/** At a terminal it takes the session over in the chat. Elsewhere it waits for the end, and reports as `exec` would. */
export async function attach(given: Flags, report: Report, id: string): Promise<void> {
  const registry = new Registry(locateHome(process.env));
  const found = registry.find(id);
  const { sessionId } = found;
  report.details.sessionId = sessionId;
  if (!found.background) {
    const message = `Session ${sessionId} is open in the foreground, in process ${found.owner.pid}.`;
    throw new A3sError('SESSION_LOCKED', message, 'Type /background there, or end it with `a3s stop`.');
  }
  const host = found.host as HostRecord;
  if (!canAsk(given) || !process.stdout.isTTY) return conclude(await watch(registry, sessionId, report), report);

  const deny = [host.flags.deny ?? [], given.deny ?? []].flat();
  const flags = { ...host.flags, ...given, deny, ...(given.config && { config: resolve(given.config) }) };
  attempt(() => process.chdir(host.cwd));
  chooseColours(flags.color);
  let last = found;
  if (isAtWork(found)) {
    const obstacle = await obstacleTo(flags, found, host);
    if (obstacle) report.warn(`It stays in the background, as this terminal cannot run it. ${obstacle}`);
    else askToHandOver(registry, sessionId);
    const when = obstacle ? '' : ' The chat opens once it can be taken over.';
    report.progress(`Attached to ${shortId(sessionId)}: ${found.prompt}\nCtrl+C leaves it running.${when}`);
    last = await watch(registry, sessionId, report, true);
    if (obstacle) return conclude(last, report);
  }
  // The log has every other ending.
  const { code, message = '' } = last.error ?? {};
  const warnings = code === 'NOT_VERIFIED' || code === 'RUN_ABANDONED' ? [message] : [];
  const onOpen = () => registry.remove(sessionId);
  await (await import('./chat.ts')).takeOver(flags, { sessionId, runId: last.pausedRun, warnings, onOpen });
}

/** Asked before the run is paused, since this terminal may lack the key that it was started with. */
async function obstacleTo(flags: Flags, { workspace }: SessionRecord, host: HostRecord): Promise<string | undefined> {
  try {
    const agent = await Agent.create(await discoverConfig(discoveryFor(flags)));
    await agent.session(workspace, { model: flags.model ?? host.model, fleet: 'flows' }).close();
    return undefined;
  } catch (error) {
    return A3sError.from(error).message;
  }
}

/** Prints the session's progress until it is no longer at work. */
async function watch(registry: Registry, id: string, report: Report, asks = false): Promise<SessionRecord> {
  const leaving = new A3sError('CANCELLED', `Detached. \`a3s attach ${shortId(id)}\` shows it again.`);
  let isLeaving = false;
  const leave = () => (isLeaving = true);
  process.on('SIGINT', leave);
  try {
    for (let start = 0; !isLeaving; await sleep(POLL_MS)) {
      const record = registry.get(id);
      if (!record?.background) throw new A3sError('SESSION_LOCKED', `Another terminal has taken session ${id} over.`);
      const news = await buffer(createReadStream(registry.pathOf(id, PROGRESS_FILE), { start })).catch(() => undefined);
      const end = (news?.lastIndexOf('\n') ?? -1) + 1;
      if (news && end > 0) report.progress(news.toString('utf8', 0, end - 1));
      start += end;
      if (!isAtWork(record)) return record;
      if (record.approval && !asks) throw needsTerminal(record, report);
      if (record.approval && !(await relayApproval(registry, record))) break;
    }
    throw leaving;
  } finally {
    process.off('SIGINT', leave);
  }
}

/** Gives false if the user would rather leave. */
async function relayApproval(registry: Registry, { sessionId, approval, host }: SessionRecord): Promise<boolean> {
  const isOpen = () => JSON.stringify(registry.get(sessionId)?.approval) === JSON.stringify(approval);
  const { askApproval } = await import('../../tui/setup/approval.ts');
  const given = approval && (await askApproval(approval, (host as HostRecord).mode, isOpen));
  if (!isOpen()) return true;
  if (given) await answer(registry, sessionId, given);
  return given !== undefined;
}

function needsTerminal({ sessionId, approval }: SessionRecord, report: Report): A3sError {
  const { tool_name: name = '', args = {} } = approval ?? {};
  report.details.tool = { name, args };
  const next = `It goes on waiting. Run \`a3s attach ${shortId(sessionId)}\` in a terminal to answer.`;
  return new A3sError('APPROVAL_REQUIRED', `This needs approval: ${summaryOf(name, args)}`, next);
}

function conclude({ error, text = '', host }: SessionRecord, report: Report): void {
  if (error) throw new A3sError(error.code, error.message, error.suggestion);
  report.succeed((host as HostRecord).data ?? {}, text);
}
