/** What the host of the agent service needs of the runtime. */

export { hideEverywhere } from '../../config/secrets.ts';
export { AGENT_PROTOCOL } from '../release/schema.ts';
export { requireSecrets } from '../release/secrets.ts';
export { type Checkout, Checkouts, removeFolder } from './checkouts.ts';
