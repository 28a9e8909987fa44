import { attempt } from '../../base/errors.ts';
import { tryParseObject } from '../../base/json.ts';
import type { ToolSpec } from '../../protocol/messages.ts';

/** Tool calls in the markup that models are trained on, which a server without the right parser leaves in the text. */

export interface TextCall {
  name: string;
  /** JSON, or whatever the model wrote in its place. */
  json: string;
}

/** What the markup can begin with. */
export const CALL_OPENERS = [
  '<tool_call>',
  '<function=',
  '<function_calls>',
  '<invoke name=',
  '<minimax:tool_call>',
  '<｜DSML｜',
  '<｜tool▁call',
  '<|tool_call',
  '<|python_tag|>',
  '[TOOL_CALLS]',
  '[TOOL_REQUEST]',
];

const WRAPPER =
  /\s*(<\/?(minimax:|｜DSML｜)?(tool_calls?|function_calls)>|<[|｜](tool[_▁]calls?([_▁]section)?([_▁](begin|end))?|python_tag)[|｜]>|\[(TOOL_CALLS|(END_)?TOOL_REQUEST)\]|<\/(｜DSML｜)?(function|invoke)>|```(json)?|;)/y;
/** A name that comes before its arguments: Qwen and Llama; Claude, MiniMax and DeepSeek; Kimi, Mistral and GLM. */
const NAME =
  /\s*(?:<function=([\w.-]+)>|<(?:｜DSML｜)?invoke name="([\w.-]+)">|(?:function<｜tool▁sep｜>|functions\.)?([\w.-]+)(?::\d+)?\s*(?:<\|tool_call_argument_begin\|>|<｜tool▁sep｜>|\[ARGS\]|```json|(?=\{|<arg_key>|<\/tool_call>)))/y;
const PARAMETER =
  /\s*(?:<parameter=([^>\s]+)>(?:\r?\n)?(.*?)(?:\r?\n)?<\/parameter>|<(?:｜DSML｜)?parameter name="([^"]+)"[^>]*>(.*?)<\/(?:｜DSML｜)?parameter>|<arg_key>([^<]+)<\/arg_key>\s*<arg_value>(.*?)<\/arg_value>)/sy;
const CLOSER = /\s*<\/(｜DSML｜)?(function|invoke|tool_call)>/y;
const JSON_START = /\s*(?=[{[])/y;

/** The calls that `text` consists of. None if it goes on in prose, as it then only speaks of a call. */
export function parseCalls(text: string, tools: readonly ToolSpec[]): TextCall[] {
  const calls: TextCall[] = [];
  let at = 0;
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match?.slice(1).filter((group) => group !== undefined);
  };
  const takeJson = () => {
    const start = at;
    at = endOfJson(text, at);
    return text.slice(start, at);
  };

  for (const end = text.trimEnd().length; at < end; ) {
    if (take(WRAPPER)) continue;
    const [name] = take(NAME) ?? [];
    if (take(JSON_START)) {
      const json = takeJson();
      const found = name ? [{ name, json }] : callsInJson(json);
      // Whatever it garbled, the model meant a call, and is told that this one is not valid.
      const meant = tools.find((tool) => json.includes(tool.name))?.name ?? 'unknown_tool';
      if (found.length === 0 && !CALL_OPENERS.some((opener) => text.startsWith(opener))) return [];
      for (const call of found.length > 0 ? found : [{ name: meant, json: '{' }]) calls.push(call);
    } else if (name) {
      const args = new Map<string, unknown>();
      const tool = tools.find((each) => each.name === name);
      for (let pair = take(PARAMETER); pair; pair = take(PARAMETER)) {
        const [key = '', value = ''] = pair;
        args.set(key, typed(value, key, tool));
      }
      // Without its closing tag, a call may lack arguments.
      if (!take(CLOSER)) {
        const rest = text.slice(at).trim();
        return rest.startsWith('<') || (!rest && args.size > 0) ? [...calls, { name, json: '{' }] : [];
      }
      calls.push({ name, json: JSON.stringify(Object.fromEntries(args)) });
    } else return [];
  }
  return calls;
}

/** Where the brackets that open at `start` close, or the end of the text. */
function endOfJson(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}

function callsInJson(json: string): TextCall[] {
  const parsed = attempt(() => JSON.parse(json));
  if (parsed === undefined) {
    const name = /^\[?\s*\{\s*["']name["']\s*:\s*["']([\w.-]+)["']\s*,\s*["'](arguments|parameters)/.exec(json)?.[1];
    return name ? [{ name, json: '{' }] : [];
  }
  const calls = [parsed].flat().map((each) => {
    const {
      name,
      description,
      arguments: given,
      parameters,
      input,
      args = given ?? parameters ?? input,
    } = {
      ...each,
      ...each?.function,
    };
    // With a description it is a tool's definition.
    if (typeof name !== 'string' || description !== undefined || !args) return undefined;
    return { name, json: typeof args === 'string' ? args : (attempt(() => JSON.stringify(args)) ?? '{') };
  });
  return calls.every((call) => call !== undefined) ? calls : [];
}

/** Markup has only text, so the schema says what is a number or a list. */
function typed(value: string, key: string, tool?: ToolSpec): unknown {
  const { type = 'string' } = (tool?.parameters.properties as Record<string, { type?: unknown }>)?.[key] ?? {};
  return [type].flat().includes('string') ? value : (tryParseObject(`{"value":${value}}`)?.value ?? value);
}
