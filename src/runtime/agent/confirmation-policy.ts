import type { Integer } from '../base/integer.ts';
import type { ConfirmationRequest } from '../protocol/events.ts';
import type { Lane } from '../protocol/tool-info.ts';

export const TIMEOUT_ACTIONS = ['reject', 'auto_approve'] as const;

const DEFAULT_TIMEOUT_MS = 30_000;

export interface ConfirmationPolicy {
  /** Approvals and questions wait for the host's answer. Otherwise what would ask is refused. */
  enabled?: boolean;
  /** False for a host that handles approvals but has nobody to answer `ask_user`, which is then not offered. */
  questions?: boolean;
  /** Without this and without `timeoutAction`, an approval waits for ever. */
  defaultTimeoutMs?: Integer;
  timeoutAction?: (typeof TIMEOUT_ACTIONS)[number];
  /** Calls in these lanes are approved unasked, unless they leave the workspace or the sandbox. */
  yoloLanes?: Lane[];
}

export const timeoutOf = ({ defaultTimeoutMs, timeoutAction }: ConfirmationPolicy): number | undefined =>
  defaultTimeoutMs ?? (timeoutAction && DEFAULT_TIMEOUT_MS);

export const isAutoApproved = (
  request: ConfirmationRequest,
  lane: Lane,
  { yoloLanes = [] }: ConfirmationPolicy,
): boolean => !request.crosses_boundary && yoloLanes.includes(lane);
