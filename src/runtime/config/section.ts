import type { ToolTable } from '../protocol/tool-info.ts';
import type { Config, ConfigFile } from './load.ts';
import type { Reader } from './readers.ts';
import type { Settings } from './schema.ts';
import type { HostCommand } from './scripts.ts';
import type { UntrustedFile } from './untrusted.ts';

/**
 * One part's share of the config. It is loaded at launch, so its file imports little.
 * That file also adds its keys to `Settings`, by declaration merging.
 */
export interface ConfigSection {
  /** Its top-level keys. */
  keys?: Record<string, Reader<unknown>>;
  /** The keys, in snake_case, that are printed as labelled blocks: `providers "name" { … }`. */
  labelled?: string[];
  /** The keys whose project value does not simply replace the user's. */
  merge?(base: Settings, over: Settings): Settings;
  /** What a project with these settings asks of the user's trust. A key that gets no line is listed by name. */
  trust?(settings: Settings, variables: string[]): TrustLine[];
  /** What these settings run outside the sandbox. Trust covers the project's scripts that they name. */
  commands?(settings: Settings): HostCommand[];
  /** Asked for each trusted file, and for the settings in force. Any variable that an `api_key` reads is already secret. */
  secrets?(file: ConfigFile, config: Config): SectionSecrets;
  /** Reads files of its own into `config`, and returns those that wait for trust. */
  discover?(workspace: string, config: Config): Promise<UntrustedFile[]>;
  /** The tools that rules can name. One section gives them all. */
  tools?: ToolTable;
  /** A Claude Code rule for one of its tools, as a3s writes it. */
  translateRule?(rule: string): string | undefined;
  /** Paths that the agent may not change unasked. */
  guardedPaths?(config: Config, root: string): string[];
  /** Paths that the agent may not read. */
  hiddenPaths?(config: Config, root: string): string[];
  /** The sandbox can cover only what exists, so these are made if a command could make them. */
  placeholders?(config: Config): Placeholder[];
}

/** Without `content` it is a folder. */
export interface Placeholder {
  path: string;
  content?: string;
}

/** Shown as `verb: items`, by rising rank. Lines with one verb are joined, and one with no items is left out. */
export type TrustLine = [rank: number, verb: string, items: (string | undefined)[] | undefined];

export interface SectionSecrets {
  values?: (string | undefined)[];
  /** Environment variables that hold one. */
  variables?: string[];
  /** The file holds one, even if that is too short to be redacted. */
  isInFile?: boolean;
}

/** Where a config keeps its sections. With a symbol, a config can still be printed and cloned as plain data. */
export const SECTIONS = Symbol('sections');

export const sectionsOf = (config: Config): ConfigSection[] => config[SECTIONS] ?? [];
export const toolsIn = (sections: ConfigSection[]): ToolTable =>
  sections.find(({ tools }) => tools)?.tools ?? new Map();
export const toolsOf = (config: Config): ToolTable => toolsIn(sectionsOf(config));
export const labelledKeys = (sections: ConfigSection[]): string[] => sections.flatMap(({ labelled = [] }) => labelled);
