import { resolve } from 'node:path';
import { promptsIn } from '../../agent/log/time-travel.ts';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { cut } from '../../base/strings.ts';
import { textIn, textPart } from '../../protocol/content.ts';
import { currentLine } from '../../protocol/entries.ts';
import type { CommitPlan } from './plan.ts';

const SYSTEM =
  "Write the git commit message for the diff. Follow the style of the repository's recent subjects: a subject of at most 72 characters and then, only if it helps, a short body that says why. Answer with the message alone.";
const MAX_REPLY_TOKENS = 2000;
const MAX_DIFF_CHARACTERS = 12_000;

export async function draftMessage(context: RunServices, { diffs, parts }: CommitPlan): Promise<string> {
  const { root, log, secrets, run } = context;
  const requests = promptsIn(currentLine(await log.entries()))
    .slice(-5)
    .map(({ text }) => cut(text, 400));
  const files = [];
  for (const { action, path, hunks } of diffs) {
    const { decision } = await context.checkPermission('read', { kind: 'read', paths: [resolve(root, path)] });
    const lines = decision === 'allow' ? hunks.flatMap((hunk) => hunk.lines) : [];
    files.push(`${action} ${path}\n${lines.join('\n').slice(0, MAX_DIFF_CHARACTERS / diffs.length)}`);
  }
  const subjects = await parts.at(-1)?.checkout.log('-10', '--format=%s');
  const diff = cut(files.join('\n'), 2 * MAX_DIFF_CHARACTERS);
  const text = secrets.redact(
    `Recent subjects:\n${subjects}\n\nThe user's requests:\n${requests.join('\n')}\n\n<diff>\n${diff}\n</diff>`,
  );
  const reply = await context.sideCall(
    {
      system: SYSTEM,
      tools: [],
      messages: [{ role: 'user', content: [textPart(text)] }],
      effort: 'low',
      thinkingBudget: 0,
      room: MAX_REPLY_TOKENS,
    },
    run.signal,
  );
  const message = textIn(reply)
    .trim()
    .replace(/^```\w*\n(.*)\n```$/s, '$1');
  if (!message) throw new A3sError('MODEL_FAILED', 'The model wrote no commit message.', 'Give one yourself.');
  return message;
}
