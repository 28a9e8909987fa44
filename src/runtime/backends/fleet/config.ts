import { join } from 'node:path';
import { block, flag, headerValue, matching, number, type Shape } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

const keys = {
  fleet: block({
    address: matching(/^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, 'written "host:port", without http://'),
    namespace: matching(/\S/, 'a name'),
    taskQueue: matching(/\S/, 'a name'),
    tls: flag,
    apiKey: headerValue,
    workspace: matching(/^(\/|[a-z]:[\\/])/i, 'a full path'),
    timeoutMs: number('milliseconds, from 1000 to 3600000', (value) => value >= 1000 && value <= 3_600_000),
    pollMs: number('milliseconds, from 10 to 10000', (value) => value >= 10 && value <= 10_000),
  }),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  trust: ({ fleet }) => [[60, 'hand your tasks to the fleet at', [fleet && (fleet.address ?? 'no address')]]],
  secrets: ({ settings }) => ({ values: [settings.fleet?.apiKey] }),
  hiddenPaths: ({ home }) => [join(home.data, 'fleet')],
};
