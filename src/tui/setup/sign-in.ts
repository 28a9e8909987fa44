import { publicAddress } from '../../runtime/config/index.ts';
import { A3sError, type Config } from '../../runtime/index.ts';
import { plain } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { withPrompter } from './standalone.ts';

/** For a first run with `os` set and no model. Gives false if the user would rather set up a provider. */
export const offerSignIn = (config: Config, os: string): Promise<boolean> =>
  withPrompter(async ({ ask, print }) => {
    const { signIn } = await import('../../runtime/features/login/os-sign-in.ts');
    const onUrl = (url: string) => print('Sign in at', url, style.quiet('Waiting for the browser… Ctrl+C quits.'));
    for (;;) {
      const answers = [
        { label: 'Sign in with the browser', value: 'browser' },
        { label: 'Paste a token', value: 'token', wantsText: true },
        { label: 'Set up another provider', value: 'other' },
      ];
      const answer = await ask(`Use the models of ${publicAddress(os)}?`, answers, { secret: true });
      if (!answer) throw new A3sError('CANCELLED', 'Cancelled.');
      if (answer.value === 'other') return false;
      try {
        const token = answer.value === 'token' ? answer.text : undefined;
        const { summary, models } = await signIn(config, process.cwd(), { token, onUrl });
        print(plain(summary), '');
        return models.length > 0;
      } catch (error) {
        print(style.bad(plain(A3sError.from(error).explanation)), '');
      }
    }
  });
