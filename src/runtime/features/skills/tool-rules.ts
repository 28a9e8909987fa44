import { parseRules, readRules } from '../../config/rule-syntax.ts';
import type { ToolTable } from '../../protocol/tool-info.ts';
import type { Fields } from './frontmatter.ts';

/** What other agents call a3s's tools. */
const TOOL_NAMES = new Map([
  ['multiedit', 'edit'],
  ['notebookedit', 'edit'],
  ['notebookread', 'read'],
  ['ls', 'glob'],
  ['todowrite', 'update_plan'],
  ['askuserquestion', 'ask_user'],
  ['bashoutput', 'process'],
  ['killshell', 'process'],
  ['agent', 'task'],
  ['webfetch', 'web_fetch'],
  ['websearch', 'web_search'],
]);

/** Permission rules, from a list, from text parted by commas or spaces, or from a map of `tool: true`. */
export function rulesOf(value: unknown, tools: ToolTable): string[] | undefined {
  if (!value) return undefined;
  const items =
    typeof value === 'string' || Array.isArray(value)
      ? [value].flat()
      : Object.entries(value).flatMap(([tool, isOn]) => (isOn === 'true' ? tool : []));
  const list = items.join(',');
  return (/[\w*]/.test(list) ? parseRules(list, tools) : []).map((rule) => {
    const [, given = '', pattern = ''] = /^([^(]*)(.*)$/s.exec(rule) ?? [];
    const tool = given.toLowerCase();
    const isServer = tool.startsWith('mcp__') && tool.split('__').length === 2 && !tool.endsWith('*');
    return (isServer ? `${tool}__*` : (TOOL_NAMES.get(tool) ?? tool)) + pattern;
  });
}

/** Throws for an agent's or a skill's limit that would not hold as it was meant. */
export function checkLimits(fields: Fields, isAgent: boolean, tools: ToolTable): void {
  rulesOf(isAgent ? (fields.tools ?? fields.allowedTools) : fields.allowedTools, tools);
  if (isAgent)
    readRules(rulesOf(fields.disallowedTools, tools), tools, { name: 'disallowedTools', check: { isOpen: true } });
}
