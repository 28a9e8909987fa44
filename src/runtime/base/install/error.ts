export type PackageFault = 'download_failed' | 'checksum_mismatch' | 'archive_invalid' | 'path_escape';

/** What went wrong with a download or an archive. The caller knows the next step, and gives it a code of its own. */
export class PackageError extends Error {
  readonly fault: PackageFault;
  readonly details: Record<string, unknown>;

  constructor(fault: PackageFault, message: string, details: Record<string, unknown> = {}) {
    super(message);
    this.fault = fault;
    this.details = details;
  }
}
