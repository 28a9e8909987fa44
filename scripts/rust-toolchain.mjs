// What builds the Rust client, for its tests and its benchmark.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { root } from './setup.mjs';
import { TEST_CACHE } from './test-cache.mjs';

const CRATE = join(root, 'sdk/rust');
const shortDigest = (text) => createHash('sha256').update(text).digest('hex').slice(0, 12);

/** The user's cargo, if it is new enough and has its linters. rustup's own would look in a test's empty home. */
export function installedCargo() {
  const ask = (...args) => spawnSync('rustc', args, { encoding: 'utf8' }).stdout?.trim() ?? '';
  const minor = (text, pattern) => Number(pattern.exec(text)?.[1]);
  const needed = minor(readFileSync(join(CRATE, 'Cargo.toml'), 'utf8'), /rust-version = "1\.(\d+)/);
  const bin = join(ask('--print', 'sysroot'), 'bin');
  const isWhole = ['cargo', 'cargo-clippy', 'rustfmt'].every((name) => existsSync(join(bin, name)));
  return isWhole && minor(ask('--version'), /^rustc 1\.(\d+)/) >= needed ? join(bin, 'cargo') : undefined;
}

/**
 * Fetches the locked crates here, where the user's registry settings and CAs still apply, and gives the environment in
 * which `cargo` builds with no network.
 */
export function offlineCargoEnv(cargo) {
  const PATH = [dirname(cargo), process.env.PATH].join(delimiter);
  const home = join(TEST_CACHE, 'cargo', shortDigest(readFileSync(join(CRATE, 'Cargo.lock'))));
  const config = join(home, 'config.toml');
  if (!existsSync(config)) {
    mkdirSync(home, { recursive: true });
    const vendor = ['vendor', '--locked', '--respect-source-config', join(home, 'vendor')];
    const { status, stdout, stderr } = spawnSync(cargo, vendor, { cwd: CRATE, env: { ...process.env, PATH } });
    if (status !== 0) return void console.error(String(stderr));
    writeFileSync(config, stdout);
  }
  return {
    PATH,
    CARGO_HOME: home,
    CARGO_NET_OFFLINE: 'true',
    // Cargo goes by times, so it would take one checkout's build for another's.
    CARGO_TARGET_DIR: join(TEST_CACHE, 'cargo', `target-${shortDigest(root)}`),
    CARGO_INCREMENTAL: '0',
    CARGO_PROFILE_DEV_DEBUG: '0',
  };
}
