import type { Extension } from '../../agent/extension.ts';
import { startDebugLog } from '../../base/diagnostics/debug-log.ts';
import { isOn } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';

/** `A3S_DEBUG`, for hosts that have no flags and show no stderr. A session's first run says where the log is. */
export function debugLog({ env, home }: Pick<Config, 'env' | 'home'>): Extension {
  let message = isOn(env.A3S_DEBUG) ? startDebugLog(home) : undefined;
  return {
    hook({ emit }) {
      if (message) emit('notice', { level: 'warning', message });
      message = undefined;
      return [];
    },
  };
}
