/** What the package exports: the SDK, and the synchronous classes that would otherwise load at the command's launch. */

export { StateGraphRuntime } from './features/graph/runtime.ts';
export { FileMemoryStore } from './features/knowledge/memory-store.ts';
export type * from './features/publish/index.ts';
export { AgentReleaseManifest, type ReleaseCompatibility } from './features/release/manifest.ts';
export type { AgentRelease } from './features/release/schema.ts';
export * from './index.ts';
