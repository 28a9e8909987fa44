import { mkdirSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { EXTENSION, PERFORM, type RunOptions, type SessionHandle } from '../../agent/session-handle.ts';
import { A3sError } from '../../base/errors.ts';
import { writeAtomically } from '../../base/fs/bytes.ts';
import { namesIn } from '../../base/fs/files.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { tryParseObject } from '../../base/json.ts';
import { cut } from '../../base/strings.ts';
import { readDocument } from '../../config/document.ts';
import type { Config } from '../../config/load.ts';
import { cloneInto } from '../../workspace/clone.ts';
import { FLOW_API, SCRIPT_API } from './tools.ts';

const SCRIPT = /\.m?js$/i;
const GUIDE = `A flow is a saved script that directs subagents and tools, and goes on after a crash. Its ${SCRIPT_API} ${FLOW_API} It has no imports, timers or network. Its first line is a comment: // short-name: what it does, and its inputs. Asked to draft one, reply with the whole script in one js code block; the user saves and runs it.`;

export interface SavedFlow {
  name: string;
  path: string;
  /** Its first comment, or why it cannot be read. */
  description: string;
}

/** The flows on this machine. None runs until the user names it, and then with no more rights than the model. */
export class FlowLibrary {
  /** For a turn that drafts or reviews a flow: it learns what one is, and only reads. */
  static readonly ADVISING: RunOptions = {
    restriction: { source: 'a turn about a flow', only: ['read'] },
    [EXTENSION]: {
      hook: ({ log }) => ({ beforePrompt: async () => void (await log.announce('flows', GUIDE)) }),
    },
  };

  readonly projectFolder: string;
  readonly userFolder: string;
  readonly #locate: (path: string) => string;

  constructor(root: string, { env, settings, home }: Config) {
    this.#locate = (path) => expandPath(path, root, home);
    this.projectFolder = join(root, '.a3s', 'flows');
    this.userFolder = this.#locate(env.A3S_FLOW_DIR || settings.flowDir || join(home.a3s, 'flows'));
  }

  list(): Promise<SavedFlow[]> {
    return Promise.all(
      [...this.#paths()].map(async ([name, path]) => {
        const description = await readDocument(path).then(
          (text = '') =>
            /^(?:#!.*)?\s*(?:\/\/|\/\*+)[\s*]*(.*)/
              .exec(text)?.[1]
              ?.replace(`${name}:`, '')
              .replace(/\*\/.*/, '')
              .trim() ?? '',
          (error) => A3sError.from(error).message,
        );
        return { name, path, description: cut(description, 200) };
      }),
    );
  }

  /** `given` is a file, or the name of a saved flow. */
  async read(given: string): Promise<{ name: string; source: string }> {
    const file = this.#locate(given);
    const path = (!SCRIPT.test(given) && this.#paths().get(given)) || file;
    const source = await readDocument(path).catch((cause) => {
      throw new A3sError('INVALID_ARGUMENT', `${path} is not a readable text file of at most 1 MiB.`, undefined, {
        cause,
      });
    });
    if (source === undefined)
      throw new A3sError(
        'INVALID_ARGUMENT',
        `There is no flow ${given}.`,
        `Name a file, or a flow in ${this.projectFolder} or ${this.userFolder}.`,
      );
    if (/\.json$/i.test(path))
      throw new A3sError(
        'INVALID_ARGUMENT',
        `${given} is not a script.`,
        'A flow is JavaScript that defines async function run(ctx, inputs).',
      );
    return { name: basename(path, extname(path)), source };
  }

  /** Saves a draft in the project, under the name in its first line or the next that is free. */
  save(source: string): string {
    const stem = /^\/\/ *([\p{L}\p{N}][\p{L}\p{N}_-]{0,60}):/u.exec(source)?.[1] ?? 'flow';
    let path = join(this.projectFolder, `${stem}.js`);
    for (let n = 2; statOrNothing(path); n++) path = join(this.projectFolder, `${stem}-${n}.js`);
    mkdirSync(this.projectFolder, { recursive: true });
    writeAtomically(path, source);
    return path;
  }

  /** Gives the folder of the clone. */
  async clone(url: string, env: Record<string, string>, session: SessionHandle): Promise<string> {
    return session[PERFORM](({ run }) => cloneInto(this.userFolder, url, env, run.signal));
  }

  /** Scripts in the two folders, and one level below. The project's take the names of the user's. */
  #paths(): Map<string, string> {
    const within = (folder: string, prefix = ''): [string, string][] =>
      namesIn(folder)
        .sort()
        .flatMap((name): [string, string][] => {
          if (SCRIPT.test(name)) return [[prefix + name.replace(SCRIPT, ''), join(folder, name)]];
          return prefix || name.startsWith('.') ? [] : within(join(folder, name), `${name}/`);
        });
    return new Map([...within(this.userFolder), ...within(this.projectFolder)]);
  }
}

export function parseInputs(text: string | undefined): Record<string, unknown> {
  const inputs = tryParseObject(text || '{}');
  if (inputs) return inputs;
  throw new A3sError('INVALID_ARGUMENT', 'The inputs must be a JSON object, such as {"folder":"src"}.');
}
