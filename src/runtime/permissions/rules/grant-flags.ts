import { quote } from '../../base/process/programs.ts';
/** `host(example.com)` as its kind and its value. A tool's bare name has no value. */
export function splitGrant(grant: string): [kind: string, value?: string] {
  const [, kind = grant, value] = /^([^(]+)\((.*)\)$/s.exec(grant) ?? [];
  return [kind, value];
}

const quoted = (word: string): string => (/^[\w./:@-]+$/.test(word) ? word : quote(word));

/** The flags that allow at launch what these grants would, if flags can. */
export function flagsFor(grants: string[] = []): string | undefined {
  const flags = grants.map(flagFor);
  return flags.length > 0 && flags.every(Boolean) ? [...new Set(flags)].join(' ') : undefined;
}

function flagFor(grant: string): string | undefined {
  const [kind, value = ''] = splitGrant(grant);
  if (kind === 'host') return `--allow-host ${quoted(value)}`;
  if (kind === 'writable') return `--add-dir ${quoted(value)}`;
  // No rule leaves the sandbox, or opens a guarded or hidden path.
  const needsAnswer =
    /^(unsandboxed|edit|bash|prefix|checks)$/.test(kind) || (kind === 'read' && /^([a-z]:)?\//i.test(value));
  return needsAnswer ? undefined : `--allow ${quoted(grant)}`;
}
