import { byName } from '../protocol/tool-info.ts';

const patchedFiles = ({ patch }: Record<string, unknown>) =>
  [...String(patch).matchAll(/^\*\*\* (?:\w+ File|Move to): (.+)$/gm)].map(([, path]) => path);

const gitWords = ({ command, subcommand, name, ref, base, target, path, force }: Record<string, unknown>) =>
  [command, subcommand, name, ref, base, target, path].concat(force ? '--force' : []);

export const TOOL_INFO = byName({
  read: { title: 'Read', kind: 'read', lane: 'query', subject: ['file_path'] },
  write: { title: 'Write', kind: 'edit', subject: ['file_path'], aliases: ['edit'] },
  edit: { title: 'Edit', kind: 'edit', subject: ['file_path'], aliases: ['write'] },
  apply_patch: { title: 'Patch', kind: 'edit', subject: patchedFiles, aliases: ['edit', 'write'] },
  patch: { title: 'Patch', kind: 'edit', subject: ['file_path'], aliases: ['edit', 'write', 'apply_patch'] },
  grep: {
    title: 'Search',
    kind: 'search',
    lane: 'query',
    subject: ['pattern', 'path', 'include'],
    aliases: ['read', 'search'],
  },
  glob: {
    title: 'Find',
    kind: 'search',
    lane: 'query',
    subject: ['pattern', 'path'],
    aliases: ['read', 'search'],
    isExtra: true,
  },
  ls: { title: 'List', kind: 'read', lane: 'query', subject: ['path'], aliases: ['read', 'glob'] },
  // It is checked again as the tool of its mode.
  search: {
    title: 'Search',
    kind: 'search',
    lane: 'query',
    subject: ['query', 'path'],
    aliases: ['read'],
    isRelay: true,
  },
  bash: { title: 'Run', kind: 'shell', subject: ['command'] },
  process: { title: 'Process', kind: 'execute', subject: ['action', 'id', 'input'], aliases: ['bash'], isExtra: true },
  git: { title: 'Git', kind: 'execute', subject: gitWords, aliases: ['bash'] },
  update_plan: { title: 'Plan', kind: 'plan', lane: 'control', isExtra: true },
  ask_user: { title: 'Ask', lane: 'control', subject: ['question'] },
  generate_object: { title: 'Generate', lane: 'generate', subject: ['prompt'] },
});
