import * as z from 'zod/mini';
import type { Integer } from '../../base/integer.ts';
import { tryParseJson } from '../../base/json.ts';

export const MEMORY_FORMAT = 1;
const WEEK_MS = 7 * 24 * 60 * 60_000;
const LASTING_IMPORTANCE = 0.7;

const TYPES = ['episodic', 'semantic', 'procedural', 'working'] as const;
const optional = <T extends z.ZodMiniType>(type: T, absent: z.output<T>) =>
  z.pipe(
    z.nullish(type),
    z.transform((value) => value ?? absent),
  );

const stored = z.object({
  version: optional(z.number().check(z.lte(MEMORY_FORMAT)), MEMORY_FORMAT),
  content: z.string().check(z.regex(/\S/)),
  tags: optional(z.array(z.string()), []),
  importance: optional(z.number(), 0.5),
  timestamp: optional(z.string().check(z.refine((text) => !Number.isNaN(Date.parse(text)))), new Date(0).toISOString()),
  memory_type: optional(z.pipe(z.string().check(z.toLowerCase()), z.enum(TYPES)), 'semantic'),
  metadata: optional(z.looseObject({ workspace: z.optional(z.string()), session_id: z.optional(z.string()) }), {}),
  access_count: optional(z.number(), 0),
});

export interface MemoryItem {
  version: Integer;
  id: string;
  content: string;
  tags: string[];
  importance: number;
  timestamp: string;
  memory_type: (typeof TYPES)[number];
  /** Without a `workspace`, it holds in every project. */
  metadata: { workspace?: string; session_id?: string; [key: string]: unknown };
  access_count: Integer;
}

export type MemoryTier = 'short' | 'mid' | 'long';

/** The file's name is the id, whatever the file says: an id becomes a path when it is forgotten. */
export function parseMemory(id: string, text: string): MemoryItem {
  const json = tryParseJson(text);
  // The parser's own message would quote the file.
  if (json === undefined) throw new Error('it is not JSON');
  const { data, error } = z.safeParse(stored, json);
  if (data) return { id, ...data };
  const [issue] = error.issues;
  const field = issue?.path[0];
  if (field === 'version' && issue?.code === 'too_big') throw new Error('a newer a3s wrote it');
  throw new Error(field ? `its "${String(field)}" is missing or wrong` : 'it is not a JSON object');
}

export function tierOf({ memory_type, importance, timestamp }: MemoryItem): MemoryTier {
  if (memory_type === 'working') return 'short';
  if (memory_type !== 'episodic' && importance >= LASTING_IMPORTANCE) return 'long';
  return Date.now() - Date.parse(timestamp) < WEEK_MS ? 'short' : 'mid';
}
