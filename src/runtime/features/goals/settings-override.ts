import type { SessionHandle } from '../../agent/session-handle.ts';
import type { Home } from '../../base/home.ts';
import type { Effort } from '../../protocol/effort.ts';
import type { Mode } from '../../protocol/modes.ts';
import { type PrivateRecord, sessionRecord } from './loops/records.ts';

interface Settings {
  mode?: Mode;
  effort?: Effort;
}

/** Overrides the mode and the effort during long work. The former ones are on disk, so that a crash does not make the override the user's own. */
export class SettingsOverride {
  readonly #session: SessionHandle;
  readonly #record: PrivateRecord<{ own: Settings; lent: Settings }>;

  constructor(session: SessionHandle, home: Home) {
    this.#session = session;
    this.#record = sessionRecord(home, session, 'loan');
  }

  get isOpen(): boolean {
    return this.#record.read() !== undefined;
  }

  async take({ mode, effort }: Settings): Promise<void> {
    const session = this.#session;
    const earlier = this.#record.read();
    const own = earlier?.own ?? { mode: session.settings.mode, effort: session.settings.effort };
    this.#record.write({ own, lent: { mode: mode ?? earlier?.lent.mode, effort: effort ?? earlier?.lent.effort } });
    if (mode) session.setMode(mode);
    if (effort) await session.setEffort(effort);
  }

  /** What the user has changed meanwhile stays as they set it. */
  async restore(): Promise<void> {
    const session = this.#session;
    const { own, lent } = this.#record.read() ?? {};
    const { mode, effort } = session.settings;
    if (own?.mode && mode === lent?.mode) session.setMode(own.mode);
    if (own?.effort && effort === lent?.effort) await session.setEffort(own.effort);
    this.#record.remove();
  }
}
