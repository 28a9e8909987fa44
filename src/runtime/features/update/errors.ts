import { A3sError, isDiskFull, systemCode } from '../../base/errors.ts';
import { PackageError, type PackageFault } from '../../base/install/error.ts';

export const updateError = (cause: string, message: string, suggestion?: string): A3sError =>
  new A3sError(`update.${cause}`, message, suggestion);

export const UNCHANGED = 'Nothing was changed.';
export const TELL_THE_PUBLISHER = `${UNCHANGED} Tell whoever publishes this release.`;

const NEXT_STEPS: Record<PackageFault, string> = {
  download_failed: `${UNCHANGED} Check the network and A3S_RELEASE_URL, and try again.`,
  checksum_mismatch: `${UNCHANGED} Try again; if it happens again, do not trust this release.`,
  archive_invalid: TELL_THE_PUBLISHER,
  path_escape: `${UNCHANGED} Do not trust this release.`,
};

/** Gives whatever stopped work in `installDir` its cause and next step. */
export function explain(error: unknown, installDir: string): unknown {
  if (error instanceof PackageError) return updateError(error.fault, error.message, NEXT_STEPS[error.fault]);
  if (isDiskFull(error))
    return updateError(
      'disk_full',
      `The disk that holds ${installDir} is full.`,
      `${UNCHANGED} Free 250 MB, and try again.`,
    );
  if (['EACCES', 'EPERM', 'EROFS'].includes(systemCode(error) ?? ''))
    return updateError(
      'not_writable',
      `You may not change ${installDir}.`,
      `${UNCHANGED} Update as the user who installed a3s.`,
    );
  return error;
}
