import { OWN_TOOLS, toolInfo } from '../runtime/sdk/tool-info.ts';

/** How a tool call is named for people. */
export function describeCall(name: string, args: Record<string, unknown> = {}): { title: string; subject: string } {
  const { title, subject = [] } = toolInfo(name);
  const values = Array.isArray(subject) ? subject.map((key) => args[key]) : subject(args);
  return { title, subject: values.filter((value) => typeof value === 'string').join(' ') };
}

/** A call that only reads or searches the workspace. */
export const isLookup = (name: string): boolean => /^(read|search)$/.test(OWN_TOOLS.get(name)?.kind ?? '');

export const isShellCall = (name: string): boolean => OWN_TOOLS.get(name)?.kind === 'shell';
