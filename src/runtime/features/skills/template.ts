const PLACEHOLDER =
  /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?!\d|[.,]\d)|\$\{(?:CLAUDE|A3S)_([A-Z_]+)\}|\$([A-Z][A-Z\d_]*)\b/g;

/** Fills in a body in one pass, so that an argument is never taken for a placeholder. */
export function fillIn(body: string, argument: string, folders: Record<string, string | undefined>): string {
  const words = [...argument.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, a, b]) => a ?? b ?? word);
  // Codex's prompts take `NAME=value`.
  const pairs = argument.matchAll(/(?<=^|\s)([A-Z][A-Z\d_]*)=(?:"([^"]*)"|'([^']*)'|(\S*))/g);
  const named = new Map([...pairs].map(([, name, a, b, c]) => [name, a ?? b ?? c]));
  // Claude Code has counted from $1, and later from $0.
  const first = /\$0(?![.,]?\d)/.test(body) ? 0 : 1;
  let isUsed = false;
  const text = body.replace(PLACEHOLDER, (whole, index?: string, position?: string, folder?: string, name?: string) => {
    if (folder) return folders[folder] ?? whole;
    if (name) return named.get(name) ?? whole;
    // Without such an argument it may be a script's own `$1`.
    const value = position ? words[Number(position) - first] : index ? (words[Number(index)] ?? '') : argument;
    isUsed ||= value !== undefined;
    return value ?? whole;
  });
  return isUsed || !argument ? text : `${text}\n\nARGUMENTS: ${argument}`;
}
