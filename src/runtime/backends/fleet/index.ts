/** What a worker needs of the fleet. */

export { deniesCommand } from '../../permissions/policy/restrictions.ts';
export { Dispatcher } from './dispatcher.ts';
export { Line, Mailbox, TO_WORKER } from './mailbox.ts';
export * from './protocol.ts';
export { performStep } from './steps.ts';
export { fleetSettings, temporalPackage, unreachable } from './temporal.ts';
