/** Reading, printing and trusting config, for a3s's own clients. */

export { showInBrowser } from './browser.ts';
export { DEFAULT_KEYS, type KeyAction } from './chat.ts';
export { readDocument } from './document.ts';
export { type ConfigEdit, carryTrust } from './edits.ts';
export { locateConfig } from './load.ts';
export type { PermissionFlags } from './permission-flags.ts';
export { AclCall, type AclTree, publicAddress } from './print.ts';
export { snakeCase } from './readers.ts';
export { LIMIT_KEYS } from './schema.ts';
export { Secrets } from './secrets.ts';
export { TrustStore } from './trust.ts';
export type { UntrustedFile } from './untrusted.ts';
