import { byName } from '../protocol/tool-info.ts';

const patchedFiles = ({ patch }: Record<string, unknown>) =>
  [...String(patch).matchAll(/^\*\*\* (?:\w+ File|Move to): (.+)$/gm)].map(([, path]) => path);

const gitWords = ({ command, subcommand, name, ref, base, target, path, force }: Record<string, unknown>) =>
  [command, subcommand, name, ref, base, target, path].concat(force ? '--force' : []);

export const TOOL_INFO = byName({
  read: { title: 'Read', kind: 'read', lane: 'query', subject: ['file_path'] },
  write: { title: 'Write', kind: 'edit', subject: ['file_path'] },
  edit: { title: 'Edit', kind: 'edit', subject: ['file_path'] },
  apply_patch: { title: 'Patch', kind: 'edit', subject: patchedFiles },
  grep: { title: 'Search', kind: 'search', lane: 'query', subject: ['pattern', 'path', 'include'] },
  glob: { title: 'Find', kind: 'search', lane: 'query', subject: ['pattern', 'path'] },
  bash: { title: 'Run', kind: 'shell', subject: ['command'] },
  process: { title: 'Process', kind: 'execute', subject: ['action', 'id', 'input'] },
  update_plan: { title: 'Plan', kind: 'plan', lane: 'control' },
  ask_user: { title: 'Ask', lane: 'control', subject: ['question'] },
  ls: { title: 'List', kind: 'read', lane: 'query', subject: ['path'] },
  git: { title: 'Git', kind: 'execute', subject: gitWords },
  patch: { title: 'Patch', kind: 'edit', subject: ['file_path'] },
  search: { title: 'Search', kind: 'search', lane: 'query', subject: ['query', 'path'] },
  generate_object: { title: 'Generate', lane: 'generate', subject: ['prompt'] },
});
