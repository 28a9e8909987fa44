import type { Extension } from '../../agent/extension.ts';
import type { RunContext } from '../../agent/state.ts';
import type { Tool } from '../../agent/tool.ts';
import { batch, flow, program } from './tools.ts';

export const workflows: Extension = {
  tools: ({ task: isChild }: RunContext): Tool[] => (isChild ? [program, batch] : [program, batch, flow]),
};
