import type { Answer } from '../../base/async/awaitable.ts';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { count, fields, listOf, text, whole } from '../../base/validate.ts';
import type { Usage } from '../../protocol/messages.ts';
import type { CustomTool } from '../host/tools.ts';

const STOCK = ['system', 'tools', 'budget', 'compact', 'infer'];
const HOST = 'host:';
const BUILT_IN: Record<string, HostPart> = { intent_stamp: { system: '[a3s.harness.intent_stamp.v1]' } };

/** Which parts a session's loop is made of. Permissions and the completion gate are no parts, and always stay. */
export interface HarnessRecipe {
  /** In order: `system`, `tools`, `budget`, `compact`, `infer` and `host:<id>`. */
  components?: string[];
  /** How many calls the model may make in one run. */
  toolBudget?: Integer;
  /** The history is summarised once it has grown by this many characters. */
  compactAfterChars?: Integer;
  /** Text that the `system` part adds. */
  system?: string | string[];
}

export interface HostTurn {
  sessionId: string;
  runId: string;
  /** The number of the model call in this run, from 1. */
  turn: Integer;
  prompt: string;
}

export interface HostReply extends HostTurn {
  text: string;
  toolCalls: { name: string; args: Record<string, unknown> }[];
  usage: Usage;
}

/** A part of the embedder's own. Text that its functions give is added for the model, and a throw ends the run. */
export interface HostPart {
  /** Its piece of the system prompt. */
  system?: string;
  tools?: CustomTool[];
  beforeRequest?(turn: HostTurn, signal: AbortSignal): Answer<string>;
  /** Text after a final reply has the model go on. */
  afterReply?(reply: HostReply, signal: AbortSignal): Answer<string>;
}

export interface HarnessOptions {
  /** Who the model is. It takes the place of the system prompt's first sentence. */
  role?: string;
  /** Subagents are given these too. */
  guidelines?: string;
  responseStyle?: string;
  outputLanguage?: string;
  /** Text for the end of the system prompt. */
  extra?: string;

  harness?: HarnessRecipe;
  /** What `Harness.host(id)` stands for, by id. */
  hostParts?: Record<string, HostPart>;
}

export const checkHarness = fields({
  components: listOf(text),
  toolBudget: whole,
  compactAfterChars: count,
  system: (value, path) => (Array.isArray(value) ? listOf(text) : text)(value, path),
});

export const Harness = {
  compose(recipe: HarnessRecipe = {}): HarnessRecipe {
    checkHarness(recipe, 'harness');
    return { ...recipe, components: componentsOf(recipe) };
  },
  /** Mounts `intent_stamp`, or the part that the option `hostParts` has under this id. */
  host: (id: string): string => `${HOST}${id}`,
};

function componentsOf({ components = STOCK, toolBudget, compactAfterChars, system }: HarnessRecipe): string[] {
  const names = components.map((name) => (Object.hasOwn(BUILT_IN, name) ? Harness.host(name) : name));
  const refuse = (message: string, next?: string) => new A3sError('INVALID_ARGUMENT', message, next);
  for (const [n, name] of names.entries()) {
    if (!STOCK.includes(name) && !name.startsWith(HOST))
      throw refuse(`Unknown harness part ${JSON.stringify(name)}.`, `Choose ${STOCK.join(', ')} or Harness.host(id).`);
    if (names.indexOf(name) < n) throw refuse(`The harness names ${name} twice.`);
  }
  if (!names.includes('infer')) throw refuse('A harness needs infer, the part that calls the model.');
  const settings = { budget: toolBudget, compact: compactAfterChars, system };
  for (const [part, setting] of Object.entries(settings))
    if (setting !== undefined && !names.includes(part))
      throw refuse(`The harness has a setting for ${part}, but not that part.`, 'Add it to components.');
  return names;
}

export const hasPart = ({ harness }: HarnessOptions, name: string): boolean =>
  harness?.components?.includes(name) ?? true;

/** The parts in order: a3s's own by name, and the host's as they are. */
export function partsOf({ harness = {}, hostParts }: HarnessOptions): (string | HostPart)[] {
  const known = { ...BUILT_IN, ...hostParts };
  return componentsOf(harness).map((name) => {
    if (!name.startsWith(HOST)) return name;
    const id = name.slice(HOST.length);
    if (Object.hasOwn(known, id)) return known[id] as HostPart;
    const next = `Give it in the option hostParts. Known: ${Object.keys(known).join(', ')}.`;
    throw new A3sError('INVALID_ARGUMENT', `Unknown host part ${JSON.stringify(id)}.`, next);
  });
}

export const hostPartsOf = (options: HarnessOptions): HostPart[] =>
  partsOf(options).filter((part) => typeof part !== 'string');
