import { showInBrowser } from '../../runtime/config/index.ts';
import type { PublishableKind } from '../../runtime/features/publish/index.ts';
import { A3sError, Agent, type Session } from '../../runtime/index.ts';
import { planLines, publicationSummary, publishedStatus, publishQuestion } from '../../text/publishing.ts';
import { loadConfig } from '../configure.ts';
import { canAsk, confirm } from '../confirm.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

interface AssetFlags extends Flags {
  yes?: boolean;
  dryRun?: boolean;
}

type Verb = (session: Session, kind: PublishableKind, name: string, context: Context) => Promise<void>;
type Context = { flags: AssetFlags; report: Report; agent: Agent };

/** A session needs a model, and publishing should work where none is set up. */
const NO_MODEL = { complete: () => Promise.reject(new A3sError('INTERNAL', 'Publishing asks no model.')) };

const inSession =
  (verb: Verb) =>
  async (flags: AssetFlags, report: Report, kind = '', name = ''): Promise<void> => {
    const agent = await Agent.create(await loadConfig(flags, report), { modelClient: NO_MODEL });
    try {
      await verb(agent.session('.', { fleet: false }), kind as PublishableKind, name, { flags, report, agent });
    } finally {
      await agent.close();
    }
  };

const publishing = (deploy: boolean) =>
  inSession(async (session, kind, name, { flags, report }) => {
    const plan = await session.planPublication(kind, name);
    const listing = planLines(plan).join('\n');
    if (flags.dryRun) return report.succeed(plan, listing);
    // The question is about this list, so --quiet hides it only with --yes.
    if (flags.yes) report.progress(listing);
    else {
      if (flags.output === 'human') process.stderr.write(`${listing}\n`);
      Object.assign(report.details, plan);
      if (!canAsk(flags))
        throw new A3sError(
          'APPROVAL_REQUIRED',
          'Nothing was sent, as nobody can be asked.',
          'Pass --yes to send these.',
        );
      if (!(await confirm(publishQuestion(plan, deploy)))) throw new A3sError('CANCELLED', 'Nothing was sent.');
    }
    const publication = await session.publishAsset(kind, name, { digest: plan.digest, deploy });
    report.succeed({ ...plan, ...publication }, publicationSummary(name, publication));
  });

const showing = (opens: boolean) =>
  inSession(async (session, kind, name, { report, agent }) => {
    const found = await session.publishedAsset(kind, name);
    if (found && opens) showInBrowser(found.url, agent.config, session.workspace);
    report.succeed({ published: found !== null, ...found }, publishedStatus(name, found));
    if (!found) process.exitCode = 1;
  });

export const publish = publishing(false);
export const deploy = publishing(true);
export const status = showing(false);
export const open = showing(true);
