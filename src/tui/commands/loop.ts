import { firstLine, plural } from '../../runtime/base/strings.ts';
import {
  auditLoop,
  continueUntilFinished,
  initLoop,
  Loop,
  MAX_CONTINUATIONS,
  PATTERNS,
  runLoopOnce,
} from '../../runtime/features/goals/index.ts';
import { describeCall } from '../../text/calls.ts';
import { withCommas } from '../../text/numbers.ts';
import type { Chat } from '../chat.ts';
import { Dialog } from '../dialogs/dialog.ts';
import type { Keystroke } from '../screen/keys.ts';
import { askForAuto, askForTrust, progressPanel, withSettings } from './long-work.ts';

const open = async (chat: Chat, name: string): Promise<Loop> =>
  Loop.open(chat.session.workspace, chat.config.home, name);

/** More words than a verb takes make a task, as in "/loop run the tests until they pass". */
export async function loop(chat: Chat, argument: string): Promise<void> {
  const [verb = '', name, ...rest] = argument.split(/\s+/);
  const action = { run, logs, audit }[verb.toLowerCase() as 'run'];
  if (verb.toLowerCase() === 'init' && rest.length <= 1) return init(chat, name, rest[0]);
  const isVerb = ['run', 'logs', 'audit'].includes(verb.toLowerCase()) && rest.length === 0;
  if (isVerb && name) return action(chat, await open(chat, name));
  return isVerb || !argument ? dashboard(chat) : continueTask(chat, argument);
}

async function continueTask(chat: Chat, task: string): Promise<void> {
  const mode = await askForAuto(chat, 'loop');
  if (!mode) return;
  const host = { between: () => chat.turns.drain(), onProgress: progressPanel(chat, 'Loop', task) };
  chat.turns.whenIdle(() =>
    withSettings(chat, { mode }, async () => {
      const signal = await continueUntilFinished(chat.session, task, host);
      if (!signal) chat.note(`The loop stopped unfinished after ${MAX_CONTINUATIONS} continuations.`, 'warning');
      else
        chat.note(`The loop is ${signal.status}: ${signal.summary}`, signal.status === 'blocked' ? 'warning' : 'info');
    }),
  );
}

/** A list whose letters act on the selected loop. */
class Dashboard extends Dialog {
  letters = new Map<string, (name: string) => void>();

  override press(key: Keystroke): void {
    const action = this.letters.get(key.text?.toLowerCase() ?? '');
    if (action) action(this.shown[this.selected]?.label ?? '');
    else super.press(key);
  }
}

async function dashboard(chat: Chat): Promise<void> {
  const loops = await Loop.list(chat.session.workspace, chat.config.home);
  if (loops.length === 0) return choosePattern(chat, 'There is no loop here. Create one?');
  const close = () => (chat.dialog = undefined);
  const closing = (action: (name: string) => unknown) => (name: string) => {
    close();
    chat.attempt(() => action(name));
  };
  const withLoop = (action: typeof run) => closing(async (name) => action(chat, await open(chat, name)));
  const choices = loops.map(({ name, status }) => ({ label: name, detail: status, pick: () => withLoop(run)(name) }));
  const dialog = new Dashboard('Loops', choices, close, { footer: 'Enter runs · a audits · l logs · i creates' });
  dialog.letters.set('a', withLoop(audit)).set('l', withLoop(logs));
  dialog.letters.set(
    'i',
    closing(() => choosePattern(chat, 'Create a loop')),
  );
  chat.dialog = dialog;
}

async function choosePattern(chat: Chat, title: string): Promise<void> {
  const offers = Object.entries(PATTERNS).map(([pattern, { goal }]) => ({
    label: pattern,
    detail: goal,
    run: () =>
      chat.offer('Its name', [{ label: 'Name', wantsText: true, run: (name) => init(chat, name.trim(), pattern) }], {
        text: pattern,
      }),
  }));
  chat.offer(title, offers);
}

async function init(chat: Chat, given?: string, pattern?: string): Promise<void> {
  const { name } = await initLoop(chat.session.workspace, chat.config.home, given, pattern);
  chat.note(`Created .a3s/loops/${name}. Run it with /loop run ${name}.`);
}

async function logs(chat: Chat, { folder }: Loop): Promise<void> {
  await (await import('../editor/index.ts')).openEditor(chat, { path: folder.locate('RUN_LOG.md') });
}

async function audit(chat: Chat, chosen: Loop): Promise<void> {
  chat.note(auditLoop(chosen, chat.session.workspace, chat.config).text);
}

async function run(chat: Chat, chosen: Loop): Promise<void> {
  const mode = (await askForTrust(chat, chosen)) && (await askForAuto(chat, 'loop', false));
  if (!mode) return;
  const { model, effort } = chat.session.settings;
  const work = async () => {
    const result = await runLoopOnce(chat.session, chosen, {
      mode,
      onProgress: progressPanel(chat, 'Loop', chosen.name),
      open(options) {
        const unattended = { model, effort, ...options, confirmationPolicy: { enabled: false } };
        const { session } = chat.host.create(unattended, chat.theme);
        session.subscribe(({ type, payload }) => {
          if (type === 'notice') chat.note(payload.message, payload.level);
          if (type !== 'tool_execution_start') return;
          const { title, subject } = describeCall(payload.name, payload.args);
          chat.note(`${title} ${firstLine(subject, 200)}`);
        });
        return session;
      },
    });
    const { outcome, iterations, tokens, text, report, worktree, error } = result;
    if (text) for (const block of [{ kind: 'reply', delta: text }, { kind: 'reply_end' }] as const) chat.print(block);
    const summary = `${chosen.name}: ${outcome} · ${plural(iterations, 'iteration')} · ${withCommas(tokens)} tokens`;
    chat.note([summary, error?.explanation, worktree, report].filter(Boolean).join('\n'), error ? 'warning' : 'info');
  };
  chat.turns.whenIdle(() => withSettings(chat, { mode }, work));
}
