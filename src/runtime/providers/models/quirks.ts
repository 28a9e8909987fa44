import type { Effort } from '../../protocol/effort.ts';

/** Something that a server refuses, and for which an adapter has another form. */
export type Quirk =
  | `effort:${Effort}`
  | 'cache_marks'
  | 'cap_field'
  | 'flat_effort'
  | 'include'
  | 'large_cap'
  | 'long_ids'
  | 'missing_reasoning'
  | 'missing_signature'
  | 'own_cap'
  | 'prompt_cache_key'
  | 'reasoning_replay'
  | 'stream_options'
  | 'summary'
  | 'temperature'
  | 'thinking'
  | 'thinking_form'
  | 'user_after_tool';
