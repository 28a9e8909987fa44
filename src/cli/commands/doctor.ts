import { randomUUID } from 'node:crypto';
import { execa } from 'execa';
import { requireSharedStore } from '../../runtime/backends/fleet/placement.ts';
import { displayPath } from '../../runtime/base/fs/paths.ts';
import { plural } from '../../runtime/base/strings.ts';
import { publicAddress } from '../../runtime/config/index.ts';
import { setupFindings } from '../../runtime/features/claude/index.ts';
import { A3sError, Agent, type Config, discoverConfig, openStore } from '../../runtime/index.ts';
import { pingModel, resolveModel } from '../../runtime/providers/index.ts';
import { oneLine } from '../../text/sanitize.ts';
import { Choices } from '../choices.ts';
import { discoveryFor, untrustedWarnings } from '../configure.ts';
import { writeDoctorReport } from '../doctor-report.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { remarksOn } from './config.ts';
import { checkServers } from './mcp.ts';

interface Finding {
  name: string;
  status: 'ok' | 'ignored' | 'warning' | 'failed';
  message: string;
}

const SETUP_STATUS = { active: 'ok', ignored: 'ignored', guard: 'warning' } as const;

export async function doctor(flags: Flags & { report?: boolean }, report: Report): Promise<void> {
  const findings: Finding[] = [
    { name: 'node', status: 'ok', message: `${process.version} on ${process.platform} ${process.arch}` },
  ];
  const check = async (name: string, probe: () => Promise<string>, severity: Finding['status'] = 'failed') => {
    try {
      findings.push({ name, status: 'ok', message: await probe() });
    } catch (error) {
      findings.push({ name, status: severity, message: A3sError.from(error).explanation });
    }
  };

  let loaded: Config | undefined;
  await check('config', async () => {
    loaded = await discoverConfig(discoveryFor(flags));
    return loaded.files.map((file) => file.path).join(', ') || 'no file; using key variables and local servers';
  });
  const config = loaded;
  if (config) {
    const remarks = [untrustedWarnings({ ...config, warnings: [] }), remarksOn(config)].flat();
    findings.push(...remarks.map((message): Finding => ({ name: 'config', status: 'warning', message })));
    for (const { status, path, message } of setupFindings(process.cwd(), config))
      findings.push({
        name: 'set-up',
        status: SETUP_STATUS[status],
        message: `${displayPath(process.cwd(), path)}: ${message}`,
      });
    for (const message of await headerHooks(config)) findings.push({ name: 'set-up', status: 'warning', message });
    // A machine that only submits to a fleet needs no model.
    await check('model', () => checkModel(config, flags), config.settings.fleet && 'warning');
    if (config.settings.fleet) await check('fleet', () => checkFleet(config));
    await check('store', () => checkStore(config));
    await check('sandbox', () => checkSandbox(config), 'warning');
    for (const { name, state, summary } of await checkServers(config))
      findings.push({
        name: 'mcp',
        status: /ready|disabled/.test(state) ? 'ok' : 'warning',
        message: `${name}: ${summary}`,
      });
  }
  await check('search', async () => {
    const { rgPath } = await import('@vscode/ripgrep');
    return (await execa(rgPath, ['--version'], { extendEnv: false, lines: true })).stdout[0] ?? '';
  });

  const healthy = findings.every(({ status }) => status !== 'failed');
  const line = ({ name, status, message }: Finding) =>
    `${status.padEnd(8)} ${name.padEnd(8)} ${message.replaceAll('\n', `\n${' '.repeat(18)}`)}`;
  const text = findings.map(line).join('\n');
  // A hook's command or a rule can hold a password in any form.
  const shareable = findings.filter(({ name, status }) => name !== 'set-up' || status === 'warning').map(line);
  const withoutWishes = shareable.map((each) => each.replace(/(is not trusted), so it may not .*/s, '$1'));
  const path = flags.report ? writeDoctorReport(withoutWishes.join('\n'), config) : undefined;
  const pointer = path ? `\n\nThe report is in ${path}\nSecrets are left out, but read it before you send it.` : '';
  report.succeed({ healthy, checks: findings, report: path }, text + pointer);
  if (!healthy) process.exitCode = 1;
}

/** Skills and agents are found by a session. This one is never stored, and calls no model. */
async function headerHooks(config: Config): Promise<string[]> {
  const settings = { ...config.settings, fleet: undefined, defaultModel: 'doctor/none' };
  const providers = { doctor: { baseUrl: 'http://doctor.invalid' } };
  const agent = await Agent.create({ ...config, settings: { ...settings, providers } });
  try {
    return await (await agent.session(process.cwd()).extension('assets')).hookWarnings();
  } finally {
    await agent.close();
  }
}

async function checkModel(config: Config, flags: Flags): Promise<string> {
  const { value } = await new Choices(config, flags).starting('model');
  const model = resolveModel(config, value ?? (await Agent.create(config)).defaultModel);
  const place = `${model.ref} at ${publicAddress(model.baseUrl)} (${model.api}, credential: ${model.credentialSource})`;
  const status = await pingModel(model, config.env).catch((error: Error) => {
    if (error instanceof A3sError) throw error;
    throw new A3sError(
      'MODEL_FAILED',
      `${place} does not answer: ${error.message}`,
      'Check that it runs, and base_url.',
    );
  });
  if (status === 401 || status === 403)
    throw new A3sError(
      'MODEL_FAILED',
      `${place} refuses the ${model.login ? 'login' : 'key'} (HTTP ${status}).`,
      model.login?.advice ?? (model.account ? 'Run `a3s auth login`.' : 'Check the key.'),
    );
  return status === 200
    ? `${place} answers`
    : `${place} answers, but lists no models (HTTP ${status}), so the key is untested`;
}

async function checkFleet(config: Config): Promise<string> {
  requireSharedStore(config);
  const dispatcher = await (await import('../../runtime/sdk/fleet-worker.ts')).Dispatcher.for(config);
  await dispatcher.pingWorkers();
  return `a worker answers on the queue ${dispatcher.settings.taskQueue} of ${dispatcher.settings.connection.address}`;
}

async function checkStore(config: Config): Promise<string> {
  const { sessionStore, projectKey, address, isRemote, close } = openStore(config, process.cwd());
  try {
    // A lease is a write that leaves nothing behind.
    if (isRemote) await (await sessionStore.lease({ projectKey, sessionId: `doctor-${randomUUID()}` }))();
    return `${address} holds ${plural((await sessionStore.listSessions(projectKey)).length, 'session')} of this folder`;
  } finally {
    await close();
  }
}

async function checkSandbox(config: Config): Promise<string> {
  const { trySandbox } = await import('../../runtime/sandbox/shell/trials.ts');
  const trials = await trySandbox(config, process.cwd());
  const working = trials.flatMap(({ name, outcome }) => (outcome === 'works' ? name : []));
  const rest = trials
    .filter(({ outcome }) => outcome !== 'works')
    .map(
      ({ name, outcome, reason }) => `${name} ${outcome === 'fails' ? 'fails' : 'was not tried'}: ${oneLine(reason)}`,
    );
  const summary = [`it starts, and these work in it: ${working.join(', ') || 'none'}`, ...rest].join('\n');
  if (trials.every(({ outcome }) => outcome !== 'fails')) return summary;
  throw new A3sError(
    'SANDBOX_UNAVAILABLE',
    summary,
    'A command that needs that has to leave the sandbox. `a3s doctor --report` writes a file for a bug report.',
  );
}
