import * as z from 'zod/mini';
import { EXTENSION } from '../../agent/session-handle.ts';
import { defineTool, textResult } from '../../agent/tool.ts';
import type { GoalSession } from './session.ts';
import { type Supervision, Supervisor } from './supervisor.ts';
import { TOOL_INFO } from './tool-info.ts';

export const MAX_CONTINUATIONS = 8;

const BRIEFING =
  'You are in a loop: you will be prompted again until you call finish_loop. Call it only when the whole task is complete, or when you cannot go on without the user.';

const signal = z.object({ status: z.enum(['complete', 'blocked']), summary: z.string() });
type Signal = z.infer<typeof signal>;

/** Prompts the model until it calls `finish_loop`. Its words never end the loop. Gives `undefined` at the cap. */
export function continueUntilFinished(
  session: GoalSession,
  task: string,
  host: Supervision,
): Promise<Signal | undefined> {
  let finished: Signal | undefined;
  const finish = defineTool({
    ...TOOL_INFO.finish_loop,
    description: 'End the loop: the task is complete, or you are blocked.',
    parameters: signal,
    prepare: (given) => ({
      access: { kind: 'none' },
      async run() {
        finished = given;
        return textResult('The loop ends with this turn.', { summary: given.summary });
      },
    }),
  });

  const supervisor = new Supervisor(session, host);
  return supervisor.supervise(async () => {
    for (let n = 0; n <= MAX_CONTINUATIONS && !finished; n++) {
      await host.between?.();
      supervisor.report({ iteration: n + 1, maxIterations: MAX_CONTINUATIONS + 1, state: 'running' });
      const prompt = n === 0 ? task : `Go on (${n} of ${MAX_CONTINUATIONS}): ${task}`;
      await supervisor.send(prompt, BRIEFING, { [EXTENSION]: { tools: () => [finish] } });
    }
    return finished;
  });
}
