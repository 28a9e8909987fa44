import * as z from 'zod/mini';
import { defineTool, textResult } from '../agent/tool.ts';
import { TOOL_INFO } from './tool-info.ts';

export const askUser = defineTool({
  ...TOOL_INFO.ask_user,
  description: 'Ask what only the user can answer.',
  parameters: z.object({
    question: z.string(),
    options: z.optional(z.array(z.string()).check(z.maxLength(8))),
    allow_free_text: z.optional(z.boolean()),
  }),
  canWork: ({ interactions }) => interactions.takesQuestions,
  prepare: ({ question, options = [], allow_free_text = true }, toolContext) => ({
    access: { kind: 'none' },
    isRepeatable: true,
    async run({ signal }) {
      const answer = await toolContext.askUser(question, options, allow_free_text || options.length === 0, signal);
      if (answer !== undefined) return textResult(answer, { summary: answer });
      return textResult('No answer is available. Decide for yourself, and say what you assumed.', {
        summary: 'no answer',
      });
    },
  }),
});
