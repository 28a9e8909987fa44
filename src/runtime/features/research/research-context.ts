import type { RunServices } from '../../agent/services.ts';
import type { Config } from '../../config/load.ts';
import type { Tasks } from '../subagents/tasks.ts';
import { Clock } from './clock.ts';
import { Ledger } from './evidence/ledger.ts';
import type { ResearchRequest } from './request.ts';
import { WebEvidence } from './web.ts';
import { WorkspaceEvidence } from './workspace.ts';

/** With no more time than this, the model is asked to think little, whatever the session's effort. */
const HURRIED_S = 120;

export interface ResearchNeeds {
  config: Config;
  tasks: Tasks;
}

/** What the stages of one run share. */
export interface ResearchContext {
  request: ResearchRequest;
  context: RunServices;
  clock: Clock;
  ledger: Ledger;
  workspace: WorkspaceEvidence;
  /** Absent in a local run, which so has no way to make a request. */
  web?: WebEvidence;
}

export function createResearchContext(
  given: RunServices,
  { config, tasks }: ResearchNeeds,
  request: ResearchRequest,
): ResearchContext {
  const effort = request.deadlineSeconds <= HURRIED_S ? 'low' : given.effort;
  const context = given.derive({ effort });
  const ledger = new Ledger(context);
  return {
    request,
    context,
    ledger,
    clock: new Clock(request, context.run.signal),
    workspace: new WorkspaceEvidence(context, tasks, ledger),
    web: request.web ? new WebEvidence(context, config, ledger) : undefined,
  };
}
