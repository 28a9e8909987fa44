import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { A3sError, type Config, locateConfig, maskedSettings, printAcl, unusedKeys } from '../../runtime/index.ts';
import { discoveryFor, loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

const STARTER = `# a3s configuration. Check it with \`a3s config validate\` and \`a3s doctor\`.
# With a usual key variable set, such as ANTHROPIC_API_KEY or OPENAI_API_KEY, naming a model is enough:
# default_model = "anthropic/claude-sonnet-5-5"

# Any other server. Remove the # signs and fill in its address and model.
# default_model = "mine/model-id"
# providers "mine" {
#   base_url = "https://api.example.com/v1"
#   api_key = env("MY_API_KEY")
#   api = "chat"  # or "responses", "messages"
#   models "model-id" {
#     limit = { context = 128000, output = 16000 }
#   }
# }

# permissions {
#   allow = ["bash(npm test)"]
#   deny = ["bash(git push:*)"]
# }
`;

export async function init(flags: Flags, report: Report): Promise<void> {
  const { own: path } = locateConfig(discoveryFor(flags));
  if (existsSync(path))
    throw new A3sError('CONFIG_INVALID', `${path} already exists, and is left as it is.`, 'Edit it instead.');
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, STARTER, { flag: 'wx', mode: 0o600 });
  report.succeed({ path }, `Wrote ${path}. Fill it in, then run \`a3s doctor\`.`);
}

export async function path(flags: Flags, report: Report): Promise<void> {
  const { own, project } = locateConfig(discoveryFor(flags));
  const active = project ?? own;
  report.succeed({ path: active, exists: existsSync(active), user: own, project }, active);
}

export async function show(flags: Flags, report: Report): Promise<void> {
  const config = await loadConfig(flags, report);
  const settings = maskedSettings(config.settings);
  const files = config.files.map((file) => file.path);
  report.succeed(
    { files, settings },
    `# ${files.join(', then ') || 'There is no config file.'}\n${printAcl(settings)}`,
  );
}

export async function validate(flags: Flags, report: Report): Promise<void> {
  const config = await loadConfig(flags, report);
  for (const remark of remarksOn(config)) report.warn(remark);
  const files = config.files.map((file) => file.path);
  report.succeed(
    { files, valid: true },
    files.map((file) => `${file} is valid.`).join('\n') || 'There is no config file.',
  );
}

/** What is valid but probably not what the user means. */
export function remarksOn({ files, env }: Config): string[] {
  return files.flatMap(({ path, settings, variables }) => [
    ...[...variables]
      .filter(([, name]) => !env[name])
      .map(([key, name]) => `${path}: ${key} reads ${name}, which is not set.`),
    ...unusedKeys(settings).map((key) => `${path}: ${key} has no effect in this version.`),
  ]);
}
