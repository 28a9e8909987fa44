import { hideCredentialsIn, hideFromDiagnostics } from '../base/diagnostics/redact.ts';
import type { Environment } from '../base/home.ts';
import { openLength } from '../base/open-length.ts';
import { variablesOf } from '../base/platform.ts';
import { SECRET_URL, tokensIn } from '../base/secret-patterns.ts';
import { REDACTED } from '../protocol/redacted.ts';
import type { Config } from './load.ts';
import { OsLogins } from './os-logins.ts';
import { sectionsOf } from './section.ts';

/** Shorter keys are placeholders for local servers, such as "ollama". Hiding those would garble ordinary text. */
const MIN_LENGTH = 12;
const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASS|PASSPHRASE|CREDENTIALS?|AUTH|PAT)(_|$)|(PASSWORD|_PWD)$/i;
/** These say where a secret is or how it is used, and are not one. */
const INNOCENT_NAME =
  /_(FILE|PATH|DIR|TYPE|MODE|METHOD|ENABLED|PREFIX|LENGTH|LIMIT|TTL|TIMEOUT|ALGORITHM)$|(^|_)(PUBLIC|CACHE|SORT|PARTITION)_KEY$/i;
const SWITCH = /^(|0|1|true|false|on|off|yes|no)$/i;
const SECRET_GIT_SETTING = /extraheader$|token|passw|secret|:\/\/[^/]*@/i;
const ADDRESS_WITH_PASSWORD = /:\/\/[^/\s:]*:[^/\s]+@/;

const fetched = new Set<string>();

/** For a credential that is fetched while a3s runs: every session of this process keeps it out of text from now on. */
export function hideEverywhere(...keys: (string | undefined)[]): void {
  hideFromDiagnostics(keys);
  for (const key of keys) if (key) fetched.add(key);
}

/** The secrets that the config's sections declare, the tokens of A3S OS, and the ways to keep them out of text and child processes. */
export class Secrets {
  /** The files with a key or a token written in them. */
  readonly files: string[];
  readonly #env: Environment;
  readonly #variables: Set<string>;
  /** Only for a user of A3S OS. */
  readonly #logins: OsLogins | undefined;
  #known: string[] = [];
  #stamp = '';
  #fetchedCount = 0;

