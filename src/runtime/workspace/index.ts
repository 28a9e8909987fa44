/** What the file tools read and write with, for an editor that must be as exact as they are. */

export { commit, type FileSnapshot, snapshot } from './edit/change.ts';
export { joinLines, type Line, splitLines } from './edit/splice.ts';
