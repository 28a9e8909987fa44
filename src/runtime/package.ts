/** What the package exports: the SDK, and the synchronous classes that would otherwise load at the command's launch. */

export { StateGraphRuntime } from './features/graph/runtime.ts';
export * from './index.ts';
