import type { ConfigSection } from '../../config/section.ts';
import { installedFiles } from './installation.ts';

export const section: ConfigSection = {
  guardedPaths: installedFiles,
};
