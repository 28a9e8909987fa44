/** The host's own names for whom a session works for, and for the request that it is part of. */
export interface Labels {
  tenantId?: string;
  correlationId?: string;
}
