import { resolve } from 'node:path';
import { type Command, parse, type Statement } from 'unbash';
import { isReadOnly } from '../policy/command-kinds.ts';
import { partOf, type ShellPart, unwrapped } from '../policy/commands.ts';

/** Flags and variables that change how much a check says, never what it checks. */
const COSMETIC = /^(-[qsv]|-vv|--(silent|quiet|verbose|no-color|color=\w+|tb=\w+)|-count=1)$/;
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
  const isRunner = /^(npm|pnpm|yarn|bun|cargo|go|pytest|python3?)$/.test(part.words[0] ?? '');
  const line = words
    .filter((word) => !isRunner || !COSMETIC.test(word))
    .map((word) => (/\s/.test(word) ? JSON.stringify(word) : word))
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

/** The checks whose result a command's exit status really is. `root` is where it starts. */
export function checksProvenBy(command: string, passed: boolean, checks: string[], root: string): string[] {
  const whole = checks.filter((check) => check.trim() === command.trim());
  if (whole.length > 0) return whole;
  const { commands, errors } = parse(command);
  const statements = commands.map(conjunction);
  if (errors?.length || statements.includes(undefined)) return [];

  const spelled = checks.map((check) => {
    const [statement, ...more] = parse(check).commands;
    const [part, ...others] = (statement && conjunction(statement)) ?? [];
    return part && more.length + others.length === 0 ? spelling(part) : undefined;
  });
  const checkOf = (part: ShellPart) => checks.find((_, n) => spelled[n] !== undefined && spelled[n] === spelling(part));
  const staysPut = ({ words }: ShellPart) =>
    words[0] === 'cd' && words.length === 2 && resolve(root, words[1] ?? '') === root;
  const cannotFail = (part: ShellPart) =>
    staysPut(part) || (part.words[0] === 'echo' && part.literal === part.words.length);
  // Anything else could change the files, the folder or the variables around a check.
  const isBystander = (part: ShellPart) =>
    staysPut(part) ||
    (isReadOnly(part) && part.literal === part.words.length && !/^(cd|read|printf|)$/.test(part.words[0] ?? ''));
  const last = statements.at(-1) ?? [];
  if (!statements.flat().every((part) => part && (checkOf(part) || isBystander(part)))) return [];

  const ran = last.flatMap((part) => checkOf(part) ?? []);
  return passed || (ran.length === 1 && last.every((part) => checkOf(part) || cannotFail(part))) ? ran : [];
}
