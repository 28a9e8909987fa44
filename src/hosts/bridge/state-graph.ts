import type { Integer } from '../../runtime/base/integer.ts';
import type { ExternalEvent, GraphPatch, Session } from '../../runtime/index.ts';

/** `Session.stateGraph` gives a live object. Each of its methods crosses as an operation that names the branch. */
export const GRAPH_OPERATIONS = {
  /** The objects and relations of a branch: `main`, unless another is named. */
  stateGraph: async (session: Session, branch?: string) => (await session.stateGraph(branch)).graph(),
  /** Applies a patch whole, or says why not. */
  graphProposePatch: async (session: Session, patch: GraphPatch, branch?: string) =>
    (await session.stateGraph(branch)).proposePatch(patch),
  /** Applies a patch for an event of another system, once. Gives false for a repeat. */
  graphProjectExternal: async (session: Session, event: ExternalEvent, patch: GraphPatch, branch?: string) =>
    (await session.stateGraph(branch)).projectExternal(event, patch),
  /** Records an event of the program's own. Gives the record's id. */
  graphEmitCustom: async (session: Session, name: string, payload?: unknown, branch?: string) =>
    (await session.stateGraph(branch)).emitCustom(name, payload),
  /** Records the goal that the next changes serve. It calls no model. Gives the record's id. */
  graphRunGoal: async (session: Session, goal: string, branch?: string) =>
    (await session.stateGraph(branch)).runGoal(goal),
  /** Every record, as JSON text. */
  graphEventsJson: async (session: Session, branch?: string) => (await session.stateGraph(branch)).eventsJson(),
  /** Fills an empty branch from such a text. */
  graphRestore: async (session: Session, eventsJson: string, branch?: string) =>
    (await session.stateGraph(branch)).restore(eventsJson),
  /** Makes a new branch from the records before a sequence, or from all. */
  async graphFork(session: Session, newBranch: string, sequenceExclusive?: Integer, branch?: string) {
    await (await session.stateGraph(branch)).fork(newBranch, sequenceExclusive);
  },
  /** What leads from a branch to another. */
  graphDiff: async (session: Session, otherBranch: string, branch?: string) =>
    (await session.stateGraph(branch)).diff(otherBranch),
};
