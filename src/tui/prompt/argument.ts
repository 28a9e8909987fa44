/** What follows a command's name, as its first word and the rest. */
export function verbAndRest(argument: string): [verb: string, rest: string] {
  const [, verb = '', rest = ''] = /^(\S*)\s*(.*)$/s.exec(argument.trim()) ?? [];
  return [verb, rest];
}
