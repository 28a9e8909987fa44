export type { PublishableKind } from './kinds.ts';
export type { Publication, PublicationPlan, PublishedAsset, PublishOptions } from './publisher.ts';
