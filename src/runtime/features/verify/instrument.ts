import { randomBytes } from 'node:crypto';
import type { Command, ParsedScript, Pipeline, SyntaxNode } from 'unbash';
import type { Instrumented } from '../../agent/extension.ts';
import { quote } from '../../base/process/programs.ts';
import { isReadOnly } from '../../base/shell-syntax/command-kinds.ts';
import { partOf, type ShellPart, walkTree } from '../../base/shell-syntax/parse.ts';
import { SHELL_NAME } from '../../base/shell-syntax/shells.ts';
import { invocationOf, withoutWrappers } from './invocation.ts';
import type { Invocation } from './toolchains/toolchain.ts';

/**
 * Has the shell report each check's own exit status, whatever surrounds it. The reports travel in the command's
 * output, through a copy of its descriptor that no pipe or redirection touches, and are taken out before anyone reads it.
 */

const DESCRIPTOR = 87;
const MAX_LENGTH = 16 * 1024;
const MAX_DEPTH = 3;
/** They change the shell, or nothing, but no file. */
const NO_WRITER =
  /^((export|set|unset|pushd|popd|sleep|exit|wait|nvm|conda|pyenv|deactivate|awk|less|more|egrep)( |$)|(source|\.) \S*(activate|env|\.sh)$)/;
/** They can make a check's name mean something else, or speak for it. */
const REDEFINES = /^(alias|hash|enable|trap|declare|typeset|compgen)$/;
/** They can put files back as they were, so that nothing seems to have changed around a check. */
const RESTORES = /^(git (stash|checkout|restore|reset|switch|apply)|mv|cp|patch|sed|perl|ln|tar|rsync|rm)\b/;
const QUITS_EARLY = /^(head\b|grep .*-\w*[qml]|sed .*\bq\b|sed .*\dq|awk .*\bexit\b|true|:|read\b)/;
const STOPPED = [124, 130, 137, 141, 143];

/** A simple command, or a redirection that writes, in the order of the text. */
interface Site {
  part: ShellPart;
  text: string;
  writes: boolean;
  /** The sites that feed it through a pipe, and those that it feeds. */
  upstream: Site[];
  downstream: Site[];
  /** It may run again, or still be running, after what follows it in the text. */
  outlasts: boolean;
}

/** One run of a check, as the shell reported it. Times are in ms since the epoch, where the shell has a clock. */
export interface ObservedRun {
  invocation: Invocation;
  text: string;
  /** Absent if it was cut short, so that its status says nothing of the work. */
  exitCode: number | undefined;
  start: number | undefined;
  end: number | undefined;
  isAfterWriter: boolean;
  isBeforeWriter: boolean;
  /** What ran around it may have changed files and put them back. */
  isBracketed: boolean;
  /** It ran between `git stash` and `git stash pop`. */
  isStashed: boolean;
}

export class CheckProbe implements Instrumented {
  readonly script: string;
  readonly #name = `a3s_${randomBytes(6).toString('hex')}`;
  readonly #sites: Site[] = [];
  readonly #reports: string[][] = [];
  readonly #mayBeCheck: (part: ShellPart) => boolean;
  #held = '';
  #lines = 0;

  /** `undefined` if the command runs nothing that may be a check, or cannot be followed. */
  static for(command: string, mayBeCheck: (part: ShellPart) => boolean): CheckProbe | undefined {
    try {
      const probe = command.length <= MAX_LENGTH ? new CheckProbe(command, mayBeCheck) : undefined;
      const isSound = probe && !probe.#sites.some(({ part }) => REDEFINES.test(part.words[0] ?? ''));
      return isSound && probe.script.includes(probe.#name) ? probe : undefined;
    } catch (error) {
      if (error instanceof RangeError) return undefined;
      throw error;
    }
  }

  private constructor(command: string, mayBeCheck: (part: ShellPart) => boolean) {
    this.#mayBeCheck = mayBeCheck;
    this.script = `exec ${DESCRIPTOR}>&1; ${this.#rewrite(command, 0, [])}`;
  }

  filter(chunk: string): string {
    const opening = `\x1e${this.#name}`;
    const text = (this.#held + chunk).replace(new RegExp(`${opening}([^\x1e]*)\x1e`, 'g'), (_, fields: string) => {
      this.#reports.push(fields.split('\x1f').slice(1));
      return '';
    });
    // A report may be split between chunks.
    const last = text.lastIndexOf('\x1e');
    const isOpen = last >= 0 && opening.startsWith(text.slice(last, last + opening.length));
    this.#held = isOpen ? text.slice(last) : '';
    const shown = isOpen ? text.slice(0, last) : text;
    this.#lines += shown.split('\n').length - 1;
    return shown;
  }

