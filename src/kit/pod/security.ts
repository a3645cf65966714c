import type { Static } from '@sinclair/typebox';
import { type Finding, problem } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import type { PodSecurityContext, SecurityContext } from '../kube/resources.ts';
import * as field from '../schema/field.ts';
import { countField, optionalBlock } from '../schema/shorthands.ts';
import { checkUniqueNames } from './rules.ts';

/** With `restrictedContainer` on each container, a pod passes Pod Security `restricted`. */
export function restrictedPod(identity: PodSecurityContext & { runAsUser: number }): PodSecurityContext {
  return { ...identity, runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
}

export function restrictedContainer(): SecurityContext {
  return { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
}

const profileField = field.block('The profile that confines the processes.', {
  type: field.choice('Where it comes from.', ['RuntimeDefault', 'Unconfined', 'Localhost']),
  ...field.optional({ localhostProfile: field.string('Its name on the node, for Localhost.') }),
});

export const podSecurityContextField = optionalBlock(
  'Who the processes are, and what confines them. It replaces any default whole.',
  {
    runAsUser: countField('The uid of the processes.'),
    runAsGroup: countField('Their gid.'),
    runAsNonRoot: field.boolean('Whether to refuse to run as root.'),
    fsGroup: countField('The group that is given the volumes.'),
    fsGroupChangePolicy: field.choice('When volumes are given to that group.', ['Always', 'OnRootMismatch']),
    supplementalGroups: field.list('Further groups of the processes.', countField('A gid.')),
    supplementalGroupsPolicy: field.choice("Whether the image's groups count too.", ['Merge', 'Strict']),
    seccompProfile: profileField,
    appArmorProfile: profileField,
    seLinuxOptions: optionalBlock('The SELinux context.', {
      user: field.string('Its user.'),
      role: field.string('Its role.'),
      type: field.string('Its type.'),
      level: field.string('Its level.'),
    }),
    sysctls: field.list(
      'Kernel settings for the pod.',
      field.block('One setting.', {
        name: field.string('Its name, such as net.core.somaxconn.', { format: 'sysctlName' }),
        value: field.text('Its value.', { format: 'sysctlValue' }),
      }),
    ),
  },
);

export function* checkPodSecurityContext(
  context: Static<typeof podSecurityContextField> = {},
  path: Path,
): Iterable<Finding> {
  for (const key of ['seccompProfile', 'appArmorProfile'] as const) {
    const { type, localhostProfile = '' } = context[key] ?? {};
    const at = [...path, key, 'localhostProfile'];
    if (type !== 'Localhost' && localhostProfile !== '') yield problem(at, 'needs the type Localhost', 'Inconsistent');
    if (type === 'Localhost' && !/^[^\s/]\S*$/.test(localhostProfile)) yield problem(at, 'must name a profile');
  }
  yield* checkUniqueNames(context.sysctls, [...path, 'sysctls']);
}
