export { reportIfInternal } from './crash-report.ts';
export { startDebugLog } from './debug-log.ts';
export { listDiagnostics, writeDiagnostic } from './files.ts';
export { hideCredentialsIn } from './redact.ts';
