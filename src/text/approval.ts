import type { ConfirmationRequest, Mode } from '../runtime/index.ts';
import { splitGrant } from '../runtime/permissions/rules/grant-flags.ts';
import { isShellCall } from './calls.ts';

/** How an approval is worded, in the chat and in an editor. */

const WORDINGS = new Map<string, (value: string) => string>([
  ['prefix', (prefix) => `\`${prefix}\``],
  ['checks', () => 'all checks'],
  ['host', (host) => `connections to ${host}`],
  ['readable', (folder) => `reading in ${folder}`],
  ['writable', (folder) => `changes in ${folder}`],
  ['secrets', secretsInWords],
  ['read', (path) => `reading ${path}`],
  ['edit', (path) => `changes to ${path}`],
  ['bash', () => 'exactly this command'],
  ['unsandboxed', () => 'exactly this command, outside the sandbox,'],
  ['web_fetch', (host) => `pages from ${host}`],
  ['download', (host) => `downloads from ${host}`],
  ['web_search', () => 'web searches'],
]);

/** A grant is for a whole file, or as in `.env:DATABASE_URL` for one entry. */
function secretsInWords(value: string): string {
  const [, file, entry] = /^(.+):([\w.-]+)$/s.exec(value) ?? [];
  return `commands' use of ${entry ? `${entry} from ${file}` : `the secrets in ${value}`}`;
}

function inWords(grants: string[]): string {
  const phrases = grants
    .map(splitGrant)
    .map(
      ([kind, value], n) => WORDINGS.get(kind)?.(value ?? '') ?? (value === undefined ? `the tool ${kind}` : grants[n]),
    );
  const [last, ...others] = [...new Set(phrases)].reverse();
  return others.length > 0 ? `${others.reverse().join(', ')} and ${last}` : `${last}`;
}

/** What an approval's second answer does. */
export interface LastingAnswer {
  label: string;
  /** It saves the request's grants for the project. */
  saves: boolean;
  /** It switches to accept mode. */
  accepts: boolean;
}

/** Gives nothing for a call that can only be approved once. */
export function lastingAnswer(
  { grants = [], crosses_boundary }: ConfirmationRequest,
  mode: Mode,
): LastingAnswer | undefined {
  if (grants.length === 0) return undefined;
  // One file, or one command that has no class, is unlikely to come up again.
  const isOneOff = (grant: string) => grant.startsWith('bash(') || (grant.startsWith('edit(') && !crosses_boundary);
  const accepts = mode === 'default' && grants.some(isOneOff);
  const saves = !accepts || crosses_boundary;
  const classes = [
    accepts ? 'edits or sandboxed commands (accept mode)' : [],
    saves ? `${inWords(grants)} in this project` : [],
  ];
  return { label: `Yes, and don't ask again for ${classes.flat().join(', nor for ')}`, saves, accepts };
}

/** The question, where a command would run, and why it is asked. The call itself is shown apart. */
export function approvalQuestion({ tool_name, args, diffs, sandboxed, reason }: ConfirmationRequest): string {
  const subject = diffs ? 'Make this change?' : QUESTIONS.get(tool_name.toLowerCase());
  const folder = typeof args.workdir === 'string' && isShellCall(tool_name) ? `Its folder is ${args.workdir}.` : [];
  const where = sandboxed
    ? 'It runs in the sandbox.'
    : sandboxed === false && !/sandbox/.test(reason ?? '')
      ? 'It runs outside the sandbox.'
      : [];
  return [subject ?? 'Allow this?', where, folder, reason ?? []].flat().join(' ');
}

const QUESTIONS = new Map([
  ['bash', 'Run this command?'],
  ['network', 'Allow this connection?'],
]);
