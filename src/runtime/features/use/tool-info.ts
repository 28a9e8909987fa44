import type { ToolInfo } from '../../protocol/tool-info.ts';

const USE_TOOL = /^mcp__use_(browser|office|ocr)__(?:agent_)?\1_(\w+)$/;
const TITLES: Record<string, string> = { browser: 'Browser', office: 'Office', ocr: 'OCR' };

export function useToolInfo(name: string): ToolInfo | undefined {
  const [, domain, verb] = USE_TOOL.exec(name.toLowerCase()) ?? [];
  const subject = (args: object) => (Object.keys(args).length > 0 ? [JSON.stringify(args)] : []);
  return domain ? { name, title: `${TITLES[domain]} ${verb}`, subject } : undefined;
}
