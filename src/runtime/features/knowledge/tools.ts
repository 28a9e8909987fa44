import * as z from 'zod/mini';
import { defineTool, locate, type Tool, textResult } from '../../agent/tool.ts';
import { plural } from '../../base/strings.ts';
import { refusalBy } from '../../permissions/policy/restrictions.ts';
import type { Knowledge } from './knowledge.ts';
import { DATA_NOTICE, quoted } from './quote.ts';
import { TOOL_INFO } from './tool-info.ts';

const MAX_MEMORIES = 5;
const MAX_NOTES = 8;

export const rememberTool = (knowledge: Knowledge): Tool =>
  defineTool({
    ...TOOL_INFO.remember,
    description: 'Save a fact for later sessions, only if the user asks.',
    parameters: z.object({ fact: z.string() }),
    offeredTo: (_, { task }) => !task,
    prepare: ({ fact }) => ({
      access: { kind: 'none' },
      async run({ context }) {
        // The user does not see a subagent's calls.
        if (context.task) return textResult('A subagent cannot save memories.', undefined, 'denied');
        (await knowledge.memories()).save({ content: fact });
        return textResult('Saved for this project. The user manages memories with /memory.', { summary: 'saved' });
      },
    }),
  });

export const searchTool = (knowledge: Knowledge): Tool =>
  defineTool({
    ...TOOL_INFO.search_knowledge,
    description: 'Search saved notes and memories.',
    parameters: z.object({ query: z.string() }),
    canWork: () => knowledge.isSearchable,
    isSetUp: () => knowledge.hasNotes,
    prepare: ({ query }, toolContext) => ({
      access: { kind: 'none' },
      async run({ context: { run } }) {
        const memories = knowledge.recalls ? await (await knowledge.memories()).search(query, MAX_MEMORIES) : [];
        const found = memories.map(({ id, content }) => quoted(`Memory ${id}`, content));
        for (const { path, line, text } of await (await knowledge.notes()).search(query, MAX_NOTES)) {
          const paths = [locate(path, toolContext).path];
          if (!(await refusalBy(run.restrictions, 'read', { kind: 'read', paths }, toolContext.files)))
            found.push(quoted(`${path}:${line}`, text));
        }
        await knowledge.reportProblems();
        const text = found.length > 0 ? [`Found. ${DATA_NOTICE}`, ...found].join('\n\n') : 'Nothing matches.';
        return textResult(text, { summary: plural(found.length, 'hit') });
      },
    }),
  });
