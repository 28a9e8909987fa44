import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  task: { title: 'Task', kind: 'think', subject: ['agent', 'description'] },
  parallel_task: { title: 'Tasks', kind: 'think' },
});
