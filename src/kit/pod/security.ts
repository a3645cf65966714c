import type { PodSecurityContext, SecurityContext } from '../resources.ts';

/** With `restrictedContainer` on each container, a pod passes Pod Security `restricted`. */
export function restrictedPod(identity: PodSecurityContext & { runAsUser: number }): PodSecurityContext {
  return { ...identity, runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
}

export function restrictedContainer(): SecurityContext {
  return { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
}
