/** What the session and the A3S Use host agree on, beyond MCP. */

export { PATHS_KEY, WHOLE_TEXT_KEY } from '../mcp/meta.ts';

/** In a failed result's `_meta`: `{ code, message, suggestion, details }`. */
export const ERROR_KEY = 'a3s/error';

/** The ways to write a snapshot's ref as a selector. */
export const REF = /^(?:@|\[?ref=)?((?:f\d+)?e\d+)\]?$/;
/** The tools that download a provider. Only a rule that names one lets it run unasked. */
export const INSTALL_TOOL = /^mcp__use_(browser__agent_browser|ocr__ocr)_install$/i;

/** Tells the browser where to ask, with `GET /<port>`, whether a port of localhost is the session's sandbox's. */
export const SANDBOX_VARIABLE = 'A3S_BROWSER_SANDBOX';
export interface SandboxAnswer {
  /** If it is, the HTTP proxy through which to open it. */
  proxy?: string;
}

export interface Capability {
  id: string;
  route: string;
  version: string;
  origin: 'built-in' | 'extension';
  enabled: boolean;
  readiness: 'ready' | 'missing' | 'broken' | 'unknown';
  message: string;
  suggestions?: string[];
  packageRoot?: string;
  surfaces: ('cli' | 'mcp' | 'skill')[];
  /** `a3s use mcp serve <target>` starts it. `revision` changes when it must be started again. */
  mcp?: { target: string; transport: 'stdio'; revision: string };
  skills?: { path: string; sha256: string }[];
}

export interface Registry {
  schemaVersion: 1;
  /** Counts installs, and changes of an extension's state. */
  generation: number;
  /** The SHA-256 of the capabilities. */
  revision: string;
  capabilities: Capability[];
}

/** The name of the subagent, which alone sees the servers. */
export const WORKER = 'use';
