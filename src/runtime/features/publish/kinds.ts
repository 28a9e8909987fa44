/** What A3S OS calls each kind of asset, and the runtime that it binds one to. */
export const KINDS = {
  skill: { category: 'skill', kind: 'tool', isolation: 'serving', service: 'function', protocol: 'skill' },
  agent: { category: 'agent', kind: 'agent', isolation: 'serving', service: 'agent', protocol: undefined },
  mcp: { category: 'mcp', kind: 'mcp', isolation: 'serving', service: 'function', protocol: 'mcp' },
  flow: { category: 'workflow', kind: 'workflow', isolation: 'native', service: 'workflow', protocol: 'workflow' },
  okf: { category: 'knowledge', kind: 'knowledge', isolation: 'serving', service: 'knowledge', protocol: 'okf' },
};

export type PublishableKind = 'skill' | 'agent' | 'mcp' | 'flow' | 'okf';

export interface LocalAsset {
  kind: PublishableKind;
  name: string;
  description: string;
  /** Its main file. */
  path: string;
  /** Present if the asset is a whole folder. */
  folder?: string;
}

export const runtimeKindOf = (kind: PublishableKind): string => `a3s-${KINDS[kind].service}-service`;

/** The text of the `.a3s/asset.acl` that goes with the files. */
export function describeAsset({ kind, name, description }: LocalAsset): string {
  const { category, kind: bound, isolation, protocol } = KINDS[kind];
  // ACL has no \u escapes.
  const quoted = (text: string) => JSON.stringify(text.toWellFormed().replace(/\p{Cc}+/gu, ' '));
  const lines = (fields: Record<string, string | undefined>, indent = '') =>
    Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `${indent}${key} = ${quoted(value)}`));
  return [
    ...lines({ version: 'a3s.asset.v1', category, name, description }),
    'runtime {',
    ...lines({ kind: bound, isolation, runtime_kind: runtimeKindOf(kind), protocol }, '  '),
    '}\n',
  ].join('\n');
}
