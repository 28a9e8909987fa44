import { join } from 'node:path';
import { contains } from '../../base/fs/paths.ts';
import { block, count, flag, matching, type Shape } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';
import { memoryFolder } from './places.ts';

const keys = {
  memoryDir: matching(/\S/, 'a folder'),
  memory: block({ llmExtraction: flag, llmExtractionMaxItems: count }),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  trust: ({ memoryDir, memory }) => [
    [160, 'keep and recall memories in', [memoryDir]],
    [180, 'ask the model for memories', [memory?.llmExtraction ? 'after each turn' : undefined]],
  ],
  // They hold other projects' facts too.
  hiddenPaths: (config, root) =>
    [join(memoryFolder(config, root), 'items')].filter((path) => !contains(config.home.a3s, path)),
};
