import { type AclEntry, parseAcl } from './acl.ts';
import { type AclTree, isTree, printAcl, printValue } from './print.ts';
import { folded } from './readers.ts';

/** Sets `changes` in a document and keeps all else: a value that is there is replaced in place, the rest is appended. */
export function amendAcl(source: string, changes: AclTree, labelled: string[]): string {
  const replacements: { from: number; to: number; text: string }[] = [];
  const replaceIn = (entries: AclEntry[], tree: AclTree, areLabels: boolean): AclTree => {
    const unplaced = Object.entries(tree).flatMap(([key, value]) => {
      const found = entries.filter((entry) => (areLabels ? entry.key === key : folded(entry.key) === folded(key)));
      const last = found.at(-1);
      if (value === undefined) return [];
      if (!last) return [[key, value]];
      if (isTree(value)) {
        const inner = found.flatMap((entry) => (entry.value.kind === 'object' ? entry.value.entries : []));
        const rest = replaceIn(inner, value, !areLabels && labelled.includes(key));
        return Object.keys(rest).length > 0 ? [[key, rest]] : [];
      }
      replacements.push({ from: last.value.at, to: last.end, text: printValue(value) });
      return [];
    });
    return Object.fromEntries(unplaced);
  };

  const added = printAcl(replaceIn(parseAcl(source).entries, changes, false), labelled);
  const kept = replacements
    .sort((a, b) => b.from - a.from)
    .reduce((rest, { from, to, text }) => rest.slice(0, from) + text + rest.slice(to), source);
  const gap = !kept || !added ? '' : kept.endsWith('\n') ? '\n' : '\n\n';
  return kept + (gap + added).replaceAll('\n', source.includes('\r\n') ? '\r\n' : '\n');
}

/** Takes every `key "label" { … }` out of a document, and keeps all else. */
export function removeBlock(source: string, key: string, label: string): string {
  const doomed = parseAcl(source).entries.flatMap((entry) => {
    const blocks = folded(entry.key) === folded(key) && entry.value.kind === 'object' ? entry.value.entries : [];
    const named = blocks.filter((block) => block.key === label);
    return named.length === 1 && blocks.length === 1 ? entry : named;
  });
  return doomed.reduceRight((text, { at, end }) => {
    const [before, after] = [text.slice(0, at), text.slice(end)];
    const [restOfLine] = /^[ \t]*\r?\n/.exec(after) ?? [];
    const start = /(?:^|(?<=\n))(?:\r?\n)?[ \t]*$/.exec(before)?.index;
    return restOfLine && start !== undefined ? before.slice(0, start) + after.slice(restOfLine.length) : before + after;
  }, source);
}
