import { deferred } from '../runtime/base/async/deferred.ts';
import { reportIfInternal } from '../runtime/base/diagnostics/index.ts';
import { swallow } from '../runtime/base/logger.ts';
import { A3sError, type Config, type EventEnvelopeV1, type Mode, type Session } from '../runtime/index.ts';
import { CommandRegistry, parseCommand } from '../runtime/protocol/index.ts';
import { ChangedFiles } from './changed-files.ts';
import { type Choice, Dialog, type DialogOptions } from './dialogs/dialog.ts';
import type { ChatHost, ChatSession } from './host.ts';
import { Highlighter } from './markdown/highlighter.ts';
import { type Theme, themeNamed } from './markdown/themes.ts';
import { type Draft, EMPTY_DRAFT, fullText } from './prompt/draft.ts';
import { approvalDialog, questionDialog } from './requests.ts';
import type { Page } from './screen/frame.ts';
import type { Surface } from './screen/surface.ts';
import { commandNamed, isCommandName, type SlashCommand } from './slash-command.ts';
import { TranscriptRecord } from './transcript/record.ts';
import { Scrollback } from './transcript/scrollback.ts';
import { type Block, EMPTY_VIEW, reduce, type View } from './transcript/view.ts';
import { type Delivery, Turns } from './turns.ts';

const HIGHLIGHTED_EVENTS_ON_RESUME = 20;

/** An entry of a list that a command offers. What `run` throws is shown. */
export type Offer = Omit<Choice, 'pick'> & { run(text: string): unknown };

/** What the chat is given to run, so that it names no command itself. */
export interface Features {
  commands: SlashCommand[];
  /** Each is called for every session that the chat opens, after the first frame. It may add commands and panels, or ask. */
  onOpen: ((chat: Chat) => Promise<void>)[];
  /** Runs a prompt that starts with `?`. */
  research(chat: Chat, query: string): Promise<void>;
}

/** The state of the chat, and what can be done to it. It knows nothing of keys or of React. */
export class Chat {
  view: View = EMPTY_VIEW;
  draft: Draft = EMPTY_DRAFT;
  /** The list that a command has opened. What the turn asks covers it until that is answered. */
  offered: Dialog | undefined;
  page: Page | undefined;
  record = new TranscriptRecord();
  /** What Esc does when the chat is idle, in place of rewinding. */
  onIdleEscape: (() => void) | undefined;
  /** For work that tells Esc from other interruptions, such as quitting. */
  onEscape: (() => void) | undefined;
  /** A command has opened a list. */
  onOffer: (() => void) | undefined;
  /** Rows to keep below the status line. */
  footer: (() => string[]) | undefined;
  /** The built-in commands, and those that come and go, such as skills. */
  commands: CommandRegistry<SlashCommand>;
  /** Rows to keep above the prompt, by feature. */
  readonly panels = new Map<string, (width: number) => string[]>();
  /** A few words for the status line, by feature. */
  readonly badges = new Map<string, string>();
  readonly host: ChatHost;
  readonly surface: Surface;
  readonly features: Features;
  readonly highlighter: Highlighter;
  readonly scrollback: Scrollback;
  readonly turns: Turns;
  readonly changes = new ChangedFiles(this);
  readonly #quit = deferred<void>();
  #current: ChatSession;
  #request: Dialog | undefined;
  /** The failure that the event stream has just shown. */
  #reported: string | undefined;
  #warm: Promise<unknown> | undefined;
  /** Text that has streamed in since the last frame. */
  #unread: EventEnvelopeV1<'text_delta'> | undefined;

  constructor(host: ChatHost, surface: Surface, features: Features) {
    this.features = features;
    this.commands = new CommandRegistry(features.commands);
    this.host = host;
    this.surface = surface;
    this.#current = host.first;
    this.turns = new Turns(this);
    this.highlighter = new Highlighter(themeNamed(host.first.theme) ?? 'classic');
    // If colours brought a whole frame, that would take in more code, and frames would come as fast as colours do.
    const onColours = () => (this.scrollback.awaitsColours ? surface.redraws.soon() : surface.redraws.atOnce());
    this.scrollback = new Scrollback(surface.screen, this.highlighter, onColours);
  }

