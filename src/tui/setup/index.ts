import { openUserConfig } from '../../runtime/index.ts';
import { withPrompter } from './standalone.ts';
import { Wizard } from './wizard.ts';

/** Guides the user to a working model, saved in their own config. Gives false if they left before that. */
export async function guideSetup(env: NodeJS.ProcessEnv): Promise<boolean> {
  const file = await openUserConfig(env);
  return withPrompter((dialogs) => new Wizard(dialogs, file, env).run());
}
