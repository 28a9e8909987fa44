let trustsSystem = false;

/** It holds for the whole process, so only a3s's own commands call this, and never the SDK. */
export function trustSystemCertificates(): void {
  trustsSystem = true;
}

/** Call it before a TLS connection is made. The certificates are read only then. */
export async function prepareTls(): Promise<void> {
  if (trustsSystem) (await import('./certificates.ts')).addSystemCertificates();
}