  get current(): ChatSession {
    return this.#current;
  }

  get session(): Session {
    return this.#current.session;
  }

  get config(): Config {
    return this.host.agent.config;
  }

  get theme(): Theme {
    return this.highlighter.theme;
  }

  get dialog(): Dialog | undefined {
    return this.#request ?? this.offered;
  }

  set dialog(dialog: Dialog | undefined) {
    this.offered = dialog;
  }

  get isBusy(): boolean {
    return this.turns.busySince !== undefined;
  }

  /** The running turn waits for an approval or an answer. */
  get isAsking(): boolean {
    return Boolean(this.view.confirmation ?? this.view.question);
  }

  get finished(): Promise<void> {
    return this.#quit.promise;
  }

  /** Draws the session so far, and follows it from here on. */
  async attach(redraw = true): Promise<void> {
    const { session, warnings } = this.#current;
    if (session.isSaved && redraw) await this.#replay();
    for (const text of warnings) this.note(text, 'warning');
    session.subscribe((event) => this.#onEvent(event));
  }

  /** Goes on in another session. With `redraw` off, its conversation is taken to be on the screen already. */
  async switchTo(next: ChatSession, redraw = true): Promise<void> {
    const old = this.session;
    this.#current = next;
    this.turns.mode = next.session.settings.mode;
    this.highlighter.theme = themeNamed(next.theme) ?? this.theme;
    if (redraw) [this.view, this.record, this.#request] = [EMPTY_VIEW, new TranscriptRecord(), undefined];
    await Promise.all([this.attach(redraw), old.close()]);
    this.#warm = undefined;
    this.commands = new CommandRegistry(this.features.commands);
    this.panels.clear();
    this.badges.clear();
    this.onIdleEscape = this.footer = undefined;
    await this.warmUp();
  }

  /** Loads what the first prompt needs, and fills in the status line, the panels and the menu. */
  warmUp(): Promise<unknown> {
    this.#warm ??= (async () => {
      // Whatever keeps these from loading is reported with the first prompt.
      await Promise.all(
        [this.session.warmUp(), this.scrollback.loadMarkdown()].map((each) => each?.catch(swallow('warm up'))),
      );
      await Promise.all(this.features.onOpen.map((attach) => this.attempt(() => attach(this))));
      (await import('./markdown/stream.ts')).warmUpMarkdown();
      this.changes.refresh();
      this.expectPrompt();
    })();
    return this.#warm;
  }

