const LEAVE = 'To ask the user to lift that, run it again with unsandboxed set, which auto mode refuses.';

/** git reports these and still exits 0. */
const QUIET_CAUSES: [RegExp, string][] = [
  [
    /could not (write|lock) config file|unable to write upstream|update of config-file failed/i,
    `The sandbox keeps git's config read-only, so that part was not done. ${LEAVE}`,
  ],
  [
    /unable to (unlink|create file).*(Read-only file system|resource busy)/,
    `The sandbox keeps hooks, secrets and agents' settings read-only, so git left those files as they were: do not commit them. ${LEAVE}`,
  ],
];

/** Symptoms in a failed command's output, with the cause and the way out. */
const CAUSES: [RegExp, string][] = [
  [
    /Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|Could not resolve host|failure in name resolution|dial tcp.*lookup/i,
    `The sandbox has no network. The user can name hosts in sandbox.allow_hosts. ${LEAVE}`,
  ],
  [
    /Read-only file system|EROFS|Device or resource busy|EBUSY/,
    `The sandbox writes only in the workspace and /tmp, and not to git's config and hooks, a3s's files or secrets. The user can add other folders to sandbox.writable. ${LEAVE}`,
  ],
  [/connect to the docker|connect to bus|your authentication agent/i, `The sandbox hides the host's sockets. ${LEAVE}`],
  [/failed to sign|Couldn't load public key|No secret key/, `The sandbox hides the user's signing keys. ${LEAVE}`],
  [
    /ECONNREFUSED|Connection refused|Couldn't connect to server|Failed to connect to/,
    `The sandbox has a localhost of its own, so a server outside it cannot be reached. ${LEAVE}`,
  ],
];

/** Says so when the sandbox is the likely reason that a command did not do its work. */
export function explainFailure(
  output: string,
  failed: boolean,
  refusedHosts: string[],
  withheldNames: string[],
): string | undefined {
  if (refusedHosts.length > 0)
    return `The sandbox refused ${refusedHosts.join(', ')}. The user can add that to sandbox.allow_hosts. ${LEAVE}`;
  const secret =
    failed && /Permission denied|EACCES/.test(output) && withheldNames.find((name) => output.includes(name));
  if (secret) return `The sandbox withholds ${secret}. Leave it out, or use the read tool to ask the user for it.`;
  return [...QUIET_CAUSES, ...(failed ? CAUSES : [])].find(([symptom]) => symptom.test(output))?.[1];
}
