/** What a worker needs of the fleet. */

export { Dispatcher } from '../backends/fleet/dispatcher.ts';
export { Channel, Mailbox, TO_WORKER } from '../backends/fleet/mailbox.ts';
export * from '../backends/fleet/protocol.ts';
export { performStep } from '../backends/fleet/steps.ts';
export { fleetSettings, temporalPackage, unreachable } from '../backends/fleet/temporal.ts';
export { deniesCommand } from '../permissions/policy/restrictions.ts';
export { pickShaping } from './job-options.ts';
