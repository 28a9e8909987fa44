const LEAVE = 'To ask the user to lift that, run it again with unsandboxed set, which auto mode refuses.';

/** Symptoms in a failed command's output, with the cause and the way out. */
const CAUSES: [RegExp, string][] = [
  [
    /Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|Could not resolve host|failure in name resolution|dial tcp.*lookup/i,
    `The sandbox has no network. The user can name hosts in sandbox.allow_hosts. ${LEAVE}`,
  ],
  [
    /Read-only file system|EROFS|Device or resource busy|EBUSY/,
    `The sandbox writes only in the workspace and /tmp, and not to git's config and hooks, a3s's files or secrets. The user can add folders to sandbox.writable. ${LEAVE}`,
  ],
  [/connect to the docker|connect to bus|your authentication agent/i, `The sandbox hides the host's sockets. ${LEAVE}`],
];

/** Says so when the sandbox is the likely reason that a command failed. */
export function explainFailure(output: string, refusedHosts: string[], withheldNames: string[]): string | undefined {
  if (refusedHosts.length > 0)
    return `The sandbox refused ${refusedHosts.join(', ')}. The user can add that to sandbox.allow_hosts. ${LEAVE}`;
  const secret = /Permission denied|EACCES/.test(output) && withheldNames.find((name) => output.includes(name));
  if (secret) return `The sandbox withholds ${secret}. Leave it out, or use the read tool to ask the user for it.`;
  return CAUSES.find(([symptom]) => symptom.test(output))?.[1];
}
