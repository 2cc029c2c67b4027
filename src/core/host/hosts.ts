import type { Config } from '../config/config';
import { TaskyardError } from '../errors';
import type { Host } from './host';
import { nomadHost } from './nomad/nomad';
import { LOCAL } from './schema';
import { sshHost } from './ssh';

export function findHost({ hosts }: Pick<Config, 'hosts'>, name: string): Host {
  const settings = Object.hasOwn(hosts, name) ? hosts[name] : undefined;
  if (settings) return settings.kind === 'ssh' ? sshHost(name, settings) : nomadHost(name, settings);
  const advice = `Choose one of ${[LOCAL, ...Object.keys(hosts)].join(', ')}, or add it to "hosts" in your own config.`;
  throw new TaskyardError('usage', `There is no host "${name}". ${advice}`);
}
