// A lone server may promote itself after a restart, since there is no other to compare it with. Its permission is a key
// of the ConfigMap. A mounted file changes late, so no replica is attached until the server has seen the key go.
import { configMaps, patchObject, pods } from '../../../../kit/index.ts';
import type { AnyEffect } from '../../effects.ts';
import { describePoint } from '../../history.ts';
import type { Answering, Server } from '../../members.ts';
import { configMapName, REFRESH_ANNOTATION } from '../../names.ts';
import type { Input } from '../../observations.ts';
import { ALONE_KEY } from '../../scripts/library.ts';
import type { State } from '../state.ts';

function grantedTo({ parent, children }: Input): string | undefined {
  return children.get(configMaps, configMapName(parent.metadata.name))?.data?.[ALONE_KEY];
}

/** With other volumes left from scaling in, it holds the point that the server's data must reach. */
export function permissionOf({ input, servers, step, election, situation }: State): Record<string, string> {
  const { checkpoint, volumes } = situation;
  if (input.parent.spec.redis.replicas !== 1 || step.size !== 1 || servers.members.length !== 1) return {};
  const granted = grantedTo(input);
  if (granted !== undefined) return { [ALONE_KEY]: granted };
  if (election.outcome !== 'confirmed' || checkpoint?.servers !== 1) return {};
  return checkpoint.id === election.master.info.history.id
    ? { [ALONE_KEY]: volumes > 1 ? describePoint(checkpoint) : 'any' }
    : {};
}

export function mayPromoteItself({ info }: Answering<Server>, input: Input): boolean {
  return (grantedTo(input) ?? info.report?.alone) !== undefined;
}

/** The kubelet would otherwise take up to a minute or so. */
export function refreshEffects({ pod, info: { report } }: Answering<Server>, input: Input): AnyEffect[] {
  const granted = grantedTo(input);
  const value = granted ?? 'none';
  if (report === undefined || report.alone === granted || pod.metadata.annotations?.[REFRESH_ANNOTATION] === value)
    return [];
  return [
    {
      ...patchObject(pods, pod, { merge: { metadata: { annotations: { [REFRESH_ANNOTATION]: value } } } }),
      optional: true,
    },
  ];
}
