import { plural } from '../../runtime/base/strings.ts';
import { A3sError, type AttemptResult, type AttemptsOptions } from '../../runtime/index.ts';
import { attemptFacts, estimateLine } from '../../text/attempts.ts';
import { verificationRows } from '../../text/outcomes.ts';
import { outputLines } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { draftOf } from '../prompt/draft.ts';
import { promptOf } from '../prompt/parse-draft.ts';
import { offerToApply } from './worktree.ts';

export async function attempts(chat: Chat, argument: string): Promise<void> {
  const [, count, models, text] = /^\s*(\d+)\s+(?:--model\s+(\S+)\s+)?(?!--model\b)(\S.*)$/s.exec(argument) ?? [];
  if (!text) throw new A3sError('INVALID_ARGUMENT', 'Write /attempts N PROMPT, or /attempts N --model A,B PROMPT.');
  const options = { count: Number(count), models: models?.split(','), apply: false };
  const estimate = await chat.session.estimateAttempts(options);
  const handBack = () => {
    if (!chat.draft.text) chat.draft = draftOf(`/attempts ${argument}`);
  };
  chat.offer(estimateLine(options.count, estimate), [
    {
      label: 'Start them',
      detail: 'sandboxed, and without asking',
      run: () => chat.work(() => run(chat, text, options)),
    },
    { label: 'Cancel', run: handBack },
  ]);
}

async function run(chat: Chat, text: string, options: AttemptsOptions): Promise<void> {
  const { attempts } = await chat.session.attempts(promptOf(draftOf(text), chat), options).catch((error) => {
    if (error.code === 'CANCELLED') chat.note('/worktree list has any work that the attempts did.');
    throw error;
  });
  choose(chat, attempts);
}

function choose(chat: Chat, ranked: AttemptResult[], selected = 0): void {
  const read = (attempt: AttemptResult, n: number) => () =>
    chat.work(async () => {
      const heading = style.strong(`Attempt ${attempt.number}`);
      chat.print({
        kind: 'rows',
        rows: [heading, ...outputLines(attempt.text), ...verificationRows(attempt.verification)],
      });
      await offerToApply(chat, attempt.name, {
        afterwards: () => finish(chat, attempt, ranked),
        otherwise: { label: 'Back to the attempts', run: () => choose(chat, ranked, n) },
      });
    });
  const offers = ranked.map((each, n) => ({
    label: `Attempt ${each.number}`,
    detail: attemptFacts(each),
    run: read(each, n),
  }));
  const none = { label: 'None of them', run: () => offerToRemove(chat, ranked) };
  chat.offer('Read an attempt, and apply it. The best is first.', [...offers, none], { selected });
}

async function finish(chat: Chat, picked: AttemptResult, ranked: AttemptResult[]): Promise<void> {
  if (picked.text) await chat.session.tell(`The attempt that was applied ended with this reply:\n${picked.text}`);
  await chat.session.removeWorktree(picked.name);
  offerToRemove(
    chat,
    ranked.filter((each) => each !== picked),
  );
}

function offerToRemove(chat: Chat, attempts: AttemptResult[]): void {
  const kept = attempts.filter(({ path }) => path);
  if (kept.length === 0) return;
  const remove = async () => {
    for (const { name } of kept) await chat.session.removeWorktree(name, { force: true });
    chat.note(`Removed ${plural(kept.length, 'attempt')}.`);
  };
  chat.offer(`Keep the ${plural(kept.length, 'attempt')} not applied?`, [
    { label: 'Keep', detail: '/worktree list shows them', run() {} },
    { label: 'Delete', run: () => chat.work(remove) },
  ]);
}
