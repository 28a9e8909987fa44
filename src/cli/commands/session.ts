import { resolve } from 'node:path';
import { A3sError, type SessionSummary } from '../../runtime/index.ts';
import { configOf } from '../../runtime/sdk/config-sections.ts';
import { truncate } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { factsOf, type ListedSession, titleOf } from '../../text/summary.ts';
import { loadConfig } from '../configure.ts';
import { canAsk, confirm } from '../confirm.ts';
import { type ExportFormat, exportText, formatOf, writeExport } from '../export.ts';
import type { Flags } from '../flags.ts';
import { markdownOf } from '../markdown.ts';
import type { Report } from '../report.ts';
import { SavedSessions } from '../saved-sessions.ts';

interface SessionFlags extends Flags {
  format?: ExportFormat;
  file?: string;
  force?: boolean;
  yes?: boolean;
}

export { deleteOne as delete, exportOne as export, list, show };

async function list(flags: Flags, report: Report): Promise<void> {
  const saved = await savedSessions(flags, report);
  const summaries = await saved.finishedSummaries(await saved.list());
  const others = await saved.others();
  for (const other of others) await other.countTurns();
  const recordOf = ({ sessionId: id, prompt, turns, mtime, agent }: ListedSession) => ({
    id,
    agent,
    prompt,
    turns,
    updatedAt: new Date(mtime).toJSON(),
  });
  const all = [...summaries, ...others].sort((a, b) => b.mtime - a.mtime);
  if (all.length === 0) report.progress(`There is no saved session in ${saved.place}.`);
  const otherSessions = others.length > 0 ? others.map(recordOf) : undefined;
  report.succeed({ sessions: summaries.map(recordOf), otherSessions }, all.map(rowOf).join('\n'));
}

async function show(flags: Flags, report: Report, id?: string): Promise<void> {
  const session = await (await savedSessions(flags, report)).read(id);
  const { entries: _all, conversation: _current, ...facts } = session;
  const markdown = markdownOf(session, true);
  report.succeed({ ...facts, markdown }, markdown);
}

async function exportOne(flags: SessionFlags, report: Report, id?: string): Promise<void> {
  const { file, format = formatOf(file), force } = flags;
  const session = await (await savedSessions(flags, report)).read(id);
  const content = exportText(session, format);
  if (!file || file === '-') return report.succeed({ id: session.id, format, content }, content);
  const path = resolve(file);
  if (!writeExport(path, content, force))
    throw new A3sError('INVALID_ARGUMENT', `${path} already exists.`, 'Name another file, or pass --force.');
  report.succeed({ id: session.id, format, path }, `Wrote ${path}.`);
}

async function deleteOne(flags: SessionFlags, report: Report, given?: string): Promise<void> {
  const saved = await savedSessions(flags, report);
  const id = await saved.find(given);
  if (!flags.yes) {
    if (!canAsk(flags))
      throw new A3sError('INVALID_ARGUMENT', `Deleting session ${id} cannot be undone.`, 'Pass --yes to do it.');
    const rows = await saved.finishedSummaries((await saved.list()).filter(({ sessionId }) => sessionId === id));
    process.stderr.write(`${rows.map(rowOf)}\n`);
    if (!(await confirm('Delete this session and its undo history?')))
      throw new A3sError('CANCELLED', 'Nothing was deleted.');
  }
  await saved.delete(id);
  report.succeed({ id, deleted: true }, `Deleted session ${id}.`);
}

/** A broken config does not stand between a user and the sessions in this folder. */
async function savedSessions(flags: Flags, report: Report): Promise<SavedSessions> {
  const config = await loadConfig(flags, report).catch((error) => {
    report.warn(`${A3sError.from(error).message}\nOnly the sessions in this folder's own files are used.`);
    return configOf(undefined, process.env);
  });
  return new SavedSessions(config);
}

const rowOf = (summary: SessionSummary): string =>
  truncate(oneLine(`${factsOf(summary)}  ${titleOf(summary)}`), process.stdout.columns || 120);
