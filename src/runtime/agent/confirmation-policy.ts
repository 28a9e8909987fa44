import type { ConfirmationRequest } from '../protocol/events.ts';

export const LANES = ['control', 'query', 'execute', 'generate'] as const;
export const TIMEOUT_ACTIONS = ['reject', 'auto_approve'] as const;

const DEFAULT_TIMEOUT_MS = 30_000;

/** Any other tool is in the lane `execute`. */
const LANE_PATTERNS = {
  control: /^(update_plan|ask_user)$/i,
  query: /^(read|grep|glob|ls|search|search_skills|web_fetch|web_search|code_\w+)$/i,
  generate: /^generate_object$/i,
};

export interface ConfirmationPolicy {
  /** Approvals and questions wait for the host's answer. Otherwise what would ask is refused. */
  enabled?: boolean;
  /** False for a host that handles approvals but has nobody to answer `ask_user`, which is then not offered. */
  questions?: boolean;
  /** Without this and without `timeoutAction`, an approval waits for ever. */
  defaultTimeoutMs?: number;
  timeoutAction?: (typeof TIMEOUT_ACTIONS)[number];
  /** Calls in these lanes are approved unasked, unless they leave the workspace or the sandbox. */
  yoloLanes?: (typeof LANES)[number][];
}

export const timeoutOf = ({ defaultTimeoutMs, timeoutAction }: ConfirmationPolicy): number | undefined =>
  defaultTimeoutMs ?? (timeoutAction && DEFAULT_TIMEOUT_MS);

export function isAutoApproved(request: ConfirmationRequest, { yoloLanes = [] }: ConfirmationPolicy): boolean {
  const [lane = 'execute'] = Object.entries(LANE_PATTERNS).find(([, names]) => names.test(request.tool_name)) ?? [];
  return !request.crosses_boundary && yoloLanes.some((each) => each === lane);
}
