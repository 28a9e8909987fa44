import type { Command } from 'commander';
import type { Flags } from '../../cli/flags.ts';
import { dottedName, Report } from '../../cli/report.ts';
import { A3sError } from '../../runtime/base/errors.ts';
import type { Work } from '../domain.ts';
import { UseError } from '../errors.ts';

export interface Invocation<Options> extends Work {
  operands: string[];
  options: Options & Flags;
  report: Report;
}

export type Answer = { data: object; text: string };

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => {
    interruption.abort();
    // Work that does not heed the signal still ends.
    setTimeout(() => process.exit(130), 3000).unref();
  });

/** Prints what `action` answers or throws, in the shape that `--output` asks for. */
export function setAction<Options>(
  command: Command,
  action: (invocation: Invocation<Options>) => Promise<Answer | undefined>,
): Command {
  return command.action(async () => {
    const options = command.optsWithGlobals<Options & Flags>();
    const report = new Report(dottedName(command), options);
    const { signal } = interruption;
    try {
      const progress = (text: string) => report.progress(text);
      const answer = await action({ operands: command.args, options, report, signal, progress });
      if (answer) report.succeed(answer.data, answer.text);
    } catch (error) {
      if (error instanceof UseError) report.details = error.details;
      report.fail(signal.aborted ? new A3sError('CANCELLED', 'Interrupted.') : error);
    }
  });
}
