import { clip } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import { askForObject } from '../../agent/structured/generate.ts';
import { A3sError } from '../../base/errors.ts';
import { firstLine } from '../../base/strings.ts';
import type { Settings } from '../../config/schema.ts';
import { runAgentStep } from './agent-step.ts';
import type { AgentDefinition } from './agents.ts';
import { requestOf } from './planning.ts';
import type { Tasks } from './tasks.ts';

interface Proposal {
  agent: string;
  prompt: string;
  confidence: number;
}

interface Assessment {
  needs_plan?: boolean;
  tasks: Proposal[];
}

const PLANNING =
  'Set needs_plan if the request takes several steps that depend on each other, so that a planner should look into it first. A question or a small change needs none.';
const SYSTEM =
  'You choose which parts of a request, if any, to hand to subagents before the main agent starts. Each sees only the prompt that you write. Propose only independent parts, with one writer for each file, and none for a simple request. confidence, from 0 to 1, is how sure you are that handing it over helps.';

/** Runs the proposals that the model is sure of, and reports on them. */
export async function delegate(
  context: RunServices,
  tasks: Tasks,
  proposals: Proposal[],
  settings: Settings,
): Promise<void> {
  const { log, emit, run, toolContext } = context;
  const { minConfidence = 0.72, maxTasks = 4 } = settings.autoDelegation ?? {};
  const autoParallel = settings.autoParallel !== false && settings.autoDelegation?.autoParallel !== false;
  const chosen = proposals
    .filter(({ confidence }) => confidence >= minConfidence)
    .sort((a, b) => b.confidence - a.confidence)
    .slice(0, maxTasks);
  if (chosen.length === 0) return;
  emit('notice', { level: 'info', message: `Delegating to ${chosen.map(({ agent }) => agent).join(', ')}.` });

  const hand = async ({ agent, prompt }: Proposal) => {
    const request = { agent: await tasks.agentNamed(agent), prompt };
    const { output, error } = await runAgentStep(tasks, context, request, run.signal, run.id).catch((thrown) => ({
      output: A3sError.from(thrown).explanation,
      error: 'failed',
    }));
    const report = `[${agent} ${error ? 'failed' : 'is done'}: ${firstLine(prompt)}]\n${output}`;
    return clip(report, Math.floor(toolContext.outputLimit().bytes / chosen.length));
  };
  const reports: string[] = autoParallel ? await Promise.all(chosen.map(hand)) : [];
  if (!autoParallel) for (const each of chosen) reports.push(await hand(each));
  run.signal.throwIfAborted();
  await log.tellModel(`Parts of this request went to subagents. Go on from their reports.\n\n${reports.join('\n\n')}`);
}

/** Asks the model, in one call, which parts of a prompt suit a subagent, and whether it needs a plan. */
export async function assess(context: RunServices, agents: AgentDefinition[], mayPlan: boolean): Promise<Assessment> {
  const { emit, secrets, run } = context;
  const properties = {
    agent: { type: 'string', enum: agents.map(({ name }) => name) },
    prompt: { type: 'string', minLength: 1 },
    confidence: { type: 'number' },
  };
  const items = { type: 'object', properties, required: Object.keys(properties) };
  const asked = { ...(mayPlan && { needs_plan: { type: 'boolean' } }), tasks: { type: 'array', items } };
  const schema = { type: 'object', properties: asked, required: Object.keys(asked) };
  const listing = agents.map(({ name, description }) => `- ${name}: ${description}`).join('\n');
  try {
    const system = [SYSTEM, mayPlan ? PLANNING : [], `The agents:\n${listing}`].flat().join('\n\n');
    const question = { schema, system, prompt: requestOf(context) };
    return (await askForObject(context, question, run.signal)).object as Assessment;
  } catch (error) {
    const { code, message } = A3sError.from(error);
    if (run.signal.aborted || code !== 'MODEL_FAILED') throw error;
    emit('notice', { level: 'warning', message: secrets.redact(`Nothing was delegated. ${message}`) });
    return { tasks: [] };
  }
}
