import { signIn, signOut, statusOf } from '../../runtime/features/login/os-sign-in.ts';
import { loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import { readText } from '../prompt-input.ts';
import type { Report } from '../report.ts';

export async function login(flags: Flags, report: Report, given?: string): Promise<void> {
  const config = await loadConfig(flags, report);
  const token = given === '-' ? await readText(process.stdin, 'Standard input') : given;
  const onUrl = (url: string) =>
    process.stderr.write(
      `Sign in at ${url}\nIf your browser is on another machine, pipe a token into \`a3s auth login -\`.\n`,
    );
  const status = await signIn(config, process.cwd(), {
    token,
    onUrl,
  });
  const next = status.models.length > 0 ? ' `a3s model list` shows its models.' : '';
  report.succeed(status, status.summary + next);
}

export async function logout(flags: Flags, report: Report): Promise<void> {
  const outcome = await signOut(await loadConfig(flags, report));
  report.succeed(outcome, outcome.summary);
}

export async function status(flags: Flags, report: Report): Promise<void> {
  const found = await statusOf(await loadConfig(flags, report));
  report.succeed(found, found.signedIn ? found.summary : `${found.summary}\nSign in with \`a3s auth login\`.`);
  if (!found.signedIn) process.exitCode = 1;
}
