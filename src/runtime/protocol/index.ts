/** The protocol's limits and defaults, for a3s's own clients. Its types are in the SDK. */

export { type Command, CommandRegistry, parseCommand } from './commands.ts';
export { textIn, textPart, usageOf } from './content.ts';
export { DEFAULT_EFFORT, EFFORT_LIMITS } from './effort.ts';
export { LOG_FORMAT } from './entries.ts';
export { type LineRange, splitLineRange } from './line-range.ts';
export { cappedMode } from './modes.ts';
export { MAX_IMAGES, MAX_PROMPT_BYTES } from './prompt.ts';
export { toStored } from './storable.ts';
export { openingOf, titleFrom } from './title.ts';
