import type { Diagnostic } from '../domain.ts';
import { diagnoseExtension, findExtension, installedExtensions } from '../extensions/store.ts';
import { DOMAINS } from '../host/domains.ts';
import { diagnose, isBuiltIn, unknownRoute } from '../host/host.ts';
import type { Answer } from './action.ts';

/** `a3s use doctor [domain]`. */
export async function doctor(only?: string): Promise<Answer> {
  const routes = only ? [only] : [...Object.keys(DOMAINS), ...installedExtensions().map(({ route }) => route)];
  const answers = await Promise.all(routes.map(runDoctor));
  return { data: { diagnostics: answers.map(({ data }) => data) }, text: answers.map(({ text }) => text).join('\n') };
}

/** `a3s use <domain> doctor`. */
export async function runDoctor(domain: string): Promise<Answer> {
  const found = await examine(domain);
  const { readiness, message, suggestions = [] } = found;
  return { data: { domain, ...found }, text: [`${domain}: ${readiness}. ${message}`, ...suggestions].join('\n  ') };
}

async function examine(route: string): Promise<Diagnostic> {
  if (isBuiltIn(route)) return diagnose(route);
  const extension = findExtension(route);
  if (!extension) throw unknownRoute(route);
  const { enabled } = extension;
  const found = diagnoseExtension(extension);
  return { ...found, enabled, message: enabled ? found.message : `It is disabled. ${found.message}` };
}
