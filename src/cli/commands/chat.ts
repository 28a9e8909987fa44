import { A3sError, Agent, type Config, discoverConfig, TrustStore } from '../../runtime/index.ts';
import { askTrust, chooseColours, runChat } from '../../tui/index.ts';
import { discoveryFor, untrustedWarnings } from '../configure.ts';
import type { Flags } from '../flags.ts';
import { type OpenSession, WorkspaceSessions } from '../sessions.ts';

export const start = (flags: Flags): Promise<void> => chat(flags, (sessions) => sessions.create());

export const resume = (flags: Flags, _: unknown, id?: string): Promise<void> =>
  chat(flags, (sessions) => sessions.resume(id));

async function chat(
  flags: Flags,
  open: (sessions: WorkspaceSessions) => OpenSession | Promise<OpenSession>,
): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY || flags.nonInteractive || flags.output !== 'human') {
    throw new A3sError(
      'INVALID_ARGUMENT',
      'The chat needs a terminal.',
      'In scripts and pipes, use `a3s code exec PROMPT`.',
    );
  }
  chooseColours(flags.color);
  const config = await trustedConfig(flags);
  const agent = await Agent.create(config);
  const sessions = new WorkspaceSessions(agent, flags, {
    confirmationPolicy: { enabled: true },
    withdrawUnanswered: true,
  });
  try {
    const first = await open(sessions);
    const warnings = [untrustedWarnings(config), first.warnings, flags.sandbox === 'off' ? SANDBOX_OFF : []].flat();
    await runChat({
      agent,
      first: { ...first, warnings },
      create: (options, theme) => sessions.create(options, theme),
    });
  } finally {
    await agent.close();
  }
}

const SANDBOX_OFF = 'The sandbox is off: commands run with all your rights.';

async function trustedConfig(flags: Flags): Promise<Config> {
  const config = await discoverConfig(discoveryFor(flags));
  const { untrusted, home } = config;
  if (untrusted.length === 0 || !(await askTrust(untrusted))) return config;
  for (const { path, text } of untrusted) new TrustStore(home).add(path, text);
  return discoverConfig(discoveryFor(flags));
}
