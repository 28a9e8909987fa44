import { displayPath } from '../../runtime/base/fs/paths.ts';
import { plural } from '../../runtime/base/strings.ts';
import type { Viewer } from '../../runtime/features/research/viewer.ts';
import { type ResearchProgress, research } from '../../runtime/index.ts';
import { clip, truncate, widthOf, wrap } from '../../text/measure.ts';
import { oneLine, plain } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';

/** Somebody is watching, and Esc stops it. */
const DEADLINE_SECONDS = 600;
const MAX_TRACK_ROWS = 5;
const MAX_SOURCE_ROWS = 4;

/** One for each chat, so that an address outlives `/clear` and `/resume`. */
const viewers = new WeakMap<Chat, Viewer>();

/** `? query`. */
export async function runResearch(chat: Chat, query: string): Promise<void> {
  const { session } = chat;
  const events: ResearchProgress[] = [];
  const unsubscribe = session.subscribe(({ type, payload }) => type === 'research_progress' && events.push(payload));
  chat.panels.set('research', (width) => panelOf(events, query, width));
  try {
    const { summary, reason, stopped, slug, problems, reportPath } = await research(session, query, {
      deadlineSeconds: DEADLINE_SECONDS,
    });
    const lines = plain(summary).split('\n');
    const { columns } = chat.surface.screen();
    if (!reason) chat.print({ kind: 'rows', rows: lines.flatMap((line) => wrap(line, columns)) });
    else
      chat.note(
        [`${reason} A low-confidence DeepResearch Recovery Report was written.`, ...problems.slice(0, 3)].join('\n'),
        'warning',
      );
    // The card above cuts a path that does not fit its row.
    const path = displayPath(session.workspace, reportPath);
    if (widthOf(path) > columns - 2) chat.print({ kind: 'rows', rows: [style.quiet(path)] });

    // A list must not open over what the user is typing or has queued.
    if (stopped || chat.draft.text || chat.dialog || chat.turns.queue.length > 0)
      return chat.note('/research has Open view.');
    const offers = [
      { label: 'Open view', detail: 'read it in a browser', run: () => openView(chat, slug) },
      { label: 'Not now', detail: '/research lists the reports', run() {} },
    ];
    chat.offer('The report is ready', offers, { unasked: true });
  } finally {
    unsubscribe();
    chat.panels.delete('research');
  }
}

/** `/research`. */
export async function chooseReport(chat: Chat): Promise<void> {
  const reports = (await import('../../runtime/features/research/viewer.ts')).listReports(chat.session.workspace);
  if (reports.length === 0) return chat.note('There is no report here yet. Type ? and a question to start one.');
  const offers = reports.map(({ slug, writtenAt }) => ({
    label: slug,
    detail: writtenAt.toLocaleString(),
    run: () => openView(chat, slug),
  }));
  chat.offer('Open view', offers, { searchable: true });
}

async function openView(chat: Chat, slug: string): Promise<void> {
  const { startViewer, showInBrowser } = await import('../../runtime/features/research/viewer.ts');
  const { workspace } = chat.session;
  const viewer = viewers.get(chat) ?? (await startViewer(workspace));
  viewers.set(chat, viewer);
  showInBrowser(viewer.addressOf(slug), chat.config, workspace);
  chat.print({
    kind: 'rows',
    rows: [style.link(viewer.addressOf(slug)), style.quiet('On this machine, until a3s quits.')],
  });
}

function panelOf(events: ResearchProgress[], query: string, width: number): string[] {
  const all = <Kind extends ResearchProgress['kind']>(kind: Kind) =>
    events.filter((each): each is ResearchProgress & { kind: Kind } => each.kind === kind);
  const [sources, problems] = [all('source'), all('problem')];
  const tracks = [...new Map(all('track').map((track) => [track.track, track])).values()];
  const facts = [all('stage').at(-1)?.stage ?? 'Starting', plural(sources.length, 'source')];
  if (problems.length > 0) facts.push(plural(problems.length, 'problem'));
  const marks = { running: style.accent('→'), done: style.good('✓'), failed: style.bad('✗') };
  const trackRow = ({ state, question, where, findings }: (typeof tracks)[number]) => {
    const note = ` · ${where}${state === 'done' ? ` · ${plural(findings, 'finding')}` : ''}`;
    return `  ${marks[state]} ${truncate(oneLine(question), width - 4 - note.length)}${style.quiet(note)}`;
  };
  return [
    `${style.accent('?')} ${style.strong(truncate(oneLine(query), width - 2))}`,
    `  ${style.quiet(facts.join(' · '))}`,
    ...tracks.slice(-MAX_TRACK_ROWS).map(trackRow),
    ...sources
      .slice(-MAX_SOURCE_ROWS)
      .map(({ source, title, address }) =>
        style.quiet(oneLine(`  ${source} ${title}${title === address ? '' : ` · ${address}`}`)),
      ),
  ].map((row) => clip(row, width));
}
