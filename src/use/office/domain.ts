import type { CreateDomain, Diagnostic, Host, Installed, Work } from '../domain.ts';
import { convert, findLibreOffice, HOW_TO_GET, libreOfficeVersion, requireLibreOffice } from './libreoffice.ts';
import { RecoveryCopies } from './recovery.ts';
import { SKILL } from './skill.ts';
import { officeTools } from './tools.ts';

const VERSION = '1.0.0';

export const createOffice: CreateDomain = (host) => ({
  route: 'office',
  version: VERSION,
  skill: SKILL,
  doctor: async () => diagnose(host),
  tools: officeTools(host, (work) => proveLibreOffice(host, work)),
  installer: {
    version: 'system',
    onlyChecks: true,
    summary: "Checks this system's LibreOffice, for old formats and PDF export. Nothing is downloaded.",
    install: (work) => proveLibreOffice(host, work),
  },
});

function diagnose(host: Host): Diagnostic {
  const path = findLibreOffice(host);
  const rest = path ? `use LibreOffice at ${path}` : 'need LibreOffice, which is not installed';
  return {
    readiness: 'ready',
    provider: 'native',
    version: VERSION,
    message: `docx, xlsx and pptx are built in. Old formats and PDF export ${rest}.`,
    compat: { provider: 'libreoffice', readiness: path ? 'ready' : 'missing', path },
    suggestions: [
      ...(path ? [] : [HOW_TO_GET]),
      ...new RecoveryCopies(host.dataDir)
        .left()
        .map((copy) => `Unsaved edits are kept in ${copy}. Use it or delete it.`),
    ],
  };
}

/** LibreOffice is packaged in pieces, so each kind of document is tried. */
async function proveLibreOffice(host: Host, work: Work): Promise<Installed> {
  const path = requireLibreOffice(host);
  const [{ blankEntries }, { writeZip }] = await Promise.all([import('./formats.ts'), import('./package/zip.ts')]);
  for (const format of ['docx', 'xlsx', 'pptx']) {
    work.progress(`Trying LibreOffice on a ${format} file…`);
    await convert(host, work, writeZip(blankEntries(`blank.${format}`)), format, 'pdf');
  }
  return { changed: false, path, version: await libreOfficeVersion(host, work) };
}
