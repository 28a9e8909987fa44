import type { RunContext } from '../../agent/state.ts';
import { Clock } from './clock.ts';
import { Ledger } from './evidence/ledger.ts';
import type { ResearchRequest } from './request.ts';
import { WebEvidence } from './web.ts';
import { WorkspaceEvidence } from './workspace.ts';

/** With no more time than this, the model is asked to think little, whatever the session's effort. */
const HURRIED_S = 120;

/** What the stages of one run share. */
export interface ResearchContext {
  request: ResearchRequest;
  context: RunContext;
  clock: Clock;
  ledger: Ledger;
  workspace: WorkspaceEvidence;
  /** Absent in a local run, which so has no way to make a request. */
  web?: WebEvidence;
}

export function createResearchContext(given: RunContext, request: ResearchRequest): ResearchContext {
  const effort = request.deadlineSeconds <= HURRIED_S ? 'low' : given.state.effort;
  const context = given.derive({ effort });
  const ledger = new Ledger(context.state);
  return {
    request,
    context,
    ledger,
    clock: new Clock(request, context.run.signal),
    workspace: new WorkspaceEvidence(context, ledger),
    web: request.web ? new WebEvidence(context, ledger) : undefined,
  };
}
