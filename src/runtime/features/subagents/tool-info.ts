import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  task: { title: 'Task', kind: 'think', subject: ['agent', 'description'], aliases: ['agent'], isExtra: true },
  parallel_task: { title: 'Tasks', kind: 'think', aliases: ['task', 'agent'], isExtra: true },
});
