import { resolve } from 'node:path';
import { type Command, parse, type Statement } from 'unbash';
import { isReadOnly } from '../policy/command-kinds.ts';
import { partOf, quoteSpaced, readShell, type ShellPart, unwrapped } from '../policy/commands.ts';
import type { SessionState } from '../session/state.ts';
import { checksOf } from './check.ts';

/** Flags and variables that change how much a check says, never what it checks. */
const COSMETIC: [runner: RegExp, flag: RegExp][] = [
  [/^(npm|pnpm|yarn|bun)$/, /^(-s|--(silent|no-color))$/],
  [/^(cargo|go|pytest|python3?)$/, /^(-[qs]|-v+|--(quiet|verbose|color=\w+|tb=\w+)|-count=1)$/],
];
const LOG_FILE = /\.(log|out|txt)$/;
const COSMETIC_VARIABLE = /^(CI|NO_COLOR|FORCE_COLOR)=\w*$/;
const SPELLINGS: [RegExp, string][] = [
  [/^(npm|pnpm|yarn) (run|run-script) /, '$1 '],
  [/^npm t$/, 'npm test'],
  [/^python3? -m pytest\b/, 'pytest'],
];

function spelling(part: ShellPart): string | undefined {
  const inner = part.words[0] === 'xargs' ? undefined : unwrapped(part);
  if (inner) return spelling(inner);
  if (part.literal < part.words.length) return undefined;
  const words = [...part.assignments.filter((each) => !COSMETIC_VARIABLE.test(each)), ...part.words];
  const [, cosmetic] = COSMETIC.find(([runner]) => runner.test(part.words[0] ?? '')) ?? [];
  const line = words
    .filter((word) => !cosmetic?.test(word))
    .map(quoteSpaced)
    .join(' ');
  return SPELLINGS.reduce((text, [variant, usual]) => text.replace(variant, usual), line);
}

/** The commands of `a && b && c`, whose success is the success of each. Any other shape can hide a failure. */
function conjunction({ command, background }: Statement): ShellPart[] | undefined {
  const nodes =
    command.type === 'AndOr' && command.operators.every((each) => each === '&&') ? command.commands : [command];
  const simple = nodes.map((node) => {
    const isTimed =
      node.type === 'Pipeline' && node.commands.length === 1 && node.prefixes.every(({ type }) => type === 'Time');
    return isTimed ? node.commands[0] : node;
  });
  return !background && simple.every((node) => node?.type === 'Command')
    ? simple.map((node) => partOf(node as Command))
    : undefined;
}

interface Recognition {
  /** It ran a check and nothing else that writes, so what it wrote is a by-product, whether or not it proves anything. */
  onlyChecks: boolean;
  /** The checks whose result its exit status really is. */
  proven: string[];
}

/** The usual spelling of a check that is one simple command. */
function spellingOfCheck(check: string): string | undefined {
  const [statement, ...more] = parse(check).commands;
  const [part, ...others] = (statement && conjunction(statement)) ?? [];
  return part && more.length + others.length === 0 ? spelling(part) : undefined;
}

export type Recogniser = (command: string, passed: boolean) => Recognition;

/** Tells which of `checks` a command ran. `root` is where commands start. */
export function recogniserOf(checks: string[], root: string): Recogniser {
  // Of two that are spelled alike, the first counts.
  const bySpelling = new Map(checks.toReversed().map((check) => [spellingOfCheck(check), check]));
  bySpelling.delete(undefined);
  return (command, passed) => {
    const whole = checks.filter((check) => check.trim() === command.trim());
    if (whole.length > 0) return { onlyChecks: true, proven: whole };
    return recogniseByParts(command, passed, (part) => bySpelling.get(spelling(part)), root);
  };
}

function recogniseByParts(
  command: string,
  passed: boolean,
  checkOf: (part: ShellPart) => string | undefined,
  root: string,
): Recognition {
  const { parts, writes, obscure } = readShell(command);
  const onlyChecks =
    !obscure &&
    parts.some(checkOf) &&
    parts.every((part) => checkOf(part) || isReadOnly(part)) &&
    writes.every((path) => LOG_FILE.test(path));

  const statements = onlyChecks ? parse(command).commands.map(conjunction) : [];
  const staysPut = ({ words }: ShellPart) =>
    words[0] === 'cd' && words.length === 2 && resolve(root, words[1] ?? '') === root;
  // Anything else could change the folder or the variables around a check.
  const isBystander = (part: ShellPart) =>
    staysPut(part) || (part.literal === part.words.length && !/^(cd|read|printf|)$/.test(part.words[0] ?? ''));
  if (!statements.flat().every((part) => part && (checkOf(part) || isBystander(part))))
    return { onlyChecks, proven: [] };

  const last = statements.at(-1) ?? [];
  const ran = last.flatMap((part) => checkOf(part) ?? []);
  const isToBlame =
    ran.length === 1 && last.every((part) => checkOf(part) || staysPut(part) || part.words[0] === 'echo');
  return { onlyChecks, proven: passed || isToBlame ? ran : [] };
}

/** Whether a simple command, run in `folder`, is one of the project's checks or a narrower run of one. It spawns nothing. */
export function isCheckRun(part: ShellPart, project: Pick<SessionState, 'config' | 'root'>, _folder = project.root) {
  const line = `${spelling(part)} `;
  return checksOf(project).some((check) => line.startsWith(`${spellingOfCheck(check)} `));
}
