import { A3sError, systemCode } from '../../../base/errors.ts';
import type { SessionListing } from '../../../protocol/session-store.ts';
import { type Place, type RemoteOptions, RemoteSessionStore, sizeOf } from './remote.ts';

/** What is used of a `pg` Pool. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
  on?(event: 'error', listener: (error: Error) => void): unknown;
}

export interface PostgresStoreOptions extends RemoteOptions {
  pool: PostgresPool;
  /** `a3s_sessions` by default; it may name a schema. Two more tables add `_logs` and `_leases` to it. */
  tableName?: string;
}

/** PostgreSQL cuts names at 63 bytes, and the suffixes need room. */
const TABLE_NAME = /^([a-z_]\w{0,62}\.)?[a-z_]\w{0,49}$/i;
const PAGE = 2000;
const UNDEFINED_TABLE = '42P01';
const SESSION = 'project_key = $1 AND session_id = $2';
const EXPIRY = "clock_timestamp() + $4 * interval '1 millisecond'";

const watched = new WeakSet<PostgresPool>();

/** A row for each entry, numbered by its log. Every change is one statement, so a pooler in transaction mode will do. */
export class PostgresSessionStore extends RemoteSessionStore {
  readonly #pool: PostgresPool;
  readonly #entries: string;
  readonly #logs: string;
  readonly #leases: string;

  constructor(options: PostgresStoreOptions) {
    super('PostgreSQL', options ?? {});
    const { pool, tableName = 'a3s_sessions' } = options ?? {};
    if (typeof pool?.query !== 'function')
      throw new A3sError('INVALID_ARGUMENT', 'PostgresSessionStore needs a pool.', 'Pass { pool: new pg.Pool(…) }.');
    if (typeof tableName !== 'string' || !TABLE_NAME.test(tableName)) {
      const next = 'Use up to 50 letters, digits and underscores, not starting with a digit, after an optional schema.';
      throw new A3sError('INVALID_ARGUMENT', `${JSON.stringify(tableName)} is not a valid table name.`, next);
    }
    const quoted = (suffix: string) => `"${tableName.replace('.', '"."')}${suffix}"`;
    this.#pool = pool;
    this.#entries = quoted('');
    this.#logs = quoted('_logs');
    this.#leases = quoted('_leases');
    // Unheard, an idle connection that breaks would end the process.
    if (!watched.has(pool)) pool.on?.('error', () => {});
    watched.add(pool);
  }

  /** Makes the tables unless they exist, in which case it needs no right to. Many processes may call it at once. */
  ensureSchema(): Promise<void> {
    const key = 'project_key text COLLATE "C" NOT NULL, session_id text COLLATE "C" NOT NULL';
    const log = `${key}, subpath text COLLATE "C" NOT NULL`;
    return this.explained(async () => {
      const missing = await this.#query('SELECT FROM unnest($1::text[]) name WHERE to_regclass(name) IS NULL', [
        [this.#entries, this.#logs, this.#leases],
      ]);
      if (missing.length === 0) return;
      // Sent as one text, these are one transaction.
      await this.#query(`
        SELECT pg_advisory_xact_lock(hashtext('a3s schema'));
        CREATE TABLE IF NOT EXISTS ${this.#entries} (
          ${log}, seq bigint NOT NULL, entry text NOT NULL, PRIMARY KEY (project_key, session_id, subpath, seq));
        SELECT seq, entry FROM ${this.#entries} LIMIT 0;
        CREATE TABLE IF NOT EXISTS ${this.#logs} (
          ${log}, length bigint NOT NULL, updated_at timestamptz NOT NULL, PRIMARY KEY (project_key, session_id, subpath));
        CREATE TABLE IF NOT EXISTS ${this.#leases} (
          ${key}, token text NOT NULL, expires_at timestamptz NOT NULL, PRIMARY KEY (project_key, session_id));
        COMMENT ON TABLE ${this.#entries} IS 'a3s sessions, format 1'`);
    });
  }

  protected async write({ project, session, subpath }: Place, lines: string[], token?: string): Promise<boolean> {
    // FOR SHARE makes a takeover wait for this append, or this append see the takeover.
    const accepted = await this.#query(
      `WITH lease AS (SELECT token, expires_at FROM ${this.#leases} WHERE ${SESSION} FOR SHARE),
      log AS (
        INSERT INTO ${this.#logs} AS old SELECT $1, $2, $3, $6::bigint, clock_timestamp()
        WHERE CASE WHEN $5::text IS NULL THEN NOT EXISTS (SELECT FROM lease WHERE expires_at > clock_timestamp())
          ELSE EXISTS (SELECT FROM lease WHERE token = $5) END
        ON CONFLICT (project_key, session_id, subpath)
          DO UPDATE SET length = old.length + excluded.length, updated_at = excluded.updated_at
        RETURNING length),
      added AS (
        INSERT INTO ${this.#entries} SELECT $1, $2, $3, length - $6 + n, line
        FROM log, unnest(string_to_array($4, chr(10))) WITH ORDINALITY AS batch (line, n))
      SELECT FROM log`,
      [project, session, subpath, lines.join('\n'), token ?? null, lines.length],
      sizeOf(lines),
    );
    return accepted.length > 0;
  }

