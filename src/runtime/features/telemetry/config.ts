import { publicAddress } from '../../config/print.ts';
import { block, flag, headerValue, matching, named, oneOf, type Shape, text, url } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

const telemetry = {
  endpoint: url,
  protocol: oneOf(['http/protobuf', 'http/json'] as const),
  headers: named(headerValue),
  serviceName: text,
  attributes: named(text),
  captureContent: flag,
  traceparent: matching(/^00-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/, 'a W3C traceparent'),
};

export type TelemetrySettings = Shape<typeof telemetry>;

const keys = {
  telemetry: block(telemetry),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  trust: ({ telemetry }) => [
    [
      130,
      telemetry?.captureContent ? 'send traces, with your prompts and code, to' : 'send traces to',
      [telemetry && (telemetry.endpoint ? publicAddress(telemetry.endpoint) : 'nowhere')],
    ],
  ],
  secrets: ({ settings, variables }) => ({
    values: Object.values(settings.telemetry?.headers ?? {}).map((value) => value.replace(/^(Bearer|Basic) /, '')),
    variables: [...variables].flatMap(([key, name]) => (key.startsWith('telemetry.headers.') ? name : [])),
  }),
};
