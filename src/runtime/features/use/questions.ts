import type { LoopHook } from '../../agent/extension.ts';
import { cut } from '../../base/strings.ts';
import { textIn } from '../../protocol/content.ts';
import type { Mcp } from '../mcp/mcp.ts';
import { INSTALL_TOOL, REF } from './protocol.ts';

const BROWSER_TOOL = /^mcp__use_browser__/i;
const PAGE = /^(t\d+) (\S+)$/m;
/** A row of a snapshot: `- button "Join" [disabled] [ref=e11]`. */
const ELEMENT = /^ *- '?([a-z]+(?: ".{0,300}")?)(?: \[[\w=]+\])* \[ref=(\w+)\](?: \[[\w=]+\])*'?(?:: (.{1,80}))?/gm;

/** Says in an approval what its arguments do not: which element `e11` is, on which page, and what would be installed. */
export function plainQuestions(mcp: Mcp): LoopHook {
  /** By tab and ref, as the worker last saw them. */
  const elements = new Map<string, string>();
  let tab = '';
  let address = '';

  return {
    async afterResult({ name }, result) {
      if (!BROWSER_TOOL.test(name) || result.error) return [];
      const text = textIn(result);
      [, tab = '', address = ''] = PAGE.exec(text) ?? [];
      for (const [, label = '', ref, content] of text.matchAll(ELEMENT))
        elements.set(`${tab} ${ref}`, content && !label.includes('"') ? `${label} "${content}"` : label);
      return [];
    },
    async explain({ name, args }) {
      if (INSTALL_TOOL.test(name)) {
        const tools = (await mcp.servers()).all.flatMap(({ catalogue }) => catalogue?.tools ?? []);
        return tools.find(({ id }) => id === name.toLowerCase())?.description;
      }
      if (!BROWSER_TOOL.test(name) || !address || args.url) return undefined;
      const ref = REF.exec(String(args.selector).trim())?.[1];
      const element = elements.get(`${tab} ${ref}`);
      // A query can be long, and can hold what was typed.
      const page = address.replace(/[?#].*/, '').slice(0, 200);
      return element ? `${ref} is the ${cut(element, 120)} on ${page}.` : `The page is ${page}.`;
    },
  };
}
