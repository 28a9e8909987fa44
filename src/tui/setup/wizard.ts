import { A3sError, type Config, listModels, tryModel, type UserConfig } from '../../runtime/index.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { describeModel } from '../commands/model-rows.ts';
import type { DialogOptions } from '../dialogs/dialog.ts';
import { codexConfigIn, offerImport } from './codex-offer.ts';
import {
  addressIn,
  addressOf,
  type Connection,
  changesFor,
  hostOf,
  keyIn,
  providerAnswers,
  resolved,
} from './connection.ts';
import type { Answer, Prompter } from './standalone.ts';

type Step = 'provider' | 'import' | 'address' | 'key' | 'model' | 'modelName' | 'test' | 'save';
/** `undefined` goes back. */
type Next = Step | 'done' | undefined;

const BACK = 'Esc goes back';

/** The set-up's steps. Each asks one thing and names the next; what was entered stays until it is changed. */
export class Wizard {
  readonly #dialogs: Prompter;
  readonly #file: UserConfig;
  #connection: Connection = { asksKey: true };
  #chosen: string | undefined;
  #codexConfig: string | undefined;

  constructor(dialogs: Prompter, file: UserConfig, env: NodeJS.ProcessEnv) {
    this.#dialogs = dialogs;
    this.#file = file;
    this.#codexConfig = codexConfigIn(env);
  }