  /** The runs that ended, and which of them `isCheck`. Whatever else may write is taken to. */
  runs(isCheck: (invocation: Invocation) => boolean): (ObservedRun & { isCheck: boolean })[] {
    const starts = new Map<string | undefined, string | undefined>();
    const ended = this.#reports.flatMap(([index, kind, status, time, folder = '', virtualEnv]) => {
      const site = this.#sites[Number(index)];
      if (kind === 'start') starts.set(index, time);
      if (kind === 'start' || !site) return [];
      const invocation = invocationOf(this.#withExports(site), folder);
      invocation.inEnvironment ||= Boolean(virtualEnv);
      const times = { start: milliseconds(starts.get(index)), end: milliseconds(time) };
      return [{ site, invocation, status: Number(status), isCheck: isCheck(invocation), ...times }];
    });
    const checks = new Set(ended.filter((run) => run.isCheck).map(({ site }) => site));
    // A check's own log is its by-product.
    const isLog = (site: Site) => site.upstream.some((each) => checks.has(each)) && isFilter(site.part);
    const writers = this.#sites.filter((site) => site.writes && !checks.has(site) && !isLog(site));

    return ended.map(({ site, status, ...run }) => {
      const others = writers.filter((each) => each !== site);
      const isEarlier = (each: Site) => this.#sites.indexOf(each) < this.#sites.indexOf(site);
      const before = others.filter((each) => isEarlier(each) || (each.outlasts && site.outlasts));
      const after = others.filter((each) => !isEarlier(each) || each.outlasts || site.upstream.includes(each));
      const wasCutShort = STOPPED.includes(status) || (status !== 0 && this.#mayHaveLostReader(site));
      const names = (sites: Site[], pattern: RegExp) => sites.some(({ part }) => pattern.test(part.words.join(' ')));
      return {
        ...run,
        text: site.text,
        exitCode: wasCutShort ? undefined : status,
        isAfterWriter: before.length > 0,
        isBeforeWriter: after.length > 0,
        isBracketed: before.length > 0 && names(after, RESTORES),
        isStashed: names(before, /^git stash\b/) && names(after, /^git stash (pop|apply)\b/),
      };
    });
  }

