import type { RunContext } from '../../agent/state.ts';
import { requiredChecks } from './check.ts';
import { Detector } from './detect.ts';
import { ProjectFiles } from './project/project-files.ts';

const MAX_NAMED = 4;

/** Names the checks before a prompt, unless the model knows them already. */
export async function announceChecks(context: RunContext): Promise<void> {
  const { state, toolContext } = context;
  if (toolContext.workspace.unsupported.checks) return;
  const required = requiredChecks(context);
  const named = required.length > 0 ? required : state.config.settings.verify?.commands;
  const detector = new Detector(new ProjectFiles(state.root));
  const atRoot = named ?? detector.rootCommands;
  const all = named || atRoot.length > 0 ? atRoot : detector.nestedCommands;
  if (all.length === 0) return;
  const list = (named ? all : all.slice(0, MAX_NAMED)).map((command) => `\`${command}\``).join(', ');
  const more = !named && all.length > MAX_NAMED ? ', and so on' : '';
  await state.log.announce('checks', `Checks${required.length > 0 ? ' that must pass' : ''}: ${list}${more}.`);
}
