import { join } from 'node:path';
import { type Environment, isOn, locateHome } from '../../runtime/base/home.ts';
import { swallow } from '../../runtime/base/logger.ts';
import type { Diagnostic, Domain, Host } from '../domain.ts';
import { UseError } from '../errors.ts';
import { DOMAINS } from './domains.ts';

export const useFolder = (env: Environment): string => join(locateHome(env).data, 'use');

export function hostFor(route: string, env: Environment): Host {
  const offline = isOn(env.A3S_OFFLINE);
  const mayAutoInstall = !offline && !isOn(env.A3S_NO_AUTO_INSTALL);
  return { env, dataDir: join(useFolder(env), route), offline, mayAutoInstall };
}

export const isBuiltIn = (route: string): boolean => Object.hasOwn(DOMAINS, route);

const opened = new Map<string, Promise<Domain>>();

export async function openDomain(route: string): Promise<Domain> {
  const load = isBuiltIn(route) && DOMAINS[route];
  if (!load) throw unknownRoute(route);
  const domain = opened.get(route) ?? load().then((create) => create(hostFor(route, process.env)));
  opened.set(route, domain);
  return domain;
}

export async function closeDomains(): Promise<void> {
  const domains = [...opened.values()];
  opened.clear();
  await Promise.all(
    domains.map((opening) => opening.then((domain) => domain.close?.()).catch(swallow('close a domain'))),
  );
}

/** A doctor that fails has found something too. */
export async function diagnose(route: string): Promise<Diagnostic> {
  try {
    return await (await openDomain(route)).doctor();
  } catch (error) {
    return { readiness: 'broken', message: (error as Error).message };
  }
}

export const unknownRoute = (route: string): UseError =>
  new UseError('use.route_unknown', `A3S Use has no ${JSON.stringify(route)}.`, '`a3s use doctor` lists what it has.');
