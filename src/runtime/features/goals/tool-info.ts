import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  propose_check: { title: 'Propose', subject: ['command'], isUnreserved: true },
  finish_loop: { title: 'Finish', subject: ['status'], isUnreserved: true },
});