  protected async read(place: Place): Promise<string[]> {
    const key = [place.project, place.session, place.subpath];
    const where = `WHERE ${SESSION} AND subpath = $3`;
    const [extent] = await this.#query<{ length: string | null }>(
      `SELECT greatest((SELECT length FROM ${this.#logs} ${where}), (SELECT max(seq) FROM ${this.#entries} ${where})) AS length`,
      key,
    );
    const length = Number(extent?.length);
    const lines: string[] = [];
    while (lines.length < length) {
      const end = Math.min(length, lines.length + PAGE);
      const rows = await this.#query<{ seq: string; entry: string }>(
        `SELECT seq, entry FROM ${this.#entries} ${where} AND seq > $4 AND seq <= $5 ORDER BY seq`,
        [...key, lines.length, end],
        'unknown',
      );
      for (const { seq, entry } of rows) if (Number(seq) === lines.length + 1) lines.push(entry);
      if (lines.length < end) throw this.damaged(place, `entry ${lines.length + 1} is missing`);
    }
    return lines;
  }

  protected sessions(project: string): Promise<SessionListing[]> {
    return this.#query<SessionListing>(
      `SELECT session_id AS "sessionId", floor(extract(epoch FROM updated_at) * 1000)::float8 AS mtime
      FROM ${this.#logs} WHERE project_key = $1 AND subpath = ''`,
      [project],
    );
  }

  protected async subpaths({ project, session }: Place): Promise<string[]> {
    const text = `SELECT subpath FROM ${this.#logs} WHERE ${SESSION} AND subpath <> ''`;
    return (await this.#query<{ subpath: string }>(text, [project, session])).map(({ subpath }) => subpath);
  }

  protected async remove({ project, session, subpath }: Place): Promise<void> {
    const where = `WHERE ${SESSION} AND $3 IN ('', subpath)`;
    const text = `WITH logs AS (DELETE FROM ${this.#logs} ${where}) DELETE FROM ${this.#entries} ${where}`;
    await this.#query(text, [project, session, subpath], 'unknown');
  }

  protected async claim({ project, session }: Place, token: string, abandoned = ''): Promise<string> {
    const isFree = 'old.expires_at <= now() OR old.token = $5';
    const [lease] = await this.#query<{ token: string }>(
      `INSERT INTO ${this.#leases} AS old VALUES ($1, $2, $3, ${EXPIRY}) ON CONFLICT (project_key, session_id) DO UPDATE SET
        token = CASE WHEN ${isFree} THEN excluded.token ELSE old.token END,
        expires_at = CASE WHEN ${isFree} THEN excluded.expires_at ELSE old.expires_at END
      RETURNING token`,
      [project, session, token, this.leaseMs, abandoned],
    );
    return lease?.token ?? '';
  }

  protected async renew({ project, session }: Place, token: string): Promise<boolean> {
    const text = `UPDATE ${this.#leases} SET expires_at = ${EXPIRY} WHERE ${SESSION} AND token = $3 RETURNING 1`;
    return (await this.#query(text, [project, session, token, this.leaseMs])).length > 0;
  }

  protected async release({ project, session }: Place, token: string): Promise<boolean> {
    const text = `DELETE FROM ${this.#leases} WHERE ${SESSION} AND token = $3 RETURNING 1`;
    return (await this.#query(text, [project, session, token])).length > 0;
  }

  async #query<Row>(text: string, values?: unknown[], bytes?: number | 'unknown'): Promise<Row[]> {
    try {
      return (await this.timed(() => this.#pool.query(text, values), bytes)).rows as Row[];
    } catch (error) {
      if (systemCode(error) !== UNDEFINED_TABLE) throw error;
      const message = `PostgreSQL has no tables for the store ${this.#entries}.`;
      throw new A3sError('PERSISTENCE_FAILED', message, 'Call ensureSchema() once before the store is used.');
    }
  }
}
