import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  propose_check: { title: 'Propose the check', subject: ['command'], isUnreserved: true },
  finish_loop: {
    title: 'End the loop',
    subject: ({ status }) => [status === 'blocked' ? 'as it is blocked' : 'as the task is done'],
    isUnreserved: true,
  },
});
