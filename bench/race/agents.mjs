// How each agent is pointed at the scripted model and started. All run with their default
// features, shell commands allowed, and update checks and telemetry off.
import { globSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
}

const a3s = [process.env.A3S_NODE, process.env.A3S];
// Codex's native binary, without the Node launcher that its npm package puts in front.
const [codex] = globSync(join(import.meta.dirname, 'node_modules/@openai/codex-linux-*/vendor/*/bin/codex'));

export const agents = {
  a3s: {
    configure({ home, url }) {
      write(
        join(home, '.a3s/config.acl'),
        `default_model = "local/m"
providers "local" {
  apiKey = "key"
  baseUrl = "${url}/v1"
  models "m" {
    tool_call = true
    limit = {
      context = 1000000
      output = 32000
    }
  }
}
`,
      );
      return { A3S_NO_AUTO_INSTALL: '1' };
    },
    tui: [...a3s, 'code'],
    resume: [...a3s, 'code', 'resume'],
    exec: [...a3s, 'code', 'exec', '--mode', 'auto'],
  },
  codex: {
    configure({ home, url, workspace }) {
      write(
        join(home, '.codex/config.toml'),
        `model = "m"
model_provider = "local"
model_context_window = 1000000
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.local]
name = "local"
base_url = "${url}/v1"
wire_api = "responses"
[projects."${workspace}"]
trust_level = "trusted"
`,
      );
      return {};
    },
    tui: [codex],
    resume: [codex, 'resume', '--last', '--include-non-interactive'],
    exec: [codex, 'exec', '--sandbox', 'workspace-write'],
  },
  claude: {
    configure({ home, url, workspace }) {
      write(join(home, '.claude.json'), {
        hasCompletedOnboarding: true,
        theme: 'dark',
        projects: { [workspace]: { hasTrustDialogAccepted: true } },
      });
      write(join(home, '.claude/settings.json'), { permissions: { allow: ['Bash'], defaultMode: 'default' } });
      return { ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: 'key', CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };
    },
    tui: ['claude'],
    resume: ['claude', '--resume', '00000000-0000-4000-8000-000000000001'],
    exec: ['claude', '--print'],
    execToResume: ['claude', '--session-id', '00000000-0000-4000-8000-000000000001', '--print'],
  },
  pi: {
    configure({ home, url }) {
      write(join(home, '.pi/agent/models.json'), {
        providers: {
          local: {
            baseUrl: `${url}/v1`,
            api: 'openai-completions',
            apiKey: 'key',
            models: [{ id: 'm', contextWindow: 1000000 }],
          },
        },
      });
      write(join(home, '.pi/agent/settings.json'), { defaultProvider: 'local', defaultModel: 'm' });
      return { PI_OFFLINE: '1' };
    },
    tui: ['pi'],
    resume: ['pi', '--continue'],
    exec: ['pi', '--print'],
  },
  opencode: {
    configure({ home, url }) {
      write(join(home, '.config/opencode/opencode.json'), {
        model: 'local/m',
        autoupdate: false,
        share: 'disabled',
        provider: {
          local: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${url}/v1`, apiKey: 'key' },
            models: { m: { limit: { context: 1000000, output: 32000 } } },
          },
        },
      });
      return {
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
        OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
        npm_config_offline: 'true',
      };
    },
    tui: ['opencode'],
    resume: ['opencode', '--continue'],
    exec: ['opencode', 'run'],
  },
  gemini: {
    configure({ home, url }) {
      write(join(home, '.gemini/settings.json'), {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        model: { name: 'gemini-2.5-flash', disableLoopDetection: true },
        tools: { allowed: ['run_shell_command'] },
        security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
      });
      return { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'key' };
    },
    tui: ['gemini'],
    resume: ['gemini', '--resume', 'latest'],
    exec: ['gemini', '--prompt'],
  },
};
