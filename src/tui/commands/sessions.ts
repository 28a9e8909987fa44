import { statSync } from 'node:fs';
import { join } from 'node:path';
import { ifExists } from '../../runtime/base/errors.ts';
import { expandPath } from '../../runtime/base/home.ts';
import type { SessionSummary } from '../../runtime/index.ts';
import { factsOf, shortId, titleOf } from '../../text/summary.ts';
import type { Chat, Offer } from '../chat.ts';
import type { SlashCommand } from './registry.ts';

const wayBack = ({ session }: Chat): string =>
  session.isSaved ? ` The last one is saved: /resume ${shortId(session.id)}` : '';

async function startAfresh(chat: Chat): Promise<void> {
  const { model, effort, mode } = chat.session.settings;
  const next = chat.host.create({ model, effort, mode }, chat.theme);
  chat.note(`New session.${wayBack(chat)}`);
  await chat.switchTo(next);
}

const resume = (chat: Chat, id: string): Promise<void> =>
  chat.work(async () => {
    const next = await chat.host.resume(id, chat.session);
    if (!next) return chat.note('That is this session.');
    chat.note(`Resumed session ${shortId(next.session.id)}.${wayBack(chat)}`);
    await chat.switchTo(next);
  });

async function pickSession(chat: Chat): Promise<void> {
  const offerOf = (summary: SessionSummary): Offer => ({
    label: titleOf(summary),
    detail: factsOf(summary),
    keywords: summary.prompt,
    run: () => resume(chat, summary.sessionId),
  });
  let picker: { dialog: Chat['dialog']; update(offers: Offer[]): void } | undefined;
  for await (const summaries of chat.host.savedSessions()) {
    const offers = summaries.filter(({ sessionId }) => sessionId !== chat.session.id).map(offerOf);
    if (!picker) {
      if (offers.length === 0) return chat.note('There is no other saved session in this folder.');
      const update = chat.offer('Resume', offers, { searchable: true });
      picker = { update, dialog: chat.offered };
      continue;
    }
    if (picker.dialog !== chat.offered) return;
    picker.update(offers);
  }
}

const fork = (chat: Chat): Promise<void> =>
  chat.work(async () => {
    const { session } = chat;
    if (!session.isSaved) return chat.note('There is nothing to fork yet.');
    const copy = await chat.host.fork(session, chat.theme);
    await chat.switchTo(copy, false);
    chat.note(
      `This is now the copy ${shortId(copy.session.id)}. The original is saved: /resume ${shortId(session.id)}`,
    );
  });

async function exportTo(chat: Chat, given: string): Promise<void> {
  const { id, isSaved, workspace } = chat.session;
  if (!isSaved) return chat.note('There is nothing to export yet.');
  const place = expandPath(given.replace(/^(["'])(.*)\1$/, '$2'), workspace, chat.config.home);
  const isFolder = given.endsWith('/') || ifExists(() => statSync(place))?.isDirectory();
  const path = isFolder ? join(place, `a3s-${shortId(id)}.md`) : place;
  const write = async (replace: boolean) => {
    if (await chat.host.exportSession(id, path, replace)) return chat.note(`Wrote ${path}`);
    chat.offer(`${path} exists.`, [
      { label: 'Keep it', run: () => chat.note('Nothing was written. /export takes another path.') },
      { label: 'Replace it', run: () => write(true) },
    ]);
  };
  await write(false);
}

async function rename(chat: Chat, title: string): Promise<void> {
  const { session } = chat;
  const save = async (text: string) => {
    await session.rename(text);
    chat.note(`This session is now called “${session.title}”.`);
  };
  if (title) return save(title);
  chat.offer('Rename this session', [{ label: 'Title', wantsText: true, run: save }], { text: session.title });
}

export const SESSION_COMMANDS: SlashCommand[] = [
  { name: 'clear', description: 'start a new session', idleOnly: true, run: startAfresh },
  {
    name: 'resume',
    argument: '[id]',
    description: 'go on with a saved session',
    idleOnly: true,
    run: (chat, id) => (id ? resume(chat, id) : pickSession(chat)),
  },
  { name: 'rename', argument: '[title]', description: 'name this session', run: rename },
  { name: 'fork', description: 'go on in a copy of this session', idleOnly: true, run: fork },
  { name: 'export', argument: '[path]', description: 'write the conversation as Markdown', run: exportTo },
];
