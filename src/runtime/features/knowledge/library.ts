/** All that waits until a session has some knowledge, or is given some. */

export { distil } from './distil.ts';
export { MAX_MEMORY_CHARACTERS, Memories } from './memories.ts';
export { Notes } from './notes.ts';
export { PastSessions } from './past-sessions.ts';
export { recall } from './recall.ts';
