import { plural } from '../runtime/base/strings.ts';
import type { Publication, PublicationPlan, PublishedAsset } from '../runtime/features/publish/index.ts';
import { oneLine } from './sanitize.ts';

export const planLines = ({ files, leftOut }: PublicationPlan): string[] =>
  [
    ...files.map(({ path, bytes }) => `${path} (${plural(bytes, 'byte')})`),
    ...leftOut.map(({ path, reason }) => `Left out: ${path}, as ${reason}`),
  ].map((line) => oneLine(line));

export const publishQuestion = ({ files, address }: PublicationPlan, deploy: boolean): string =>
  `${deploy ? 'Publish and deploy' : 'Publish'} these ${plural(files.length, 'file')} to ${address}?`;

export const publicationSummary = (name: string, { url, deployed, notes }: Publication): string =>
  [`Published ${deployed ? 'and deployed ' : ''}${name}: ${url}`, ...notes].join('\n');

export const publishedStatus = (name: string, found: PublishedAsset | null): string =>
  found ? `${name} is published: ${found.url}` : `${name} is not published.`;
