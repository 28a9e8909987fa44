import { A3sError } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import { textIn } from '../protocol/content.ts';
import { type Entry, opensRun } from '../protocol/entries.ts';
import type { SessionStore } from '../protocol/session-store.ts';
import { addSpending, NOTHING_SPENT, type Spending } from '../protocol/spending.ts';
import { titleFrom } from '../protocol/title.ts';

const PERIODS = { today: 1, week: 7, month: 30 };
const SIDE_CALLS = 'subagents and side calls';

export interface UsageTotal extends Spending {
  /** Some of the calls had no price, so `cost` leaves them out. */
  isPartlyPriced?: boolean;
}

export interface NamedTotal extends UsageTotal {
  name: string;
}

export interface UsageReport {
  /** Calendar days in local time, today among them. */
  periods: { today: UsageTotal; week: UsageTotal; month: UsageTotal };
  /** These two cover the month, largest first. */
  models: NamedTotal[];
  sessions: NamedTotal[];
  /** Sessions whose logs are damaged. */
  unreadable: Integer;
}

/** Adds up the model calls in a project's logs. What a rewind took back was paid for, and a fork's copy was not. */
export async function usageReportOf(store: SessionStore, projectKey: string, now = new Date()): Promise<UsageReport> {
  if (!store.listSessions) throw new A3sError('INVALID_ARGUMENT', 'This store cannot list sessions.');
  const startOf = (days: number) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + 1 - days).getTime();
  const starts = Object.entries(PERIODS).map(([name, days]) => [name as keyof typeof PERIODS, startOf(days)] as const);
  const since = startOf(PERIODS.month);
  const periods = { today: NOTHING_SPENT, week: NOTHING_SPENT, month: NOTHING_SPENT };
  const report: UsageReport = { periods, models: [], sessions: [], unreadable: 0 };
  const models = new Map<string, UsageTotal>();
  const counted = new Set<string>();

  const listings = (await store.listSessions(projectKey)).filter(({ mtime }) => mtime >= since);
  for (const { sessionId } of listings.sort((a, b) => a.mtime - b.mtime)) {
    const loaded = await store.load({ projectKey, sessionId }).catch((error) => {
      if (A3sError.from(error).code !== 'SESSION_CORRUPT') throw error;
      report.unreadable++;
    });
    const entries = (loaded ?? []) as Entry[];
    let total = NOTHING_SPENT;
    for (const entry of entries) {
      const call = callIn(entry);
      if (!call?.usage?.total_tokens || entry.at < since || counted.has(entry.uuid)) continue;
      counted.add(entry.uuid);
      total = plus(total, call);
      models.set(call.model, plus(models.get(call.model) ?? NOTHING_SPENT, call));
      for (const [name, start] of starts) if (entry.at >= start) periods[name] = plus(periods[name], call);
    }
    if (total !== NOTHING_SPENT) report.sessions.push({ name: titleIn(entries), ...total });
  }
  report.models = [...models].map(([name, total]) => ({ name, ...total })).sort(largestFirst);
  report.sessions.sort(largestFirst);
  return report;
}

function callIn(entry: Entry): (Spending & { model: string }) | undefined {
  if (entry.type === 'message') return entry.message?.role === 'assistant' ? entry.message : undefined;
  return 'usage' in entry ? { usage: entry.usage, cost: entry.cost, model: SIDE_CALLS } : undefined;
}

function titleIn(entries: Entry[]): string {
  const named = entries.findLast((entry) => entry.type === 'title');
  const first = entries.find((entry) => entry.type === 'message' && opensRun(entry));
  return named?.title ?? titleFrom(first?.type === 'message' ? textIn(first.message) : '');
}

const plus = (total: UsageTotal, call: Spending): UsageTotal => ({
  ...addSpending(total, call),
  isPartlyPriced: total.isPartlyPriced || call.cost === undefined,
});

const largestFirst = (a: UsageTotal, b: UsageTotal): number =>
  (b.cost ?? 0) - (a.cost ?? 0) || b.usage.total_tokens - a.usage.total_tokens;
