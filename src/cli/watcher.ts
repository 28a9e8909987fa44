import { firstLine, waitInWords } from '../runtime/base/strings.ts';
import { A3sError, type EventEnvelopeV1, type EventPayloads, type Session } from '../runtime/index.ts';
import { flagsFor } from '../runtime/permissions/rules/grant-flags.ts';
import { describeCall } from '../text/calls.ts';
import { isClosedPipe } from './exit.ts';
import type { Flags } from './flags.ts';
import type { Report } from './report.ts';

interface Headless {
  name: string;
  /** Where a person can give the approval that it stopped for. */
  approveIn: string;
}

/** Follows a run with nobody at the keyboard: shows progress, and stops where a person would be asked. */
export class Watcher {
  end: EventPayloads['agent_end'] | undefined;
  stoppedFor: A3sError | undefined;
  /** Whoever read the output has left, so there is nobody to report to. */
  readerGone = false;
  readonly #command: Headless;
  readonly #session: Session;
  readonly #report: Report;
  readonly #flags: Flags;
  #remark = '';

  constructor(session: Session, report: Report, flags: Flags, command?: Headless) {
    this.#command = command ?? { name: 'exec', approveIn: `\`a3s code resume ${session.id}\`` };
    this.#session = session;
    this.#report = report;
    this.#flags = flags;
    session.subscribe((event) => {
      report.event(event);
      this.#follow(event);
    });
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => session.cancel());
    process.stdout.on('error', (error) => {
      this.readerGone = isClosedPipe(error);
      session.cancel();
    });
  }

  #follow({ type, payload }: EventEnvelopeV1): void {
    const report = this.#report;
    if (type === 'turn_start') this.#remark = '';
    else if (type === 'text_delta') this.#remark += payload.text;
    else if (type === 'agent_end') this.end = payload;
    else if (type === 'user_question') this.#session.answerQuestion(payload.question_id);
    else if (type === 'confirmation_required' && !this.#flags.background) this.#stop(payload);
    else if (type === 'error') report.details.verification = payload.verification_summary;
    else if (type === 'check_start') report.progress(`• check ${payload.command}`);
    else if (type === 'port_published')
      report.progress(`The sandbox's port ${payload.sandbox_port} is open at ${payload.url}`);
    else if (type === 'subagent_start') report.progress(`  ${payload.agent}: ${payload.description}`);
    else if (type === 'flow_log') report.progress(`  ${payload.text}`);
    else if (
      type === 'flow_step' &&
      (payload.status === 'reused' || (payload.kind === 'agent' && payload.status !== 'started'))
    )
      report.progress(`  ${payload.status}: ${payload.label}`);
    else if (type === 'memory_recalled') report.progress(`Recalled: ${payload.content}`);
    else if (type === 'context_compacted') report.progress('Compacted the conversation.');
    else if (type === 'notice' && payload.level === 'warning') report.warn(payload.message);
    else if (type === 'notice') report.progress(payload.message);
    else if (type === 'model_retry') {
      const wait = payload.delay_ms > 2000 ? ` in ${waitInWords(payload.delay_ms)}` : '';
      report.progress(`${payload.reason}; retry ${payload.attempt} of ${payload.max_attempts}${wait}`);
    } else if (type === 'tool_execution_start') {
      if (this.#remark.trim()) report.progress(this.#remark.trim());
      this.#remark = '';
      report.progress(`• ${summaryOf(payload.name, payload.args)}`);
    } else if (type === 'tool_end' && !this.stoppedFor) {
      if (payload.metadata.hint) report.warn(payload.metadata.hint);
      if (this.#flags.verbose) report.progress(payload.output);
      else if (payload.error_kind)
        report.progress(`  ${payload.name}: ${payload.metadata.summary ?? firstLine(payload.output)}`);
    }
  }

  #stop({ tool_name, args, reason, crosses_boundary, grants = [] }: EventPayloads['confirmation_required']): void {
    const message = [
      `This needs approval, and ${this.#command.name} never asks: ${summaryOf(tool_name, args)}`,
      reason ?? [],
    ]
      .flat()
      .join('\n');
    const resume = `Approve it in ${this.#command.approveIn}`;
    const next = `${[resume, flagsToAllow(grants, crosses_boundary) ?? []].flat().join(', or pass ')}.`;
    this.stoppedFor = new A3sError('APPROVAL_REQUIRED', message, next);
    this.#report.details.tool = { name: tool_name, args };
    this.#session.cancel('Stopped: a call needed approval.');
  }
}

/** What an ask rule holds back has no grants, and no flag allows it. */
function flagsToAllow(grants: string[], crossesBoundary: boolean): string | undefined {
  if (!crossesBoundary) return grants.length > 0 ? '--mode auto, or an --allow rule' : undefined;
  const opening = grants.filter((grant) => !/^(bash|prefix|checks)\(/.test(grant));
  const flags = flagsFor(opening);
  return flags && opening.length < grants.length ? `--mode auto ${flags}` : flags;
}

export function summaryOf(name: string, args: Record<string, unknown>): string {
  return `${name} ${firstLine(describeCall(name, args).subject, 200)}`.trim();
}
