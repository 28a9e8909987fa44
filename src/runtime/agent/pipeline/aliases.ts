/** What other agents' tools call the same arguments. A name counts only where a tool has no argument of that name. */
const ALIASES: Record<string, string> = {
  file_path: 'path file filename target_file absolute_path notebook_path',
  path: 'file_path file dir directory folder dir_path target_directory cwd workdir',
  command: 'cmd',
  workdir: 'cwd dir directory path dir_path working_dir working_directory',
  background: 'run_in_background is_background',
  unsandboxed: 'dangerously_disable_sandbox with_escalated_permissions',
  content: 'contents text file_text',
  old_string: 'old_str old_text',
  new_string: 'new_str new_text',
  patch: 'input patch_text',
  pattern: 'query regex glob glob_pattern',
  include: 'glob include_pattern file_pattern',
  ignore_case: '-i case_insensitive',
  context: '-C context_lines',
  after: '-A after_context',
  before: '-B before_context',
  files_only: '-l files_with_matches',
  literal: '-F fixed_strings',
  limit: 'head_limit max_results max_lines',
  start_line: 'line line_start',
  end_line: 'line_end',
  pages: 'page',
  id: 'process_id shell_id bash_id session_id',
  input: 'chars stdin',
  wait: 'timeout yield_time_ms',
  plan: 'todos steps',
  step: 'content',
  options: 'choices',
  agent: 'subagent_type agent_type',
  skill_name: 'skill name',
  prompt: 'args',
  source: 'code script',
  arguments: 'args',
};

/** They say why a call is made, and ask for nothing. */
const DESCRIPTIVE = new Set(['description', 'explanation', 'justification', 'reason', 'activeform']);

/** `filePath`, `file-path` and `file_path` are one name. Flags such as `-A` and `-a` are not. */
export const foldName = (name: string): string =>
  name.startsWith('-') ? name : name.replace(/[-_ ]/g, '').toLowerCase();

export const isAliasOf = (name: string, given: string): boolean =>
  Object.hasOwn(ALIASES, name) && String(ALIASES[name]).split(' ').map(foldName).includes(foldName(given));

export const isDescriptive = (name: string): boolean => DESCRIPTIVE.has(foldName(name));
