import { slashed } from '../../base/platform.ts';

/**
 * Finds the values in a settings file, with their places. The formats' own parsers give no places, skip
 * comments, where old secrets lie, and reject a file that is half edited. These scanners never fail.
 */

export type Format = 'dotenv' | 'ini' | 'properties' | 'toml' | 'json' | 'yaml' | 'xml' | 'text';

export interface Entry {
  name: string;
  /** The sections, tables or elements around it, joined by dots. */
  parent: string;
  /** As written, without its quotes. */
  value: string;
  start: number;
  /** A string in its place would need quotes. */
  isBare?: boolean;
}

const FORMATS: [RegExp, Format][] = [
  [/\.(jsonc?|json5|tfstate)(\.(backup|bak|old|orig))?$/i, 'json'],
  [/\.(toml|tfvars)$|\/\.terraformrc$|\.cargo\/(config|credentials)$/i, 'toml'],
  [/\.ya?ml$|\/\.(condarc|gemrc)$|\.bundle\/config$|kubeconfig$/i, 'yaml'],
  [/\.(xml|config|pubxml)$/i, 'xml'],
  [/\.properties$/i, 'properties'],
  [/\.(ini|cfg|cnf|conf|npmrc|pypirc|s3cfg|gitconfig)$|\/(npmrc|credentials)$/i, 'ini'],
  [/\.(md|txt|rst|[cm]?[jt]s|py|rb|php|sh)$/i, 'text'],
  [/\/\.(env|dev\.vars)([._-][^/]*)?$|\.(env|envrc|flaskenv|secrets?)$/i, 'dotenv'],
];

export function formatOf(path: string): Format {
  const name = `/${slashed(path)}`;
  return FORMATS.find(([pattern]) => pattern.test(name))?.[1] ?? 'text';
}

export const entriesOf = (text: string, format: Format): Entry[] => SCANNERS[format](text);