  /** While the first prompt is typed, what goes with it is fetched. The key is echoed first. */
  expectPrompt(): void {
    if (this.#warm && this.draft.text && !this.session.isSaved)
      setImmediate(() => this.session.expectPrompt().catch(swallow('prepare for a prompt')));
  }

  /** What is printed cannot be taken back, so after a rewind the conversation is drawn again below it. */
  async redrawConversation(): Promise<void> {
    const { cost } = this.view;
    this.note('The conversation starts again here.');
    this.record = new TranscriptRecord();
    await this.#replay();
    this.view = { ...this.view, cost };
    await this.session.warmUp();
  }

  note(text: string, tone: 'info' | 'warning' | 'error' = 'info'): void {
    this.print({ kind: 'note', tone, text });
  }

  print(block: Block): void {
    this.catchUp();
    this.#add(block);
    this.redraw();
  }

  /** For what changed without a key or an event. */
  redraw(): void {
    this.surface.redraws.next();
  }

  /** Shows a page, or with `undefined` the chat again. */
  show(page: Page | undefined): void {
    this.page = page;
    this.redraw();
  }

  /** Opens a list. Gives the function that replaces its entries, for a list that fills in later. */
  offer(title: string, offers: Offer[], options?: DialogOptions): (offers: Offer[]) => void {
    const close = () => (this.dialog = undefined);
    const choiceOf = ({ run, ...rest }: Offer): Choice => ({
      ...rest,
      pick: (text) => {
        close();
        this.attempt(() => run(text));
      },
    });
    const dialog = new Dialog(title, offers.map(choiceOf), close, options);
    this.dialog = dialog;
    this.onOffer?.();
    this.redraw();
    return (later) => {
      dialog.setChoices(later.map(choiceOf));
      this.redraw();
    };
  }

  /** Runs the draft as a command, or sends it. A command that fails stays in the prompt. */
  async submit(delivery: Delivery): Promise<void> {
    const { draft } = this;
    const parsed = draft.text.trimStart().startsWith('/') && parseCommand(fullText(draft));
    this.draft = EMPTY_DRAFT;
    if (!parsed || !isCommandName(parsed.name)) this.turns.add(draft, delivery);
    else if (!(await this.runCommand(parsed.name, parsed.argument)) && !this.draft.text) this.draft = draft;
  }

  runCommand(name: string, argument = ''): Promise<boolean> {
    return this.attempt(async () => {
      if (!this.features.commands.some((each) => each.name === name && !each.isFallback)) await this.warmUp();
      const command = commandNamed(this, name);
      if (!command.idleOnly || !this.isBusy) return command.run(this, argument);
      throw new A3sError('SESSION_BUSY', `/${command.name} has to wait for the turn to end. Esc stops it.`);
    });
  }

  /** Shows the chat as busy while `job` runs. */
  work(job: () => Promise<unknown>): Promise<void> {
    return this.turns.work(job);
  }

  /** Shows what `action` throws. Gives whether it went well. */
  async attempt(action: () => unknown): Promise<boolean> {
    try {
      await action();
      return true;
    } catch (error) {
      const { message, explanation } = reportIfInternal(error, 'the chat');
      if (message !== this.#reported) this.note(explanation, 'error');
      this.#reported = undefined;
      return false;
    } finally {
      this.redraw();
    }
  }

  interrupt(): void {
    this.session.cancel();
  }

  setMode(mode: Mode): void {
    this.turns.mode = mode;
    this.session.setMode(mode);
  }

  quit(): void {
    this.#quit.resolve();
  }

  /** Takes in the text that has streamed since the last frame. A piece at a time, it would cost several times as much. */
  catchUp(): void {
    const unread = this.#unread;
    this.#unread = undefined;
    if (unread) this.#apply(unread);
  }

  #onEvent(event: EventEnvelopeV1): void {
    const { redraws } = this.surface;
    if (event.type === 'text_delta') {
      this.#unread ??= { ...event, payload: { text: '' } };
      this.#unread.payload.text += event.payload.text;
      return redraws.soon();
    }
    this.catchUp();
    this.#apply(event);
    if (event.type === 'error') this.#reported = event.payload.message;
    if (event.type === 'tool_end') this.changes.refresh();
    if (event.type === 'turn_end' || this.dialog) redraws.next();
    else redraws.soon();
  }

  async #replay(): Promise<void> {
    const [events] = await Promise.all([this.session.replay(), this.scrollback.loadMarkdown()]);
    events.forEach((event, n) => {
      this.scrollback.highlighting = events.length - n <= HIGHLIGHTED_EVENTS_ON_RESUME;
      // The log does not say how long a turn waited for the user, so its time is not shown again.
      this.#apply(event, 'end');
    });
    this.view = { ...EMPTY_VIEW, cost: this.view.cost };
  }

  #add(block: Block): void {
    this.scrollback.add(block);
    this.record.add(block);
  }

  #apply(event: EventEnvelopeV1, omitted?: Block['kind']): void {
    const earlier = this.view;
    const [view, ...blocks] = reduce(earlier, event);
    this.view = view;
    for (const block of blocks) if (block.kind !== omitted) this.#add(block);
    // The clock stands still while the turn waits for the user.
    if (earlier.askedAt && !view.askedAt && this.turns.busySince)
      this.turns.busySince += event.metadata.timestamp_ms - Math.max(earlier.askedAt, this.turns.busySince);
    this.record.follow(event);
    const { confirmation, question } = view;
    if (confirmation === earlier.confirmation && question === earlier.question) return;
    this.#request = confirmation ? approvalDialog(confirmation, this) : question && questionDialog(question, this);
    if (this.#request) this.surface.notify(confirmation ? 'a3s needs an approval' : 'a3s has a question');
  }
}
