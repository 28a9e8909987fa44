import type { RunServices } from '../../agent/services.ts';
import { Detector } from './detect.ts';
import { ProjectFiles } from './project/project-files.ts';
import type { Verify } from './verify.ts';

const MAX_NAMED = 4;

/** Names the checks before a prompt, unless the model knows them already. */
export async function announceChecks(
  { run, root, log, toolContext }: Pick<RunServices, 'run' | 'root' | 'log' | 'toolContext'>,
  verify: Verify,
): Promise<void> {
  if (toolContext.workspace.unsupported.checks) return;
  const required = verify.requiredChecks(run);
  const named = required.length > 0 ? required : verify.settings.commands;
  const detector = new Detector(new ProjectFiles(root));
  const atRoot = named ?? detector.rootCommands;
  const all = named || atRoot.length > 0 ? atRoot : detector.nestedCommands;
  if (all.length === 0) return;
  const list = (named ? all : all.slice(0, MAX_NAMED)).map((command) => `\`${command}\``).join(', ');
  const more = !named && all.length > MAX_NAMED ? ', and so on' : '';
  await log.announce('checks', `Checks${required.length > 0 ? ' that must pass' : ''}: ${list}${more}.`);
}