  /** A broken pipe (SIGPIPE, EPIPE) fails a check in any number of ways. `head` that printed less than it could read to the end. */
  #mayHaveLostReader({ downstream }: Site): boolean {
    return downstream.some((site) => {
      const line = site.part.words.join(' ');
      const limit = /^head(?: -(?:n ?)?(\d+))?$/.exec(line);
      const isShown = site === downstream.at(-1) && !site.writes;
      return limit && isShown ? this.#lines >= Number(limit[1] ?? 10) : QUITS_EARLY.test(line);
    });
  }

  #withExports(site: Site): ShellPart {
    const earlier = this.#sites.slice(0, this.#sites.indexOf(site)).flatMap(({ part: { words, assignments } }) => {
      if (words[0] === 'export') return words.slice(1);
      return words.length === 0 || SHELL.test(withoutWrappers({ words, assignments, literal: 0 }).words[0] ?? '')
        ? assignments
        : [];
    });
    return { ...site.part, assignments: [...earlier, ...site.part.assignments] };
  }

  /** On the same lines, so that the shell's own messages keep their numbers. */
  #rewrite(source: string, depth: number, readers: Site[]): string {
    const nodes = nodesIn(source);
    if (!nodes) throw new RangeError('cannot be followed');
    const around = (inner: SyntaxNode) => nodes.filter((node) => node !== inner && encloses(node, inner));
    const commands = nodes.filter((node) => node.type === 'Command').sort((a, b) => a.end - b.end);
    const sites = new Map(commands.map((node) => [node, siteOf(node, around(node), source)]));
    const edits: [start: number, end: number, text: string][] = [];

    for (const [node, site] of sites) {
      const stages = around(node).flatMap((each) => (each.type === 'Pipeline' ? [each as Pipeline] : []));
      const piped = commands.filter((each) =>
        stages.some(
          (pipe) =>
            encloses(pipe, each) && !pipe.commands.some((stage) => encloses(stage, each) && encloses(stage, node)),
        ),
      );
      const sitesOf = (some: Command[]) => some.flatMap((each) => sites.get(each) ?? []);
      site.upstream = sitesOf(piped.filter((each) => each.pos < node.pos));
      site.downstream = [...sitesOf(piped.filter((each) => each.pos > node.pos)), ...readers];
      const index = this.#sites.push(site) - 1;
      const isDetached = around(node).some((each) => each.type === 'Statement' && each.background);
      const nested = nestedScript(node, site.part);
      if (isDetached || site.part.words[0] === 'exec') continue;
      if (this.#mayBeCheck(site.part)) {
        // Silenced for `set -x`. The `||` keeps `set -e` from leaving before the report, which then fails in its place.
        const report = (kind: string) => `{ ${this.#name} ${index} ${kind}; } 2>/dev/null`;
        edits.push([node.pos, node.pos, `{ ${report('start')} && :; `]);
        edits.push([node.end, node.end, ` && ${report('end')} || ${report('end')}; }`]);
      } else if (nested && depth < MAX_DEPTH) {
        site.writes = false;
        edits.push([nested.pos, nested.end, quote(this.#rewrite(nested.value, depth + 1, site.downstream))]);
      }
    }
    if (edits.length === 0) return source;
    const body = edits
      .sort(([a], [b]) => b - a)
      .reduce((text, [start, end, replacement]) => text.slice(0, start) + replacement + text.slice(end), source);
    const fields = `"$1" "$2" "$3" "\${EPOCHREALTIME-}" "$PWD" "\${VIRTUAL_ENV-}"`;
    const print = `printf '\\036${this.#name}${'\\037%s'.repeat(6)}\\036' ${fields} >>/dev/fd/${DESCRIPTOR}`;
    return `${this.#name}() { set -- "$1" "$2" "$?"; ${print} || :; return "$3"; }; ${body}`;
  }
}

const SHELL = new RegExp(`^(/(usr/)?bin/)?${SHELL_NAME}$`);

const milliseconds = (seconds: string | undefined): number | undefined =>
  seconds ? Number(seconds.replace(',', '.')) * 1000 : undefined;

const encloses = (outer: SyntaxNode, inner: SyntaxNode): boolean => outer.pos <= inner.pos && inner.end <= outer.end;

const isFilter = (part: ShellPart): boolean => part.words[0] === 'tee' || changesNoFile(part);

function changesNoFile(given: ShellPart): boolean {
  const part = withoutWrappers(given);
  return isReadOnly(given) || isReadOnly(part) || NO_WRITER.test(part.words.join(' '));
}

/** Gives `undefined` for a script with an error or a function in it. */
function nodesIn(source: string): SyntaxNode[] | undefined {
  const nodes: SyntaxNode[] = [];
  let isPlain = true;
  walkTree(source, (node) => {
    if (node.type === 'Function' || node.type === 'Coproc' || (node as ParsedScript).errors?.length) isPlain = false;
    // What is in backticks or a here-document has positions of its own, and is left as it is.
    if (node.type === 'HereDocBody' || (node.type === 'CommandExpansion' && node.text.startsWith('`'))) return false;
    return nodes.push(node);
  });
  return isPlain ? nodes : undefined;
}

function siteOf(node: Command, around: SyntaxNode[], source: string): Site {
  const part = partOf(node);
  const redirects = [node, ...around].flatMap((each) => ('redirects' in each ? each.redirects : []));
  const writesFile = redirects.some(
    (each) =>
      each.type === 'Redirect' && />(?!&)/.test(each.operator) && !/^\/(dev|tmp)\//.test(each.target?.value ?? ''),
  );
  return {
    part,
    text: source.slice(node.pos, (node.args.at(-1) ?? node.name ?? node).end),
    writes: writesFile || !changesNoFile(part),
    upstream: [],
    downstream: [],
    outlasts: around.some((each) => /For$|^While$/.test(each.type) || (each.type === 'Statement' && each.background)),
  };
}

/** The literal script of `bash -c`. */
function nestedScript(node: Command, part: ShellPart) {
  const [shell = '', flag = '', script, ...more] = withoutWrappers(part).words;
  const word = node.args.at(-1);
  const isScript = SHELL.test(shell) && /^-\w*c$/.test(flag) && more.length === 0 && part.literal === part.words.length;
  return isScript && word?.type === 'Word' && word.value === script ? word : undefined;
}