  async run(): Promise<boolean> {
    const steps: Record<Step, (config: Config) => Promise<Next>> = {
      provider: (config) => this.#pickProvider(config),
      import: (config) => this.#import(config),
      address: (config) => this.#askAddress(config),
      key: (config) => this.#askKey(config),
      model: () => this.#pickModel(),
      modelName: () => this.#askModelName(),
      test: () => this.#test(),
      save: () => this.#save(),
    };
    const trail: Step[] = ['provider'];
    this.#dialogs.print(`${style.strong('a3s')} ${style.quiet('set-up')}`, '');
    for (let step = trail.at(-1); step; step = trail.at(-1)) {
      const next = await steps[step](await this.#file.preview());
      if (next === 'done') return true;
      if (!next) trail.pop();
      else trail.splice(trail.includes(next) ? trail.indexOf(next) : trail.length, Infinity, next);
    }
    return false;
  }

  async #pickProvider(config: Config): Promise<Next> {
    const answers: Answer<Connection | 'import'>[] = providerAnswers(config);
    if (this.#codexConfig)
      answers.unshift({ label: 'Import from Codex', detail: 'providers and MCP servers', value: 'import' });
    const selected = answers.findIndex(({ label }) => label.toLowerCase() === this.#chosen?.toLowerCase());
    const options = { searchable: true, selected, footer: 'Enter chooses · Esc quits' };
    const { value } = (await this.#dialogs.ask('Where does your model run?', answers, options)) ?? {};
    if (!value || value === 'import') return value;
    const label = answers.find((each) => each.value === value)?.label;
    // A key that was entered for one provider never follows the user to another.
    if (label !== this.#chosen) this.#connection = value;
    this.#chosen = label;
    return this.#connection.asksAddress ? 'address' : 'key';
  }

  async #import(config: Config): Promise<Next> {
    const imported = await offerImport(this.#dialogs, this.#codexConfig ?? '', this.#file, config);
    if (!imported) return undefined;
    this.#codexConfig = undefined;
    this.#chosen = imported.provider;
    this.#connection = { provider: imported.provider, model: imported.model, asksKey: true };
    return 'provider';
  }

  async #askAddress(config: Config): Promise<Next> {
    const connection = this.#connection;
    const hint = connection.asksKey
      ? 'Such as https://api.example.com/v1'
      : 'Ollama listens on port 11434, llama.cpp on 8080, LM Studio on 1234.';
    const text = connection.address ?? addressOf(config, connection.provider ?? '');
    const complaint = 'That is no http:// or https:// address.';
    const address = await this.#askText("The server's address", hint, complaint, addressIn, { text });
    if (address === undefined) return undefined;
    connection.address = address;
    return connection.asksKey ? 'key' : 'model';
  }

  async #askKey(config: Config): Promise<Next> {
    const connection = this.#connection;
    const keyless = changesFor({ ...connection, key: undefined }, config);
    const preview = await this.#file.preview(keyless.changes);
    const without = resolved(preview, keyless.provider);
    const source = without?.credentialSource.startsWith('env:') ? without.credentialSource.slice(4) : undefined;
    const ifEmpty = without?.apiKey
      ? `Leave it empty to use ${source ?? 'the one in your config'}.`
      : without?.missingVariable
        ? `${without.missingVariable} is not set.`
        : without && 'Leave it empty if none is needed.';
    const hint = [ifEmpty, `It is saved in ${this.#shownPath(config)}, which only you can read.`];
    const parse = (text: string) => {
      const key = keyIn(text);
      return /^[!-~]*$/.test(key) && (key || without) ? key : undefined;
    };
    const address = addressOf(preview, keyless.provider);
    const key = await this.#askText(
      `API key${address ? ` for ${hostOf(address)}` : ''}`,
      hint.filter(Boolean).join('\n'),
      'A key is made of ASCII letters, digits and signs. Paste it again.',
      parse,
      { secret: true, text: connection.key },
    );
    if (key === undefined) return undefined;
    connection.key = key;
    return 'model';
  }

  async #pickModel(): Promise<Next> {
    const { provider, config } = await this.#pending();
    const listing = await this.#waitFor('Asking the server for its models…', () => listModels(config, provider));
    if (!listing) return undefined;
    if (listing.value.models.length === 0) {
      const trouble = `No list of models: ${listing.value.error ?? 'the server has none.'}`;
      return this.#recover(trouble, [
        { label: "Type the model's name", value: 'modelName' },
        { label: 'Try again', value: 'model' },
      ]);
    }
    const { models } = listing.value;
    const answers: Answer<string | undefined>[] = [
      ...models.map((model) => ({ label: model.id, detail: describeModel(model), value: model.id })),
      { label: 'Other…', detail: 'type its name', value: undefined },
    ];
    const selected = models.findIndex(({ id }) => id === this.#connection.model);
    const footer = `Not listed? Search for "other".\n${BACK}`;
    const answer = await this.#dialogs.ask('Model', answers, { searchable: true, selected, footer });
    if (!answer?.value) return answer && 'modelName';
    this.#connection.model = answer.value;
    return 'test';
  }

  async #askModelName(): Promise<Next> {
    const parse = (text: string) => /^[^\n]+$/.exec(text.trim())?.[0];
    const options = { text: this.#connection.model };
    const model = await this.#askText('Model', 'Its name, as the server spells it.', 'Type one name.', parse, options);
    if (model === undefined) return undefined;
    this.#connection.model = model;
    return 'test';
  }

  async #test(): Promise<Next> {
    const { config, ref } = await this.#pending();
    const outcome = await this.#waitFor(`Sending ${ref} a short prompt…`, (signal) => tryModel(config, ref, signal));
    if (!outcome?.value) return outcome && 'save';
    return this.#recover(outcome.value, [
      { label: 'Choose another model', value: 'model' },
      { label: 'Try again', value: 'test' },
      { label: 'Save it anyway', value: 'save' },
    ]);
  }

  async #save(): Promise<Next> {
    const { changes, config, ref } = await this.#pending();
    try {
      await this.#file.save(changes);
    } catch (error) {
      const answers: Answer<Step>[] = [{ label: 'Try again', value: 'save' }];
      return (await this.#dialogs.ask(A3sError.from(error).message, answers, { footer: BACK }))?.value;
    }
    this.#dialogs.print(`${style.good('✓')} Saved ${oneLine(ref)} in ${this.#shownPath(config)}`, '');
    return 'done';
  }

  /** Shows the server's words, and starts on the likeliest remedy. */
  async #recover(trouble: string, others: Answer<Step>[]): Promise<Next> {
    const answers: Answer<Step>[] = [
      { label: 'Change the key', value: 'key' },
      { label: 'Change the address', value: 'address' },
      ...others,
    ];
    const isKey = /HTTP 40[13]|api.?key/i.test(trouble);
    const selected = isKey ? 0 : /HTTP \d|has none/.test(trouble) ? 2 : 1;
    const next = (await this.#dialogs.ask(oneLine(trouble), answers, { selected, footer: BACK }))?.value;
    if (next === 'key') Object.assign(this.#connection, { key: undefined, asksKey: true });
    return next;
  }

  /** Asks until `parse` accepts the text. Gives `undefined` for Esc. */
  async #askText(
    title: string,
    hint: string,
    complaint: string,
    parse: (text: string) => string | undefined,
    options: DialogOptions,
  ): Promise<string | undefined> {
    let [heading, text] = [title, options.text];
    for (;;) {
      const field = [{ label: title, wantsText: true, value: true }];
      const answer = await this.#dialogs.ask(heading, field, { ...options, text, footer: `${hint}\n${BACK}` });
      const parsed = answer && parse(answer.text);
      if (!answer || parsed !== undefined) return parsed;
      [heading, text] = [`${title}\n${complaint}`, options.secret ? '' : answer.text];
    }
  }

  /** Gives `undefined` if the user would not wait. */
  async #waitFor<T>(title: string, work: (signal: AbortSignal) => Promise<T>): Promise<{ value: T } | undefined> {
    const stop = new AbortController();
    const cancelled = this.#dialogs.ask(title, [{ label: 'Go back', value: true }]).then(() => void stop.abort());
    return Promise.race([work(stop.signal).then((value) => ({ value })), cancelled]);
  }

  /** The config as it would be saved, so that what is tested is what is kept. */
  async #pending() {
    const { provider, changes } = changesFor(this.#connection, await this.#file.preview());
    return {
      provider,
      changes,
      ref: `${provider}/${this.#connection.model}`,
      config: await this.#file.preview(changes),
    };
  }

  #shownPath({ home }: Config): string {
    return oneLine(`~${this.#file.path.slice(home.user.length)}`);
  }
}
