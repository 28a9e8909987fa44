import * as fleet from '../backends/fleet/config.ts';
import * as stores from '../backends/stores/config.ts';
import type { Environment } from '../base/home.ts';
import * as chat from '../config/chat.ts';
import * as edits from '../config/edits.ts';
import * as load from '../config/load.ts';
import * as print from '../config/print.ts';
import {
  checkpointsSection,
  generalSection,
  limitsSection,
  type Settings,
  schedulerSection,
} from '../config/schema.ts';
import { labelledKeys, SECTIONS } from '../config/section.ts';
import * as claude from '../features/claude/config.ts';
import * as flows from '../features/flows/config.ts';
import * as hooks from '../features/hooks/config.ts';
import * as knowledge from '../features/knowledge/config.ts';
import * as lsp from '../features/lsp/config.ts';
import * as mcp from '../features/mcp/config.ts';
import * as retrieval from '../features/retrieval/config.ts';
import * as skills from '../features/skills/config.ts';
import * as subagents from '../features/subagents/config.ts';
import * as telemetry from '../features/telemetry/config.ts';
import * as update from '../features/update/config.ts';
import * as use from '../features/use/config.ts';
import * as verify from '../features/verify/config.ts';
import * as web from '../features/web/config.ts';
import * as providers from '../providers/config.ts';
import { OWN_TOOLS } from './tool-info.ts';

/**
 * In the order in which an error lists their keys. Whole modules are listed, and exported, so that
 * the published types import them, and with them their additions to `Settings`.
 */
export const CONFIG_MODULES = [
  { section: { ...generalSection, tools: OWN_TOOLS } },
  providers,
  chat,
  verify,
  knowledge,
  { section: checkpointsSection },
  lsp,
  { section: schedulerSection },
  flows,
  hooks,
  skills,
  web,
  mcp,
  claude,
  retrieval,
  fleet,
  stores,
  telemetry,
  subagents,
  use,
  update,
  { section: limitsSection },
] as const;

export const sections = CONFIG_MODULES.map(({ section }) => section);

/** A config that was cloned has lost its sections, and with them what is secret and protected. */
export const withSections = (config: load.Config): load.Config =>
  load.isConfig(config) && !config[SECTIONS] ? { ...config, [SECTIONS]: sections } : config;

export const discoverConfig = (options: load.DiscoveryOptions) => load.discoverConfig(sections, options);
export const configOf = (file: load.ConfigFile | undefined, env: Environment) => load.configOf(sections, file, env);
export const parseConfig = (path: string, text: string, env: Environment) =>
  load.parseConfig(sections, path, text, env);
export const checkConfig = (path: string, text: string, env: Environment = process.env) =>
  edits.checkConfig(sections, path, text, env);
export const printAcl = (tree: print.AclTree) => print.printAcl(tree, labelledKeys(sections));
export const maskedSettings = (settings: Settings) => print.maskedSettings(settings, labelledKeys(sections));
