/** The host's own names for whom a session works for, and for the request that it is part of. */
export interface Labels {
  tenantId?: string;
  correlationId?: string;
}

export const metadataFor = ({ tenantId, correlationId }: Labels) => ({
  ...(tenantId && { tenant_id: tenantId }),
  ...(correlationId && { correlation_id: correlationId }),
});
