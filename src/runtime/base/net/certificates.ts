import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';
import { attempt } from '../errors.ts';
import type { Environment } from '../home.ts';
import { PLATFORM } from '../platform.ts';

/** Debian, Alpine and Arch; Fedora; openSUSE; the BSDs and macOS. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

let isDone = false;

/**
 * Has this process trust the CAs of the system, beside Node's own. Node 20 has no setting for that which `fetch`, proxies
 * and libraries would all obey, but each of their connections makes its context here.
 */
export function addSystemCertificates(): void {
  if (isDone) return;
  isDone = true;
  const added = certificatesBeyondNode(process.env);
  if (added.length === 0) return;
  // Node 20 forgets these in a context that gets others.
  added.push(...certificatesIn(process.env.NODE_EXTRA_CA_CERTS));
  const { createSecureContext } = tls;
  tls.createSecureContext = (options) => {
    const secure = createSecureContext(options);
    // Whoever names their own CAs gets only those.
    if (!options?.ca) for (const pem of added) attempt(() => secure.context.addCACert(pem));
    return secure;
  };
}

/** Compared as text, since parsing them all again would cost more than the handshake. */
function certificatesBeyondNode({ SSL_CERT_FILE, SSL_CERT_DIR = '' }: Environment): string[] {
  const inFolders = SSL_CERT_DIR.split(delimiter).flatMap(
    (folder) => attempt(() => readdirSync(folder).map((name) => join(folder, name))) ?? [],
  );
  // Node reads the keychain and the Windows store from 22.15 on.
  const { getCACertificates } = tls as { getCACertificates?(type: 'system'): string[] };
  const found = [
    ...[SSL_CERT_FILE, ...inFolders].flatMap(certificatesIn),
    ...((PLATFORM !== 'linux' && getCACertificates?.('system')) || firstBundle()),
  ];
  const squeezed = (pem: string) => pem.replace(/\s/g, '');
  const byText = new Map(found.map((pem) => [squeezed(pem), pem]));
  for (const pem of tls.rootCertificates) byText.delete(squeezed(pem));
  return [...byText.values()];
}

function firstBundle(): string[] {
  for (const path of BUNDLES) {
    const certificates = certificatesIn(path);
    if (certificates.length > 0) return certificates;
  }
  return [];
}

const certificatesIn = (path?: string): string[] =>
  (path && attempt(() => readFileSync(path, 'latin1').replace(/\r\n?/g, '\n'))?.match(PEM)) || [];
