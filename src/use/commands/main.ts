import { Command, CommanderError, Option } from 'commander';
import type { Flags } from '../../cli/flags.ts';
import { Report } from '../../cli/report.ts';
import { startDebugLog } from '../../runtime/base/diagnostics/index.ts';
import { A3sError } from '../../runtime/base/errors.ts';
import { isOn, locateHome } from '../../runtime/base/home.ts';
import { trustSystemCertificates } from '../../runtime/base/net/tls-trust.ts';
import { closeDomains } from '../host/host.ts';

/** The A3S Use host. `a3s use …` and `a3s install …` run it, and a session does for the registry and each server. */

trustSystemCertificates();

const program = new Command('a3s')
  .option('--output <format>', 'human, json or jsonl', 'human')
  .option('--quiet')
  .option('--offline')
  .option('--non-interactive')
  .addOption(new Option('--debug').hideHelp())
  .configureOutput({ outputError() {} })
  .exitOverride();
const [name = 'use', route] = program.parseOptions(process.argv.slice(2)).operands;
if (program.opts().offline) process.env.A3S_OFFLINE = '1';
// A session asks for the registry often, and each time would start a log.
if (route !== 'capability' && (program.opts().debug || isOn(process.env.A3S_DEBUG)))
  process.stderr.write(`${startDebugLog(locateHome(process.env))}\n`);

/** The command as far as it was understood, for a usage error to point at its help. */
let reached = 'a3s';
function follow(command: Command): void {
  command.hook('preSubcommand', (_, next) => {
    reached += ` ${next.name()}`;
    follow(next);
  });
}

for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
try {
  if (name === 'install') (await import('./install.ts')).addInstall(program);
  else await (await import('./use.ts')).addUse(program, route);
  follow(program);
  await program.parseAsync();
} catch (error) {
  const report = new Report(name, program.opts<Flags>());
  if (!(error instanceof CommanderError)) report.fail(error);
  else if (error.code === 'commander.help') process.exitCode = error.exitCode && 2;
  else if (error.exitCode !== 0)
    report.fail(new A3sError('INVALID_ARGUMENT', error.message.replace(/^error: /, ''), `See \`${reached} --help\`.`));
}
await closeDomains();
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
