import manifest from '../../../package.json' with { type: 'json' };
import { oneLine, plural } from '../../runtime/base/strings.ts';
import { publicAddress } from '../../runtime/config/index.ts';
import { A3sError, Agent, discoverConfig } from '../../runtime/index.ts';
import { resolveModel, runLiveChecks } from '../../runtime/providers/index.ts';
import { Choices } from '../choices.ts';
import { discoveryFor, untrustedWarnings } from '../configure.ts';
import { writeDoctorReport } from '../doctor-report.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

/** Prints Markdown, for a bug report. */
export async function doctorLive(flags: Flags & { report?: boolean }, report: Report): Promise<void> {
  const config = await discoverConfig(discoveryFor(flags));
  const { value, warning } = await new Choices(config, flags).starting('model');
  for (const message of [untrustedWarnings(config), warning ?? []].flat()) report.warn(message);
  const model = resolveModel(config, value ?? (await Agent.create(config)).defaultModel);
  const cancellation = new AbortController();
  process.once('SIGINT', () => cancellation.abort(new A3sError('CANCELLED', 'Cancelled.')));

  report.progress(`Sending up to four small requests to ${model.ref}.`);
  const { warnings, ...outcome } = await runLiveChecks(config, model, cancellation.signal);
  for (const message of warnings) report.warn(message);
  const { checks, requests, tokens, cost } = outcome;
  const row = (name: string, status: string, message: string) =>
    `| ${name.padEnd(16)} | ${status.padEnd(7)} | ${oneLine(message, 900).replaceAll('|', '\\|')} |`;
  const text = [
    `a3s ${manifest.version}, Node ${process.version} on ${process.platform} ${process.arch}`,
    `${model.ref} at ${publicAddress(model.baseUrl)} (${model.api}, credential: ${model.credentialSource})`,
    '',
    row('Check', 'Result', 'Detail'),
    row('-'.repeat(16), '-'.repeat(7), '------'),
    ...checks.map(({ name, status, message }) => row(name, status, message)),
    '',
    `${plural(requests, 'request')} answered, ${tokens} tokens${cost === undefined ? '' : `, $${cost.toFixed(4)}`}`,
  ].join('\n');
  const healthy = checks.every(({ status }) => status !== 'failed');
  const path = flags.report ? writeDoctorReport(text, config) : undefined;
  report.succeed(
    { healthy, model: model.ref, ...outcome, report: path },
    path ? `${text}\n\nThe report is in ${path}` : text,
  );
  if (!healthy) process.exitCode = 1;
}
