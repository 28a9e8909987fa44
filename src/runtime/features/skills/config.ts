import { list, type Shape, text } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

const keys = {
  skillDirs: list(text),
  agentDirs: list(text),
  skillDir: text,
  agentDir: text,
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  trust: ({ skillDir, skillDirs = [], agentDir, agentDirs = [] }) => [
    [200, 'load skills from', [skillDir, ...skillDirs]],
    [210, 'load agents from', [agentDir, ...agentDirs]],
  ],
};
