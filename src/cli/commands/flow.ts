import { FlowLibrary, parseInputs } from '../../runtime/features/flows/library.ts';
import { A3sError, Agent, type EventPayloads } from '../../runtime/index.ts';
import { textIn } from '../../runtime/protocol/index.ts';
import { verificationRows } from '../../text/outcomes.ts';
import { oneLine } from '../../text/sanitize.ts';
import { loadConfig, usesFleet } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { WorkspaceSessions } from '../sessions.ts';
import { Watcher } from '../watcher.ts';

interface FlowFlags extends Flags {
  inputs?: string;
  fresh?: boolean;
  unknown?: 'retry' | 'skip';
}

export async function list(flags: Flags, report: Report): Promise<void> {
  const flows = await new FlowLibrary(process.cwd(), await loadConfig(flags, report)).list();
  const rows = flows.map(({ name, description }) => oneLine(`${name}  ${description}`));
  report.succeed({ flows }, rows.join('\n') || 'There are no flows. Draft one with /flow in the chat.');
}

export async function run(flags: FlowFlags, report: Report, file = ''): Promise<void> {
  const inputs = parseInputs(flags.inputs);
  const config = await loadConfig(flags, report);
  const flow = await new FlowLibrary(process.cwd(), config).read(file);
  const agent = await Agent.create(config);
  const sessions = new WorkspaceSessions(agent, flags, {
    confirmationPolicy: { enabled: true, questions: false },
    fleet: usesFleet(config, flags),
  });
  const { session, warnings } = await sessions.start();
  for (const warning of warnings) report.warn(warning);

  const watcher = new Watcher(session, report, flags, { name: 'flow run', approveIn: 'the chat, with /flow run' });
  let end: EventPayloads['flow_end'] | undefined;
  session.subscribe(({ type, payload }) => {
    if (type === 'flow_end') end = payload;
  });
  try {
    const result = await session.governedTool('flow', { ...flow, inputs, fresh: flags.fresh, unknown: flags.unknown });
    if (watcher.readerGone) return;
    if (!end)
      throw (
        watcher.stoppedFor ?? new A3sError(result.error === 'interrupted' ? 'CANCELLED' : 'TOOL_FAILED', textIn(result))
      );
    const { value, error, steps, reused, unknown } = end;
    const { usage, cost } = await session.status();
    const verification = result.details?.verification;
    const data = { steps, reused, usage, cost, sessionId: session.id, verification };
    for (const row of verification ? verificationRows(verification, '') : []) report.progress(row);
    if (!error) {
      const text = typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value, null, 2);
      return report.succeed({ text, value, ...data }, text);
    }
    Object.assign(report.details, data, { unknown });
    const choices = 'Look at what was done, then pass --unknown retry, --unknown skip or --fresh.';
    const next =
      unknown.length > 0
        ? choices
        : error.code === 'SESSION_CORRUPT'
          ? 'Pass --fresh to start again.'
          : error.suggestion;
    throw watcher.stoppedFor ?? new A3sError(error.code, error.message, next);
  } finally {
    await agent.close();
  }
}
