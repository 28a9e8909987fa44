import * as z from 'zod/mini';
import { defineTool, textResult } from '../agent/tool.ts';
import { TOOL_INFO } from './tool-info.ts';

export const updatePlan = defineTool({
  ...TOOL_INFO.update_plan,
  description: 'Show your plan for a long task. Send the whole list each time.',
  parameters: z.object({
    plan: z.array(z.object({ step: z.string(), status: z.enum(['pending', 'in_progress', 'completed']) })),
  }),
  prepare: ({ plan }) => ({
    access: { kind: 'none' },
    isRepeatable: true,
    run: async () => textResult('Plan updated.', { plan }),
  }),
});
