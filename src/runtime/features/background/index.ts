/** Sessions that outlive their terminal, and the list of those that are active on this machine. */

export { type BackgroundJob, type LaunchMessage, launch } from './launch.ts';
export { Listing } from './listing.ts';
export { type ActiveSession, isAtWork, Registry, type SessionRecord, summaryOf } from './registry.ts';
export { type Answer, answer, askToHandOver, Inbox, POLL_MS, stop } from './requests.ts';
