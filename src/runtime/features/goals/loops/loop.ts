import { A3sError } from '../../../base/errors.ts';
import { digestOf } from '../../../base/fs/bytes.ts';
import { tryLease } from '../../../base/fs/lease.ts';
import type { Home } from '../../../base/home.ts';
import { LoopFolder, loopNames } from './folder.ts';
import { Ledger } from './ledger.ts';
import { PrivateRecord, privateFolder } from './records.ts';
import { type LoopSettings, readBudget, readSettings } from './settings.ts';

const MAX_SKILLS = 50;

type Trusted = Pick<LoopSettings, 'tokensPerDay' | 'maxIterations' | 'denylist'> & { task: string };

export interface LastRun {
  at: string;
  outcome: string;
}

export interface LoopSummary {
  name: string;
  /** In a few words, or why it cannot be read. */
  status: string;
  pattern?: string;
  trusted?: boolean;
  killSwitch?: boolean;
  tokensToday?: number;
  tokensPerDay?: number;
  lastRun?: LastRun;
}

/** A loop's files as they were when it was opened, and what a3s privately knows of it. */
export class Loop {
  readonly name: string;
  readonly folder: LoopFolder;
  readonly settings: LoopSettings;
  readonly skills: Map<string, string>;
  readonly ledger: Ledger;
  readonly lastRun: PrivateRecord<LastRun>;
  readonly #trusted: PrivateRecord<Trusted>;
  readonly #private: string;

  private constructor(name: string, folder: LoopFolder, home: Home, settings: LoopSettings, skills: Loop['skills']) {
    this.name = name;
    this.folder = folder;
    this.settings = settings;
    this.skills = skills;
    this.#private = privateFolder(home, folder.path);
    this.ledger = new Ledger(this.#private);
    this.lastRun = new PrivateRecord(this.#private, 'last-run');
    this.#trusted = new PrivateRecord(this.#private, 'trusted');
  }

  static async open(root: string, home: Home, name: string): Promise<Loop> {
    const folder = new LoopFolder(root, name);
    if (!folder.has('loop.toml')) {
      const names = loopNames(root).slice(0, 20).join(', ');
      const next = names ? `The loops here are ${names}.` : 'Create one with `a3s code loop init` or /loop init.';
      throw new A3sError('INVALID_ARGUMENT', `There is no loop ${name}.`, next);
    }
    const files = folder.list('skills').filter((file) => /\.md$/i.test(file));
    if (files.length > MAX_SKILLS)
      throw new A3sError('CONFIG_INVALID', `${name} has more than ${MAX_SKILLS} skills.`, 'Remove some.');
    const skills = new Map<string, string>();
    for (const file of files) skills.set(file, (await folder.read(`skills/${file}`)) ?? '');
    return new Loop(name, folder, home, await readSettings(folder), skills);
  }

  /** One that cannot be read is listed with the reason. */
  static list(root: string, home: Home): Promise<LoopSummary[]> {
    const summarise = (name: string) =>
      Loop.open(root, home, name)
        .then((loop) => loop.#summary())
        .catch((error) => ({ name, status: A3sError.from(error).message }));
    return Promise.all(loopNames(root).map(summarise));
  }

  /** `skills/verifier.md` is for the verifier, and the others for the maker. */
  instructions(role: 'maker' | 'verifier'): string {
    const isMeant = (file: string) => (file.toLowerCase() === 'verifier.md') === (role === 'verifier');
    return [...this.skills].flatMap(([file, text]) => (isMeant(file) ? text : [])).join('\n');
  }

  /** Tighter limits need no new trust. */
  get isTrusted(): boolean {
    const trusted = this.#trusted.read();
    const now = this.#trustRecord();
    return (
      trusted?.task === now.task &&
      now.tokensPerDay <= trusted.tokensPerDay &&
      now.maxIterations <= trusted.maxIterations &&
      trusted.denylist.every((glob) => now.denylist.includes(glob))
    );
  }

  trust(): void {
    this.#trusted.write(this.#trustRecord());
  }

  /** What trusting it allows, for a person to read. */
  get wishes(): [name: string, value: string][] {
    const { goal, tokensPerDay, maxIterations, denylist, worktree, maker_agent, checker_agent } = this.settings;
    return [
      ['Goal', goal],
      ['Works in', worktree ? 'a git worktree' : 'the workspace'],
      ['Limits', `${tokensPerDay} tokens a day, ${maxIterations} iterations a run`],
      ['Denied', denylist.join(', ') || 'nothing'],
      ['Agents', `${maker_agent}, ${checker_agent}`],
      ...this.skills,
    ];
  }

  assertTrusted(): void {
    if (this.isTrusted) return;
    const next = `Read ${this.folder.path}, then run \`a3s code loop trust ${this.name}\`, or pass --trust.`;
    throw new A3sError('LOOP_UNTRUSTED', `The loop ${this.name} is new or changed, and not trusted.`, next);
  }

  assertWithinBudget(): void {
    const spent = this.ledger.today();
    const { tokensPerDay } = this.settings;
    if (spent < tokensPerDay) return;
    const files = this.settings.budget_tokens_per_day === undefined ? '' : ' and loop.toml';
    const next = `Wait for tomorrow, or raise it in .a3s/loops/${this.name}/budget.toml${files}.`;
    throw new A3sError('LOOP_BUDGET', `Today's budget is spent: ${spent} of ${tokensPerDay} tokens.`, next);
  }

  /** Reads the file afresh. */
  async assertNotKilled(): Promise<void> {
    if (!(await readBudget(this.folder)).kill_switch) return;
    const next = `Set kill_switch = false in .a3s/loops/${this.name}/budget.toml.`;
    throw new A3sError('LOOP_KILLED', 'The kill switch is on.', next);
  }

  /** Throws unless it may call the model now. */
  async assertCanRun(): Promise<void> {
    await this.assertNotKilled();
    this.assertWithinBudget();
  }

  /** Takes the lease that makes this its only runner. Gives the function that releases it. */
  lease(): () => void {
    const release = tryLease(this.#private, 'run');
    if (release) return release;
    const next = 'Wait for that run, or stop it with the kill switch.';
    throw new A3sError('LOOP_BUSY', `The loop ${this.name} is already running.`, next);
  }

  #trustRecord(): Trusted {
    const { goal, worktree, maker_agent, checker_agent, tokensPerDay, maxIterations, denylist } = this.settings;
    const task = digestOf(JSON.stringify([goal, worktree, maker_agent, checker_agent, [...this.skills]]));
    return { task, tokensPerDay, maxIterations, denylist };
  }

  #summary(): LoopSummary {
    const { pattern, isKilled: killSwitch, tokensPerDay } = this.settings;
    const trusted = this.isTrusted;
    const tokensToday = this.ledger.today();
    const lastRun = this.lastRun.read();
    const usual = pattern === 'goal' ? 'goal' : (lastRun?.outcome ?? 'never run');
    const state = killSwitch ? 'kill switch on' : trusted ? usual : 'not trusted';
    const status = `${state} · ${tokensToday}/${tokensPerDay} tokens today`;
    return { name: this.name, status, pattern, trusted, killSwitch, tokensToday, tokensPerDay, lastRun };
  }
}
