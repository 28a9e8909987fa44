import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  task: { title: 'Subagent', kind: 'think', subject: ['agent', 'description'], aliases: ['agent'], isExtra: true },
  parallel_task: { title: 'Subagents', kind: 'think', aliases: ['task', 'agent'], isExtra: true },
});
