import leven from 'leven';
import { A3sError, type ErrorCode } from '../base/errors.ts';
import type { ToolTable } from '../protocol/tool-info.ts';

/** Reads permission rules as people write them. A guard is understood or refused, and never left to match nothing. */

/** `example.com`, `*.example.com` or `[::1]`, with or without a port; or a subnet. */
export const HOST_PATTERN =
  /^((\*\.)?[\w.-]+|\[[\da-f:.]+\])(:\d+)?$|^\d+(\.\d+){3}\/([12]?\d|3[0-2])$|^[\da-f]*:[\da-f:]+\/\d{1,3}$/i;

/** What a grant or an allow rule can open to commands and file tools alike, as in `host(example.com)`. */
const GRANT_KINDS = ['host', 'readable', 'writable', 'secrets'] as const;
export type GrantKind = (typeof GRANT_KINDS)[number];

/** A rule may name these, which only Claude Code has. */
const FOREIGN_TOOLS =
  `multiedit notebookedit notebookread todowrite todoread bashoutput killshell killbash askuserquestion
  slashcommand enterplanmode exitplanmode lsp powershell toolsearch taskoutput taskstop taskget tasklist`.split(/\s+/);

const SEPARATORS = /[\s,;|"'[\]]*/y;
const NAME = /([^\s,;|"'[\]():]+)(\s*\()?/y;
const QUOTED = /\\.|"[^"]*"|'[^']*'/gs;

const folded = (name: string): string => name.toLowerCase().replace(/[_-]/g, '');

/** What a rule may name: the tools, and any alias that is no tool itself. */
const namesIn = (tools: ToolTable): string[] =>
  [...tools.values()]
    .flatMap(({ name, aliases = [] }) => [name, ...aliases.filter((alias) => !tools.has(alias))])
    .filter((name, n, all) => all.lastIndexOf(name) === n);

class RuleError extends A3sError {
  constructor(rule: string, problem: string, suggestion: string) {
    super('INVALID_ARGUMENT', `the rule ${JSON.stringify(rule.slice(0, 200))} ${problem}`, suggestion);
  }
}

interface RuleSource {
  /** The flag, option or file, for an error to name. */
  name: string;
  code?: ErrorCode;
  /** Present if the rules' tools must exist. */
  check?: NameCheck;
}

export function readRules(
  texts: string[] | undefined,
  tools: ToolTable,
  { name, code = 'INVALID_ARGUMENT', check }: RuleSource,
): string[] {
  try {
    const rules = (texts ?? []).flatMap((text) => parseRules(text, tools));
    if (check) for (const rule of rules) checkToolName(rule, namesIn(tools), check);
    return rules;
  } catch (error) {
    if (!(error instanceof RuleError)) throw error;
    throw new A3sError(code, `${name}: ${error.message}.`, error.suggestion);
  }
}

const FORM = 'Write it as tool or tool(pattern), such as "edit" or "bash(git push:*)".';

/** The rules in `text`, each in its usual spelling. Stray spaces, and several rules in one text, are understood. */
export function parseRules(text: string, tools: ToolTable): string[] {
  const rules: string[] = [];
  const matchAt = (pattern: RegExp, index: number) => Object.assign(pattern, { lastIndex: index }).exec(text);
  const skip = (index: number) => index + (matchAt(SEPARATORS, index)?.[0].length ?? 0);
  for (let index = skip(0); index < text.length; index = skip(index)) {
    const [head, name, opens] = matchAt(NAME, index) ?? [];
    if (!head || !name) throw new RuleError(text, `has a stray ${text[index]}`, FORM);
    index += head.length;
    const end = opens ? closingOf(text, index) : undefined;
    rules.push(spelled(text, name, end === undefined ? undefined : text.slice(index, end).trim(), tools));
    if (end !== undefined) index = end + 1;
  }
  if (rules.length === 0) throw new RuleError(text, 'is empty', FORM);
  return rules;
}

/** Where the pattern that starts at `start` ends. A parenthesis in quotes need have no partner. */
function closingOf(text: string, start: number): number {
  const rest = text.slice(start);
  const ends = [rest, rest.replace(QUOTED, (quoted) => ' '.repeat(quoted.length))].map((each) => {
    let depth = 1;
    for (const { 0: sign, index } of each.matchAll(/[()]/g)) {
      depth += sign === '(' ? 1 : -1;
      if (depth === 0) return index;
    }
    return -1;
  });
  const end = Math.max(...ends);
  if (end < 0) throw new RuleError(text, 'lacks its closing )', FORM);
  return start + end;
}

function spelled(text: string, name: string, pattern: string | undefined, tools: ToolTable): string {
  const kind = GRANT_KINDS.find((each) => each === name.toLowerCase());
  const known = tools.get(name)?.name ?? namesIn(tools).find((each) => folded(each) === folded(name));
  const tool = kind ?? (known && known !== name.toLowerCase() ? known : name);
  if (pattern === undefined) return tool;
  if (pattern === '') throw new RuleError(text, 'has an empty pattern', `For every use, write ${tool} alone.`);
  const isList = known === 'bash' ? /:\s*\*\s*[,|]/ : /^[^{]*\S,\s/;
  if (known && isList.test(pattern)) throw new RuleError(text, 'holds two patterns', 'Give each a rule of its own.');
  if (kind === 'host' && pattern !== '*' && !HOST_PATTERN.test(pattern))
    throw new RuleError(text, 'names no host', 'Write it as host(example.com) or host(localhost:5432).');
  if (known !== 'bash') return `${tool}(${pattern})`;
  const spaced = /["'\n]/.test(pattern) ? pattern : pattern.replace(/\s+/g, ' ');
  return `${tool}(${spaced.replace(/ ?: ?\*$/, ':*')})`;
}

/** Throws if a rule names a tool that does not exist. */
function checkToolName(
  rule: string,
  names: string[],
  { others = [], isOpen = false, mayOpen = false }: NameCheck,
): void {
  const given = rule.replace(/\(.*/s, '');
  const name = given.toLowerCase();
  if (names.includes(name) || name.includes('*') || name.startsWith('mcp__') || others.includes(name)) return;
  if (name === 'host' && rule !== given) return;
  const opens = GRANT_KINDS.some((kind) => kind === name) && rule !== given;
  if (opens && mayOpen) return;
  if (opens)
    throw new RuleError(
      rule,
      'can only allow',
      'To hold something back, name a tool, as in read(…), edit(…) or web_fetch(…).',
    );
  if (FOREIGN_TOOLS.includes(name)) return;
  const guess = name.startsWith('mcp_')
    ? 'mcp__server__tool'
    : names.find((tool) => isNearMiss(folded(name), folded(tool)));
  if (guess) throw new RuleError(rule, 'names no tool', `Did you mean ${guess}?`);
  if (!isOpen) throw new RuleError(rule, 'names no tool', `The tools are ${names.join(', ')}, and mcp__server__tool.`);
}

interface NameCheck {
  /** A program's own tools, in lower case. */
  others?: string[];
  /** There may be tools that are not known here, so only a near miss of a known name is an error. */
  isOpen?: boolean;
  /** They are allow rules, which may also name a host, a folder or secrets. */
  mayOpen?: boolean;
}

const letters = (word: string): string => [...word].sort().join('');
const isNearMiss = (name: string, tool: string): boolean =>
  letters(name) === letters(tool) || leven(name, tool) <= (tool.length >= 8 ? 2 : Number(tool.length > 2));
