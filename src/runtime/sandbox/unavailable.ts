import { readFileSync } from 'node:fs';
import { A3sError, attempt } from '../base/errors.ts';
import { realLocation } from '../base/fs/paths.ts';
import { quote } from '../base/process/programs.ts';

export function noSandbox(message: string, suggestion = ''): A3sError {
  const wayOut = 'To run commands without a sandbox, at your own risk, start a3s with --sandbox off.';
  return new A3sError(
    'SANDBOX_UNAVAILABLE',
    message,
    `${suggestion}${suggestion.includes('\n') ? '\n' : ' '}${wayOut}`.trim(),
  );
}

const kernelSetting = (name: string): string | undefined =>
  attempt(() => readFileSync(`/proc/sys/${name.replaceAll('.', '/')}`, 'utf8').trim());

/** What to do about a bubblewrap that did not start, by whichever setting keeps user namespaces from it. */
export function bubblewrapSuggestion(complaint: string, program: string, setting = kernelSetting): string {
  if (!/permi|namespace|uid map|RTM_NEWADDR/i.test(complaint)) return '';
  if (setting('kernel.apparmor_restrict_unprivileged_userns') === '1') {
    const profile = `abi <abi/4.0>, profile a3s-bwrap "${realLocation(program)}" flags=(unconfined) { userns, }`;
    return [
      'AppArmor keeps user namespaces from it. To allow them for bwrap alone, run:',
      `  echo ${quote(profile)} | sudo tee /etc/apparmor.d/a3s-bwrap`,
      '  sudo apparmor_parser -r /etc/apparmor.d/a3s-bwrap',
    ].join('\n');
  }
  for (const [name, value] of Object.entries({
    'kernel.unprivileged_userns_clone': 1,
    'user.max_user_namespaces': 10_000,
  }))
    if (setting(name) === '0') return `User namespaces are off. Turn them on with \`sudo sysctl -w ${name}=${value}\`.`;
  return "It needs user namespaces, which a container's seccomp or AppArmor profile has to allow.";
}
