import { showInBrowser } from '../../runtime/config/index.ts';
import type { PublishableKind } from '../../runtime/features/publish/index.ts';
import { A3sError } from '../../runtime/index.ts';
import { planLines, publicationSummary, publishedStatus, publishQuestion } from '../../text/publishing.ts';
import type { Chat } from '../chat.ts';
import { verbAndRest } from '../prompt/argument.ts';
import { printFacts } from './long-work.ts';

/** "publish notes" names an asset, and "publish the release notes" describes one to draft. */
export const isHostedVerb = (argument: string): boolean =>
  /^(publish|deploy|status|open)( +\S+)?$/.test(argument.trim());

/** `publish`, `deploy`, `status` and `open`. With no name, it takes `chosen` or has the user pick from `assets`. */
export async function runHostedVerb(
  chat: Chat,
  kind: PublishableKind,
  argument: string,
  assets: { name: string; description: string }[],
  chosen?: string,
): Promise<void> {
  const [verb, given] = verbAndRest(argument);
  const run = (name: string) =>
    verb === 'publish' || verb === 'deploy'
      ? askToPublish(chat, kind, name, verb === 'deploy')
      : showStatus(chat, kind, name, verb === 'open');
  const name = given || chosen;
  if (name) return run(name);
  if (assets.length === 0)
    throw new A3sError('INVALID_ARGUMENT', `There is no ${kind} yet.`, `/${kind} <description> drafts one.`);
  const offers = assets.map((each) => ({ label: each.name, detail: each.description, run: () => run(each.name) }));
  chat.offer(`/${kind} ${verb}: which one?`, offers, { searchable: true });
}

async function askToPublish(chat: Chat, kind: PublishableKind, name: string, deploy: boolean): Promise<void> {
  const plan = await chat.session.planPublication(kind, name);
  printFacts(chat, [[name, planLines(plan).join('\n')]]);
  const publish = async () => {
    const publication = await chat.session.publishAsset(kind, name, { digest: plan.digest, deploy });
    chat.note(publicationSummary(name, publication));
  };
  chat.offer(publishQuestion(plan, deploy), [
    { label: 'No', run: () => chat.note('Nothing was sent.') },
    { label: 'Yes', run: () => void chat.work(publish) },
  ]);
}

function showStatus(chat: Chat, kind: PublishableKind, name: string, opens: boolean): void {
  chat.work(async () => {
    const found = await chat.session.publishedAsset(kind, name);
    if (found && opens) showInBrowser(found.url, chat.config, chat.session.workspace);
    chat.note(publishedStatus(name, found));
  });
}
