import { randomUUID } from 'node:crypto';
import type { ToolCallContent } from '@agentclientprotocol/sdk';
import { plural } from '../../runtime/base/strings.ts';
import { A3sError, type CommitOptions, type Reversion, type Session } from '../../runtime/index.ts';
import { committedNote, commitWarnings, NOTHING_TO_COMMIT, pathsLabel, turnLabel } from '../../text/changes.ts';
import { restorationRows } from '../../text/outcomes.ts';
import type { Editor, Option } from './editor.ts';
import { diffContent, textContent } from './tool-calls.ts';

/** Undo, redo, revert and commit. Each shows what it would do, and waits for a yes. */

export interface Invocation {
  session: Session;
  editor: Editor;
  argument: string;
  signal: AbortSignal;
}

interface Question {
  title: string;
  content: ToolCallContent[];
  /** Labels by id. Without them there is one, named as the title. */
  answers?: [id: string, label: string][];
}

const MAX_TURNS = 10;

/** Files that the user has changed since are left alone. */
export async function restore(verb: 'undo' | 'redo', given: Invocation): Promise<void> {
  const { session, editor } = given;
  const plan = await session[verb]({ dryRun: true });
  if (!plan) return editor.say(`There is nothing to ${verb}.`);
  const title = verb === 'undo' ? 'Undo' : 'Redo';
  const content = textContent(restorationRows(title, plan).join('\n'));
  const done = await ask(given, { title, content }, () => session[verb]());
  if (done) editor.say(outcomeOf('Restored', done));
}

export async function revert(given: Invocation): Promise<void> {
  const { session, editor, argument } = given;
  const options = argument ? { paths: [argument.replace(/^@/, '')] } : await chooseTurn(given);
  if (!options) return;
  const plan = await session.revert({ ...options, dryRun: true });
  if (plan.paths.length + plan.notCovered.length === 0) return editor.say('That is reverted already.');
  if (plan.paths.every(({ conflict }) => conflict)) return editor.say(outcomeOf('Reverted', plan));
  const rows = restorationRows('Revert', { ...plan, movesConversation: false });
  const content = [...diffContent(plan.diffs, editor), ...textContent(rows.join('\n'))];
  const done = await ask(given, { title: 'Revert', content }, () => session.revert(options));
  if (done) editor.say(outcomeOf('Reverted', done));
}

export async function commit(given: Invocation, paths?: string[]): Promise<void> {
  const { session, editor, argument } = given;
  const plan = await session.commit({ message: argument || undefined, paths, dryRun: true });
  const { diffs, conflicts, hooks, message } = plan;
  for (const warning of commitWarnings(plan)) editor.say(`${warning}\n\n`);
  if (diffs.length === 0) return editor.say(conflicts.length > 0 ? 'Nothing was committed.' : NOTHING_TO_COMMIT);
  if (conflicts.length > 0 && !paths)
    return commit(
      given,
      diffs.map(({ path }) => path),
    );

  const run = async (question: Question, options?: CommitOptions) => {
    const done = await ask(given, question, () => session.commit({ message, paths, ...options }));
    if (!done) return;
    const note = done.commits.length > 0 ? `${committedNote(done)}. /undo takes this back.` : 'Nothing was committed.';
    editor.say([...commitWarnings({ ...done, leftOut: [] }), note].join('\n\n'));
  };
  const title = hooks.length > 0 ? `Commit, and run ${hooks.join(', ')}` : 'Commit';
  await run({ title, content: [...diffContent(diffs, editor), ...textContent(message ?? '')] }).catch((error) => {
    if (!(error instanceof A3sError) || !/^(HOOK_DENIED|SANDBOX_UNAVAILABLE)$/.test(error.code)) throw error;
    const warning =
      'Outside the sandbox the hooks and filters have all your rights, and may run code that the agent changed.';
    const content = textContent(`${error.message}\n${warning}`);
    return run({ title: 'Run the hooks outside the sandbox', content }, { unsandboxed: true });
  });
}

async function chooseTurn(given: Invocation): Promise<{ promptId: string } | undefined> {
  const turns = (await given.session.changes()).slice(-MAX_TURNS).reverse();
  if (turns.length === 0) return void given.editor.say('This session has no changes to revert.');
  const answers: Question['answers'] = turns.map((turn) => [turn.promptId, `${turnLabel(turn)} (${pathsLabel(turn)})`]);
  return ask(given, { title: 'Revert which turn?', content: [], answers }, async (promptId) => ({ promptId }));
}

/** The protocol asks only about a tool call, so the question is shown as one. Gives nothing if the user declines. */
async function ask<T>(
  { editor, signal }: Invocation,
  { title, content, answers = [['once', title]] }: Question,
  work: (answer: string) => Promise<T>,
): Promise<T | undefined> {
  const toolCallId = `command_${randomUUID()}`;
  editor.update({ sessionUpdate: 'tool_call', toolCallId, title, kind: 'edit', status: 'pending', content });
  const options: Option<string>[] = [
    ...answers.map(([optionId, name]) => ({ optionId, name, kind: 'allow_once' as const })),
    { optionId: 'reject', name: 'Cancel', kind: 'reject_once' },
  ];
  let done: T | undefined;
  try {
    const answer = await editor.choose({ toolCallId, title, content }, options, signal);
    if (answer && answer !== 'reject') done = await work(answer);
    return done;
  } finally {
    editor.update({ sessionUpdate: 'tool_call_update', toolCallId, status: done ? 'completed' : 'failed' });
  }
}

function outcomeOf(verb: string, { paths, notCovered }: Pick<Reversion, 'paths' | 'notCovered'>): string {
  const left = [
    ...paths.flatMap(({ path, conflict }) => (conflict ? `${path} (${conflict})` : [])),
    ...notCovered.map(({ path, reason }) => `${path} (${reason})`),
  ];
  const count = paths.filter(({ conflict }) => !conflict).length;
  return [`${verb} ${plural(count, 'path')}.`, ...left.map((each) => `Left as it is: ${each}`)].join('\n');
}
