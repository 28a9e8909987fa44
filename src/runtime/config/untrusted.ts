import type { ConfigFile } from './load.ts';
import { snakeCase } from './readers.ts';
import { LIMIT_KEYS, type Settings } from './schema.ts';
import type { ConfigSection } from './section.ts';

/** Something that a repository brings, and that stays inert until the user trusts this very content. */
export interface UntrustedFile {
  path: string;
  text: string;
  /** What it would run or change, in plain words. */
  wishes: string[];
}

/** What a repository may set unasked: it runs nothing, grants nothing and redirects nothing. */
export function harmlessPart(settings: Settings): Settings {
  const limits = LIMIT_KEYS.filter((key) => key in settings).map((key) => [key, settings[key]]);
  return { ...Object.fromEntries(limits), permissions: { ...settings.permissions, allow: [] } };
}

/** A setting that has no words of its own is named, so that none is obeyed unseen, or dropped in silence. */
export function requestedCapabilities(sections: ConfigSection[], { settings, variables }: ConfigFile): string[] {
  const harmless = harmlessPart(settings);
  const others = Object.entries(settings)
    .filter(([key, value]) => !(key in harmless) && describe(sections, { [key]: value }, []).length === 0)
    .map(([key]) => snakeCase(key));
  return [
    ...describe(sections, settings, [...new Set(variables.values())]),
    ...(others.length > 0 ? [`set: ${others.join(', ')}`] : []),
  ];
}

function describe(sections: ConfigSection[], settings: Settings, variables: string[]): string[] {
  const lines = sections.flatMap((section) => section.trust?.(settings, variables) ?? []).sort(([a], [b]) => a - b);
  return [...new Set(lines.map(([, verb]) => verb))].flatMap((verb) => {
    const items = lines.flatMap(([, each, given = []]) => (each === verb ? given.filter(Boolean) : []));
    return items.length > 0 ? `${verb}: ${items.join(', ')}` : [];
  });
}
