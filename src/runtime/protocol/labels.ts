import { A3sError } from '../base/errors.ts';

/** The host's own names for whom a session works for, and for the request that it is part of. */
export interface Labels {
  tenantId?: string;
  correlationId?: string;
}

export const metadataFor = ({ tenantId, correlationId }: Labels) => ({
  ...(tenantId && { tenant_id: tenantId }),
  ...(correlationId && { correlation_id: correlationId }),
});

/** A stored session keeps its labels, and never passes to another tenant. */
export function labelsFor(given: Labels, stored: Labels = {}): Labels | undefined {
  const { tenantId = stored.tenantId, correlationId = stored.correlationId } = given;
  if (stored.tenantId !== undefined && tenantId !== stored.tenantId)
    throw new A3sError('INVALID_ARGUMENT', 'This session belongs to another tenant.', 'Check its id and the tenantId.');
  return tenantId || correlationId ? { tenantId, correlationId } : undefined;
}
