import type { CreateDomain } from '../domain.ts';

/** The built-in domains, by route: `name: async () => (await import('./name/domain.ts')).createName,` */
export const DOMAINS: Record<string, () => Promise<CreateDomain>> = {
  // A real browser.
  browser: async () => (await import('../browser/domain.ts')).createBrowser,
  // Word, Excel and PowerPoint files.
  office: async () => (await import('../office/domain.ts')).createOffice,
  // Text in images.
  ocr: async () => (await import('../ocr/domain.ts')).createOcr,
};
