import * as z from 'zod/mini';
import { EXTENSION } from '../../agent/session-handle.ts';
import { defineTool, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import type { CheckRun } from '../verify/check.ts';
import { NOT_FOUND } from '../verify/evidence.ts';
import { type FrozenChecks, freezeChecks, missingParts } from './frozen-checks.ts';
import type { Supervisor } from './supervisor.ts';
import { TOOL_INFO } from './tool-info.ts';

const MAX_ATTEMPTS = 3;
const NOT_RUNNABLE = [null, 126, NOT_FOUND];

const BRIEFING = `Before any work on this goal it needs an acceptance check: one shell command that fails now, and exits with 0 only once the goal is truly met. It runs in the sandbox.
Look at the project, write the test or script that the check needs, and call propose_check. Do not work on the goal itself yet. The check's files are frozen afterwards.`;

/** A check that the host has seen fail. */
export interface Proposal {
  seal: FrozenChecks;
  failure: CheckRun;
}

/** Has the model write a goal's acceptance check. `written` collects the files of all drafts. */
export async function draftCheck(supervisor: Supervisor, request: string, written: Set<string>): Promise<Proposal> {
  let proposed: { command: string; files?: string[] } | undefined;
  const propose = defineTool({
    ...TOOL_INFO.propose_check,
    description: "Name the goal's acceptance check. files are its tests, scripts and data, not the code under test.",
    parameters: z.object({
      command: z.string().check(z.trim(), z.minLength(1), z.maxLength(2000)),
      files: z.optional(z.array(z.string().check(z.minLength(1), z.maxLength(200)))),
    }),
    prepare: (given) => ({
      // The host is about to run it, so the session's permission rules apply, as to any command.
      access: { kind: 'shell', command: given.command, unsandboxed: false },
      async run() {
        proposed = given;
        return textResult('End your turn now. a3s runs the check, and shows it to the user.');
      },
    }),
  });

  let problem = '';
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const options = { [EXTENSION]: { tools: () => [propose] }, verify: [] };
    const { verification } = await supervisor.send(
      problem ? `${problem} Propose another.` : request,
      BRIEFING,
      options,
    );
    for (const name of verification.changed_files ?? []) written.add(name);
    problem = 'No check was proposed.';
    if (!proposed) continue;
    const { command, files = [] } = proposed;
    const { missing, ...proposal } = await supervisor.perform(async (context, needs) => {
      const seal = await freezeChecks(context, needs, command, [...files, ...written]);
      return {
        seal,
        missing: missingParts(context.root, seal, files),
        failure: await needs.verify.runCheck(context, command),
      };
    });
    const { exitCode, output } = proposal.failure;
    if (exitCode === 0) problem = `\`${command}\` passes already, so it proves nothing.`;
    else if (NOT_RUNNABLE.includes(exitCode)) problem = `\`${command}\` could not run: ${output.slice(-300)}`;
    else if (missing.length > 0) problem = `The check's own files do not exist: ${missing.join(', ')}.`;
    else return proposal;
  }
  const next = 'If the goal is not met yet, say more exactly what it is.';
  throw new A3sError('LOOP_INCOMPLETE', `The goal has no acceptance check that fails. ${problem}`, next);
}