const SCANNERS: Record<Format, (text: string) => Entry[]> = {
  dotenv: dotenvEntries,
  ini: (text) => iniEntries(text, /^([\s#;]*)([^=]*?[^=\s](?=\s*=)|[\w.-]+(?=\s*:(?!\/\/)))\s*[=:]\s*/),
  properties: (text) => iniEntries(text, /^([\s#!]*)((?:\\.|[^\s=:\\#!])+)(?:\s*[=:]\s*|(?<!^\s*[#!].*)\s+)/),
  toml: (text) => nestedEntries(text, true),
  json: (text) => nestedEntries(text, false),
  yaml: yamlEntries,
  xml: xmlEntries,
  text: () => [],
};

const QUOTED = String.raw`"(?:[^"\\]|\\[\s\S])*"|'[^']*'`;

function unquoted(name: string, parent: string, written: string, start: number): Entry {
  const quote = /^("""|'''|["'`])[\s\S]*\1$/.exec(written)?.[1]?.length ?? 0;
  return { name, parent, value: written.slice(quote, written.length - quote), start: start + quote };
}

/** A word on a line of its own is taken for a value, since it may be the rest of one. */
const DOTENV = new RegExp(
  [
    String.raw`^[ \t\ufeff]*(?:export[ \t]+)?([\p{L}\w.-]+)(?:[ \t]*=|:(?= ))[ \t]*((?:${QUOTED}|\x60[^\x60]*\x60)(?=[ \t]*(?:#|$))|.*)`,
    String.raw`^[ \t\ufeff]*#[# \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(.*)`,
    String.raw`^[ \t\ufeff]*([^\s#]\S*)(?=[ \t]*$)`,
  ].join('|'),
  'gmu',
);

function dotenvEntries(text: string): Entry[] {
  return [...text.matchAll(DOTENV)].map((match) => {
    const rest = match[2] ?? match[4] ?? match[5] ?? '';
    const written = /^(["'`])[\s\S]*\1$/.test(rest) ? rest : withoutComment(rest);
    return unquoted(match[1] ?? match[3] ?? '', '', written, match.index + match[0].length - rest.length);
  });
}

const withoutComment = (text: string): string => text.replace(/(^|[ \t])#.*/, '').trimEnd();

const linesOf = (text: string) => text.matchAll(/[^\r\n\ufeff]+/g);

/** A password may hold what looks like a comment, so one is cut only after a number or a boolean. */
const iniValue = (text: string): string => text.trimEnd().replace(/\\$|(?<=^(?:\d{1,9}|true|false))\s+[;#].*/i, '');

function iniEntries(text: string, assignment: RegExp): Entry[] {
  const entries: Entry[] = [];
  let parent = '';
  let last = { name: '', indent: Infinity, goesOn: false };
  for (const { 0: line, index } of linesOf(text)) {
    const indent = line.search(/\S/);
    if (indent < 0) continue;
    const section = /^\s*\[(.*)\]\s*$/.exec(line)?.[1];
    const isComment = /^\s*[#;!]/.test(line);
    const isRest = last.goesOn || (indent > last.indent && !isComment && !/^\s*[\w.-]+\s*=/.test(line));
    const [head = line.slice(0, indent), , name = last.name] = (!isRest && assignment.exec(line.slice(0, 500))) || [];
    if (section !== undefined) parent = section;
    else if (!isComment || head.trim())
      entries.push(unquoted(name, parent, iniValue(line.slice(head.length)), index + head.length));
    if (!isComment) last = { name, indent: isRest ? last.indent : indent, goesOn: line.endsWith('\\') };
  }
  return entries;
}

const TOKEN = new RegExp(
  [
    String.raw`(?<comment>(?:#|//).*|/\*[\s\S]*?(?:\*/|$))`,
    String.raw`<<-?(?<tag>\w+)\r?\n(?<heredoc>[\s\S]*?)(?=\r?\n[ \t]*\k<tag>\b)`,
    String.raw`(?<word>"""(?:[^\\]|\\[\s\S])*?"{3,5}|'''[\s\S]*?'{3,5}|${QUOTED}|\d[\d:.TZ+-]*(?=[\s,\]}]|$)(?![ \t]*=)|[^\s"'#,:=[\]{}]+)(?<assigns>[ \t]*[:=])?`,
    String.raw`[[\]{}]`,
  ].join('|'),
  'g',
);

/** JSON, TOML and HCL. */
function nestedEntries(text: string, hasTables: boolean): Entry[] {
  const outer = { name: '', parent: '' };
  const entries: Entry[] = [];
  const stack: (typeof outer)[] = [];
  let { name, parent } = outer;
  let expectsValue = false;
  let headerEnd = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(TOKEN)) {
    const { comment, heredoc, word, assigns } = groups;
    if (index < headerEnd) continue;
    if (comment) {
      const [head, key = '', written = ''] = /([\w-]{1,80})["']?\s*[:=]\s*("[^"]*"|'[^']*')/.exec(comment) ?? [];
      if (head)
        entries.push(unquoted(key, parent, written, index + comment.indexOf(head) + head.length - written.length));
      continue;
    }
    if (heredoc) entries.push({ name, parent, value: heredoc, start: index + token.length - heredoc.length });
    else if (word && assigns) name = unquoted('', '', word, 0).value;
    else if (word) {
      const isBare = !/^["']/.test(word);
      if (!isBare || /^[\d+-]/.test(word)) entries.push({ ...unquoted(name, parent, word, index), isBare });
    } else if (token === '[' && hasTables && stack.length === 0 && !expectsValue) {
      const header = /^.*/.exec(text.slice(index, index + 500))?.[0] ?? '';
      parent = withoutComment(header).replace(/[[\]"']/g, '');
      headerEnd = index + withoutComment(header).length;
    } else if (token === '[' || token === '{') {
      stack.push({ name, parent });
      if (token === '{') parent = joined(parent, name);
    } else ({ name, parent } = stack.pop() ?? outer);
    expectsValue = Boolean(assigns);
  }
  return entries;
}

const joined = (parent: string, name: string): string => (parent ? `${parent.slice(-200)}.${name}` : name);

const YAML_LINE =
  /^(\s*(?:#+\s*)?(?:-\s+)*)(?:("(?:[^"\\]|\\.)*"|'[^']*'|[^\s"'#[{](?:(?!\s#).){0,200}?)[ \t]?:(?:\s+|$))?(?:[&!]\S*(?:\s+|$))*/;

function yamlEntries(text: string): Entry[] {
  const entries: Entry[] = [];
  const keys: { name: string; parent: string; indent: number; isBlock: boolean }[] = [];
  const quoted = /"(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*'/y;
  let doneUntil = 0;
  for (const { 0: line, index } of linesOf(text)) {
    const indent = line.search(/\S/);
    if (index < doneUntil || indent < 0 || /^(---|\.\.\.|%)/.test(line)) continue;
    const open = keys.at(-1);
    if (open?.isBlock && indent > open.indent) {
      entries.push({ name: open.name, parent: open.parent, value: line.trim(), start: index + indent });
      continue;
    }
    const [head = '', lead = '', key] = YAML_LINE.exec(line) ?? [];
    const isComment = lead.includes('#');
    if (isComment && !/^[\w.-]+$/.test(key ?? '')) continue;
    const rest = withoutComment(line.slice(head.length));
    const isBlock = /^[|>][\d+-]*$/.test(rest);
    if (!isComment) while ((keys.at(-1)?.indent ?? -1) >= lead.length) keys.pop();
    const above = keys.at(-1) ?? { name: '', parent: '' };
    const { name, parent } = key ? { name: key.replace(/["']/g, ''), parent: joined(above.parent, above.name) } : above;
    if (!isComment && (key || isBlock)) keys.push({ name, parent, indent: key ? lead.length : indent, isBlock });
    if (isBlock || /^(\*|-?$)/.test(rest)) continue;

    const start = index + head.length;
    const source = isComment ? text.slice(start, index + line.length) : text.slice(start);
    quoted.lastIndex = 0;
    const isFlow = /^[[{](?!\{)/.test(rest);
    const written = isFlow ? flowCollection(source) : (quoted.exec(source)?.[0] ?? rest);
    doneUntil = start + written.length;
    if (!isFlow) entries.push(unquoted(name, parent, written, start));
    else for (const entry of flowEntries(written, name, parent)) entries.push({ ...entry, start: start + entry.start });
  }
  return entries;
}

/** One that is never closed takes the rest of the text. */
function flowCollection(text: string): string {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(new RegExp(String.raw`${QUOTED}|[[\]{}]`, 'g'))) {
    depth += Number(token === '[' || token === '{') - Number(token === ']' || token === '}');
    if (depth === 0) return text.slice(0, index + 1);
  }
  return text;
}

/** A plain scalar may hold colons and spaces, unlike a word of JSON. */
function flowEntries(text: string, outerName: string, outerParent: string): Entry[] {
  const scalar = String.raw`(${QUOTED}|[^\s,[\]{}:#](?:[^\r\n,[\]{}:]|:(?!\s))*)(\s*:)?`;
  const parent = joined(outerParent, outerName);
  let name = outerName;
  return [...text.matchAll(new RegExp(`#.*|${scalar}`, 'g'))].flatMap(({ 1: written, 2: assigns, index }) => {
    if (written && assigns) name = written.replace(/["']/g, '');
    return written && !assigns ? [unquoted(name, parent, written.trimEnd(), index)] : [];
  });
}

function xmlEntries(text: string): Entry[] {
  const element =
    /<([\w:.-]+)((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(?:\/>|>(\s*(?:<!\[CDATA\[([\s\S]*?)(?=\]\]>)|([^<]*))))/dg;
  let label = '';
  return [...text.matchAll(element)].flatMap((match) => {
    const [, tag = '', attributes = ''] = match;
    // In `<add key="Password" value="…"/>` and `<name>Private-Token</name><value>…</value>` the name comes before.
    const entry = (name: string, value: string, start: number): Entry => {
      if (/^(name|key)$/i.test(name) && value.length < 40) {
        label = value;
        return { name: 'name', parent: '', value, start };
      }
      return { name: /^(value|entry)$/i.test(name) ? label : name, parent: '', value, start };
    };
    const entries = [...attributes.matchAll(/([\w:.-]+)\s*=\s*("[^"]*"|'[^']*')/g)].map(
      ({ 0: all, 1: name = '', 2: value = '', index }) =>
        entry(name, value.slice(1, -1), (match.indices?.[2]?.[0] ?? 0) + index + all.length - value.length + 1),
    );
    const content = (match[4] ?? match[5])?.trimEnd();
    if (content) entries.push(entry(tag, content, (match.indices?.[4] ?? match.indices?.[5])?.[0] ?? 0));
    return entries;
  });
}
