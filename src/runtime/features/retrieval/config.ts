import type { Config } from '../../config/load.ts';
import { block, count, flag, matching, number, oneOf, type Shape, text } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';
import type { WorkspaceRetrievalOptions } from './types.ts';

const keys = {
  workspaceRetrieval: block({
    enabled: flag,
    model: matching(/^[^/]+\/./, 'an embedding model, written "provider/model"'),
    allowSourceEgress: flag,
    dimension: count,
    normalization: oneOf(['none', 'unit'] as const),
    queryPrefix: text,
    documentPrefix: text,
    batchSize: count,
    semanticReadinessTimeoutMs: number('milliseconds, from 0 to 2147483647', (value) => value >= 0 && value < 2 ** 31),
  }),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

/** A project's block never reaches the settings, so it is the one that differs from them. */
const projectFile = ({ files, settings }: Config) =>
  files.find(({ settings: { workspaceRetrieval: own } }, n) => own && (n > 0 || !settings.workspaceRetrieval));

export const section: ConfigSection = {
  keys,
  // Not even a trusted project chooses where its source is sent.
  merge: ({ workspaceRetrieval }) => ({ workspaceRetrieval }),
  async discover(_, config) {
    const file = projectFile(config);
    if (file && file.settings.workspaceRetrieval?.enabled !== false) {
      const warning = `${file.path}: workspace_retrieval is ignored, as a project can only turn it off. Move it to ~/.a3s/config.acl.`;
      config.warnings = [...(config.warnings ?? []), warning];
    }
    return [];
  },
};

/** Gives nothing if semantic search is off. A project can turn it off without being trusted. */
export function retrievalSettings(config: Config, option?: WorkspaceRetrievalOptions) {
  const given = Object.entries(option ?? {}).filter(([, value]) => value !== undefined);
  const settings: WorkspaceRetrievalOptions = {
    ...config.settings.workspaceRetrieval,
    ...(option && { enabled: true, ...Object.fromEntries(given) }),
  };
  return settings.enabled && projectFile(config)?.settings.workspaceRetrieval?.enabled !== false ? settings : undefined;
}
