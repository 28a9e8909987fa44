import { TrustStore } from '../../runtime/config/index.ts';
import { A3sError, Agent, type Config, discoverConfig } from '../../runtime/index.ts';
import { SETUP_HELP } from '../../runtime/providers/index.ts';
import { plain } from '../../text/sanitize.ts';
import { chooseColours } from '../../text/style.ts';
import { runChat } from '../../tui/app/index.ts';
import type { ChatSession } from '../../tui/host.ts';
import { askTrust } from '../../tui/setup/trust.ts';
import { chatSessions, WorkspaceHost } from '../chat-host.ts';
import { Choices } from '../choices.ts';
import { configPaths, discoveryFor, SANDBOX_OFF, untrustedWarnings } from '../configure.ts';
import type { Flags, ResumeFlags } from '../flags.ts';
import type { WorkspaceSessions } from '../sessions.ts';
import { placeFor, takePrompt } from '../worktree-flag.ts';

export async function start(flags: Flags & ResumeFlags, _: unknown, given?: string): Promise<void> {
  const prompt = given ?? takePrompt(flags);
  let sessions = await workspaceSessions(flags, flags.resume);
  if (flags.continue || typeof flags.resume === 'string')
    return chat(sessions, await sessions.resume(flags.continue ? undefined : String(flags.resume)), flags, prompt);
  const first = await sessions.start().catch(async (error) => {
    const { config } = sessions.agent;
    // Someone who has named a model or a file is better served by hearing what is wrong with it.
    const isNamed = flags.model || config.env.A3S_DEFAULT_MODEL || config.settings.defaultModel;
    if (A3sError.from(error).code !== 'MODEL_NOT_CONFIGURED' || isNamed || configPaths(flags).named) throw error;
    const { os } = config.settings;
    const isSignedIn = os && (await (await import('../../tui/setup/sign-in.ts')).offerSignIn(config, os));
    if (!isSignedIn) await guide(config, flags);
    sessions = chatSessions(
      await Agent.create(await discoverConfig(discoveryFor(flags))),
      flags,
      flags.worktree ? sessions.saved : undefined,
    );
    return sessions.start();
  });
  await chat(sessions, first, flags, flags.resume ? '/resume' : prompt);
}

export async function resume(flags: Flags, _: unknown, id?: string): Promise<void> {
  const sessions = await workspaceSessions(flags, id);
  await chat(sessions, await sessions.resume(id), flags);
}

interface TakeOver {
  sessionId: string;
  /** The run that was paused for this chat. */
  runId?: string;
  warnings: string[];
  onOpen(): void;
}

export async function takeOver(flags: Flags, { sessionId, runId, warnings, onOpen }: TakeOver) {
  const sessions = await workspaceSessions(flags, sessionId);
  const first = await sessions.resume(sessionId);
  onOpen();
  first.warnings.push(...warnings);
  first.pausedRun = runId;
  await chat(sessions, first, flags);
}

export async function setup(flags: Flags): Promise<void> {
  claimTerminal(flags, 'The set-up', 'Run `a3s config init`, and fill in the file that it writes.');
  const { own, named } = configPaths(flags);
  if (named) {
    const message = `The set-up writes only your own config, and ${own} is read in its place.`;
    throw new A3sError('INVALID_ARGUMENT', message, 'Run it without --config and A3S_CONFIG_FILE.');
  }
  await guide(await discoverConfig(discoveryFor(flags)), flags);
}

async function chat(sessions: WorkspaceSessions, first: ChatSession, flags: Flags, prompt?: string): Promise<void> {
  const host = new WorkspaceHost(sessions, first, flags);
  host.firstPrompt = prompt?.trim();
  first.theme ??= await sessions.choices.theme();
  first.warnings.unshift(...untrustedWarnings(host.agent.config));
  if (flags.sandbox === 'off') first.warnings.push(SANDBOX_OFF);
  try {
    await runChat(host);
  } finally {
    await host.agent.close();
  }
  if (host.background) await (await import('../background/start.ts')).continueInBackground(host.background, flags);
  if (host.restart) await (await import('../restart.ts')).restart(host.restart, flags);
}

async function guide(config: Config, flags: Flags): Promise<void> {
  const { guideSetup } = await import('../../tui/setup/index.ts');
  if (!(await guideSetup(config.env))) throw new A3sError('CANCELLED', 'The set-up was not finished.', SETUP_HELP);
  new Choices(config, flags).forget('model');
}

async function workspaceSessions(flags: Flags, id?: string | true): Promise<WorkspaceSessions> {
  claimTerminal(flags, 'The chat', 'In scripts and pipes, use `a3s code exec PROMPT`, or add -p.');
  const config = await trustedConfig(flags);
  const place = await placeFor(flags, config, (message) => process.stderr.write(`${plain(message)}\n`), id);
  return chatSessions(await Agent.create(config), flags, place?.saved);
}

function claimTerminal(flags: Flags, user: string, otherwise: string): void {
  if (!process.stdin.isTTY || !process.stdout.isTTY || flags.nonInteractive || flags.output !== 'human')
    throw new A3sError('INVALID_ARGUMENT', `${user} needs a terminal.`, otherwise);
  chooseColours(flags.color);
}

async function trustedConfig(flags: Flags): Promise<Config> {
  const config = await discoverConfig(discoveryFor(flags));
  const { untrusted, home } = config;
  if (untrusted.length === 0 || !(await askTrust(untrusted))) return config;
  for (const { path, text } of untrusted) new TrustStore(home).add(path, text);
  return discoverConfig(discoveryFor(flags));
}