  constructor(config: Config) {
    const { env, home, settings, untrusted } = config;
    // Otherwise a repository could name any variable or text as a key, and have it hidden.
    const files = config.files.filter(({ path }) => !untrusted.some((each) => each.path === path));
    // The settings in force count as one more file, since an option may have added to them.
    const inForce = { path: '', text: '', settings, variables: new Map() };
    const declared = [...files, inForce].flatMap((file) =>
      sectionsOf(config).map((section) => ({ file, ...section.secrets?.(file, config) })),
    );
    this.#env = env;
    hideCredentialsIn([settings, env !== process.env && env]);
    this.#variables = new Set([
      ...declared.flatMap(({ variables = [] }) => variables),
      ...files.flatMap((file) => [...file.variables].flatMap(([key, name]) => (key.endsWith('.api_key') ? name : []))),
    ]);
    this.learn(declared.flatMap(({ values = [] }) => values));
    this.learn([...this.#variables].map((name) => env[name]?.trim()));
    const logins = new OsLogins(home);
    this.#logins = settings.os || logins.stamp ? logins : undefined;
    const withKeys = files.filter(
      (file) => foundIn(file.text, this.#keys) || declared.some((each) => each.file === file && each.isInFile),
    );
    this.files = [...withKeys.map((file) => file.path), logins.path];
  }

  /** Tokens are renewed while a session runs, by any instance. One that has been replaced stays hidden. */
  get #keys(): string[] {
    const stamp = this.#logins?.stamp ?? '';
    if (stamp !== this.#stamp) this.learn(this.#logins?.tokens() ?? []);
    this.#stamp = stamp;
    if (fetched.size > this.#fetchedCount) this.learn([...fetched]);
    this.#fetchedCount = fetched.size;
    return this.#known;
  }

  learn(keys: (string | undefined)[]): void {
    hideFromDiagnostics(keys);
    const long = keys.filter((key): key is string => key !== undefined && key.length >= MIN_LENGTH);
    this.#known = [...new Set([...this.#known, ...long])];
  }

  redact(text: string): string {
    return without(this.#keys, text);
  }

  /** Whether text that is about to be sent away holds a key, even percent-encoded or in a host name's lower case. */
  leaksIn(text: string): boolean {
    const decoded = text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
    const forms = `${text} ${decoded}`.toLowerCase();
    return [...this.#keys, REDACTED].some((key) => forms.includes(key.toLowerCase()));
  }

  /** Redacts every string inside a JSON value. */
  redactAll<T>(value: T): T {
    return redactIn(this.#keys, value);
  }

  /** How many characters at the end of `text` may be the start of a key whose rest is still to come. */
  openEnd(text: string): number {
    return openLength(text, this.#keys);
  }

  /** The environment for a child process: never a model key, and in the sandbox nothing that looks secret. */
  childEnvironment(sandboxed: boolean, env = this.#env): Record<string, string> {
    const keys = this.#keys;
    const passes = ([name, value]: [string, string | undefined]): boolean => {
      if (value === undefined || this.#variables.has(name) || foundIn(value, keys)) return false;
      return !sandboxed || !(isSecretVariable(name, value, env) || holdsCredential(value));
    };
    const kept = Object.fromEntries(variablesOf(env).filter(passes)) as Record<string, string>;
    // Git stops at a numbered setting that lacks its name or its value, so a withheld one becomes one that does nothing.
    for (const n of Object.keys(env).flatMap((name) => /^GIT_CONFIG_KEY_(\d+)$/.exec(name)?.[1] ?? [])) {
      const key = `GIT_CONFIG_KEY_${n}`;
      const value = `GIT_CONFIG_VALUE_${n}`;
      if (!(key in kept && value in kept)) Object.assign(kept, { [key]: 'a3s.withheld', [value]: '' });
    }
    return kept;
  }
}

/** Takes `keys` out of every string inside a JSON value. */
export function redactIn<T>(keys: string[], value: T): T {
  if (keys.length === 0 || value === undefined) return value;
  return JSON.parse(JSON.stringify(value, (_, item) => (typeof item === 'string' ? without(keys, item) : item)));
}

/** The secret values among variables or HTTP headers, without a scheme such as `Bearer`. */
export const secretValuesIn = (named: Record<string, string>): string[] =>
  Object.entries(named)
    .filter(
      ([name, value]) =>
        /^(authorization|cookie)$/i.test(name) || isSecretVariable(name.replaceAll('-', '_'), value, {}),
    )
    .map(([, value]) => value.replace(/^(Bearer|Basic|Token) +/i, ''))
    .filter((value) => value.length >= MIN_LENGTH);

function isSecretVariable(name: string, value: string, env: Environment): boolean {
  const [, part, n] = /^GIT_CONFIG_(KEY|VALUE)_(\d+)$/.exec(name) ?? [];
  if (part) return SECRET_GIT_SETTING.test(env[`GIT_CONFIG_KEY_${n}`] ?? '');
  return SECRET_NAME.test(name) && !INNOCENT_NAME.test(name) && !SWITCH.test(value);
}

const holdsCredential = (value: string): boolean =>
  ADDRESS_WITH_PASSWORD.test(value) || value.search(SECRET_URL) >= 0 || tokensIn(value).length > 0;

const foundIn = (text: string, keys: string[]): boolean => keys.some((key) => text.includes(key));
const without = (keys: string[], text: string): string =>
  keys.reduce((rest, key) => rest.replaceAll(key, REDACTED), text);
