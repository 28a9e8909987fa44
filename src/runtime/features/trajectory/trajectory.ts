import type { Extension } from '../../agent/extension.ts';
import type { Labels } from '../../protocol/labels.ts';
import type { TrajectoryWriter } from './writer.ts';

export interface TrajectoryOptions extends Labels {
  /** A JSONL file to which every model call and every run's outcome is appended, for training or analysis. */
  trajectoryPath?: string;
}

export function trajectory({ trajectoryPath, tenantId, correlationId }: TrajectoryOptions): Extension {
  if (trajectoryPath === undefined) return {};
  let loading: Promise<TrajectoryWriter> | undefined;
  const writer = () => {
    loading ??= import('./writer.ts').then(
      ({ TrajectoryWriter }) => new TrajectoryWriter(trajectoryPath, { tenantId, correlationId }),
    );
    return loading;
  };
  return {
    hook: (services) => ({
      async aroundModelCall(request, call) {
        // The history grows in place while the model answers.
        const sent = { ...request, messages: [...request.messages] };
        const reply = await call();
        (await writer()).addCall(services, sent, reply);
        return reply;
      },
      afterRun: async (error) => (await writer()).addEnd(services, error),
    }),
  };
}
