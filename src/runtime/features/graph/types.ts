import type { Integer } from '../../base/integer.ts';

export interface GraphObject {
  id: string;
  type: string;
  data: unknown;
  /** 1 when it is added, and one more with each update. */
  version: Integer;
}

export interface GraphRelation extends GraphObject {
  source: string;
  target: string;
}

export interface StateGraph {
  /** How many operations have been applied. */
  version: Integer;
  objects: Record<string, GraphObject>;
  relations: Record<string, GraphRelation>;
}

export type GraphOperation =
  | { op: 'add_object'; id: string; type: string; data?: unknown }
  | { op: 'add_relation'; id: string; type: string; source: string; target: string; data?: unknown }
  | { op: 'update_object' | 'update_relation'; id: string; expected_version: Integer; data: unknown }
  | { op: 'remove_object' | 'remove_relation'; id: string; expected_version: Integer };

export interface GraphPatch {
  expected_graph_version: Integer;
  operations: GraphOperation[];
}

export interface PatchOutcome {
  applied: boolean;
  /** The graph's, afterwards. */
  version: Integer;
  /** Why it was rejected. */
  reason?: string;
}

/** An event of another system's ordered stream. */
export interface ExternalEvent {
  source: string;
  stream_id: string;
  /** From 1. */
  sequence: Integer;
  event_id: string;
  name: string;
  payload?: unknown;
}

export type GraphEvent =
  | { type: 'patch_proposed'; patch: GraphPatch }
  | { type: `${'object' | 'relation'}_${'added' | 'updated' | 'removed'}`; id: string }
  | { type: 'patch_applied' }
  | { type: 'patch_rejected'; reason: string }
  | { type: 'external_event_observed'; external: ExternalEvent }
  | { type: 'custom'; name: string; payload: unknown }
  | { type: 'goal_created'; goal: string }
  | { type: 'branch_forked'; parent_branch_id: string };

export interface GraphRecord {
  schema_version: Integer;
  id: string;
  /** From 0. */
  sequence: Integer;
  timestamp_ms: Integer;
  branch_id: string;
  /** The record that this one follows from, within a patch. */
  causation_id?: string;
  correlation_id?: string;
  state_version_before: Integer;
  state_version_after: Integer;
  state_hash_after: string;
  previous_record_hash?: string;
  record_hash: string;
  event: GraphEvent;
}

/** What leads from one graph to another. What is added or changed is given as the other has it. */
export interface GraphDiff {
  objects_added: GraphObject[];
  objects_removed: GraphObject[];
  objects_changed: GraphObject[];
  relations_added: GraphRelation[];
  relations_removed: GraphRelation[];
  relations_changed: GraphRelation[];
}
