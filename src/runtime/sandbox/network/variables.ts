/** Any port would do: on Linux the sandbox has a loopback of its own. */
export const PROXY_PORT = 23_128;

/** Variables for every sandboxed command, unless the user has set them. */
export const NETWORK_DEFAULTS = {
  // Each check would hold a command up with a question about a host that the work does not need.
  npm_config_update_notifier: 'false',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  // Otherwise npm and pnpm go on for 70 s after the user's "No".
  npm_config_fetch_retry_mintimeout: '300',
  npm_config_fetch_retry_maxtimeout: '1000',
};

/** Package managers take a refusal for a hiccup, and try again. */
export const NO_RETRIES = {
  npm_config_fetch_retries: '0',
  pnpm_config_fetch_retries: '0',
  YARN_HTTP_RETRY: '0',
  PIP_RETRIES: '0',
  UV_HTTP_RETRIES: '0',
  CARGO_NET_RETRY: '0',
  BUNDLE_RETRY: '0',
};

/** Points a command at a3s's proxy. */
export function proxyVariables(port: number): Record<string, string> {
  const address = `http://127.0.0.1:${port}`;
  const values = { http_proxy: address, https_proxy: address, all_proxy: '', no_proxy: 'localhost,127.0.0.1,::1' };
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => [name, name.toUpperCase()].map((each) => [each, value])),
  );
}
