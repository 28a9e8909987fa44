import { displayPath } from '../../runtime/base/fs/paths.ts';
import { FlowLibrary, parseInputs } from '../../runtime/features/flows/library.ts';
import { A3sError, type EventPayloads } from '../../runtime/index.ts';
import type { Chat } from '../chat.ts';
import { verbAndRest } from '../prompt/argument.ts';
import { isHostedVerb, runHostedVerb } from './publish.ts';

export async function flow(chat: Chat, argument: string): Promise<void> {
  const library = new FlowLibrary(chat.session.workspace, chat.config);
  const [verb, rest] = verbAndRest(argument);
  const [, target = '', inputs] = /^(.*?)\s*(\{.*)?$/s.exec(rest) ?? [];
  const commands = new FlowCommands(chat, library);

  if (!argument || argument === 'list' || argument === 'run') return commands.pick((name) => commands.menu(name));
  if (argument === 'review') return commands.pick((name) => commands.review(name));
  if (verb === 'clone' && !/\s/.test(rest)) return commands.clone(rest);
  if (isHostedVerb(argument)) return runHostedVerb(chat, 'flow', argument, await library.list());
  if (verb === 'draft') return commands.draft(rest);
  // "review every changed file" is a wish for a flow, and "review tests" names one.
  const isName = !/\s/.test(target) || /\.m?js$/i.test(target);
  if (verb === 'run' && isName) return commands.run({ ...(await library.read(target)), inputs: parseInputs(inputs) });
  if (verb === 'review' && isName) return commands.review(target);
  const isSaved = (await library.list()).some(({ name }) => name === argument);
  return isSaved ? commands.menu(argument) : commands.draft(argument);
}

class FlowCommands {
  readonly #chat: Chat;
  readonly #library: FlowLibrary;

  constructor(chat: Chat, library: FlowLibrary) {
    this.#chat = chat;
    this.#library = library;
  }

  async pick(then: (name: string) => unknown): Promise<void> {
    const flows = await this.#library.list();
    if (flows.length === 0) return this.#chat.note('There are no flows yet. /flow <what it should do> drafts one.');
    const offers = flows.map(({ name, description }) => ({ label: name, detail: description, run: () => then(name) }));
    this.#chat.offer('Flows', offers, { searchable: true });
  }

  async menu(name: string, path?: string): Promise<void> {
    const start = async (inputs: string, fresh?: true) =>
      this.run({ ...(await this.#library.read(name)), inputs: parseInputs(inputs), fresh });
    const file = path ?? (await this.#library.list()).find((each) => each.name === name)?.path;
    this.#chat.offer(name, [
      { label: 'Run', detail: 'goes on if it was cut short', run: () => start('') },
      { label: 'Run with inputs', detail: 'a JSON object', wantsText: true, run: (text) => start(text) },
      { label: 'Run from the start', run: () => start('', true) },
      { label: 'Edit', run: async () => (await import('../editor/index.ts')).openEditor(this.#chat, { path: file }) },
      { label: 'Review', run: () => this.review(name) },
    ]);
  }

  run(args: Record<string, unknown>): void {
    const chat = this.#chat;
    chat.work(async () => {
      let end: EventPayloads['flow_end'] | undefined;
      const unsubscribe = chat.session.subscribe(({ type, payload }) => {
        if (type === 'flow_end') end = payload;
      });
      await chat.session.governedTool('flow', args).finally(unsubscribe);
      if (!end?.unknown.length && end?.error?.code !== 'SESSION_CORRUPT') return;
      const unknown = [
        { label: 'Run those steps again', run: () => this.run({ ...args, unknown: 'retry' }) },
        { label: 'Take them as done', run: () => this.run({ ...args, unknown: 'skip' }) },
      ];
      chat.offer('How should the flow go on?', [
        { label: 'Not now', run() {} },
        ...(end.unknown.length > 0 ? unknown : []),
        { label: 'Start from the top', run: () => this.run({ ...args, fresh: true }) },
      ]);
    });
  }

  /** The model only proposes the script: `.a3s` is not its to write. */
  draft(wish: string): void {
    if (!wish) throw new A3sError('INVALID_ARGUMENT', 'Say what the flow should do: /flow draft <description>.');
    const chat = this.#chat;
    chat.work(async () => {
      const { text } = await chat.session.send(`Draft a flow: ${wish}`, FlowLibrary.ADVISING);
      const blocks = [...text.matchAll(/^(`{3,})\w*\r?\n(.*?)^\1\s*$/gms)].map(([, , code = '']) => code);
      const source = blocks.findLast((code) => /\brun\b/.test(code));
      if (!source) return chat.note('The reply holds no script, so there is nothing to save.', 'warning');
      const save = () => {
        const path = this.#library.save(source);
        const name = displayPath(chat.session.workspace, path);
        chat.note(`Saved ${name}.`);
        return this.menu(name, path);
      };
      chat.offer('Keep this flow?', [
        { label: 'Save it in .a3s/flows', run: save },
        { label: 'Discard it', run() {} },
      ]);
    });
  }

  async review(name: string): Promise<void> {
    const { source } = await this.#library.read(name);
    const prompt = `Review the flow ${name}, without running it. Say what it does and may change, then its faults, the worst first.\n\n${source}`;
    this.#chat.work(() => this.#chat.session.send(prompt, FlowLibrary.ADVISING));
  }

  clone(url: string): void {
    const chat = this.#chat;
    chat.work(async () => {
      const env = await chat.session.userEnvironment();
      const folder = await this.#library.clone(url, env, chat.session);
      chat.note(`Cloned into ${folder}. Nothing has run; /flow review reads a flow first.`);
    });
  }
}
