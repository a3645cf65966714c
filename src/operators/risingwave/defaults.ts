import type { AdmissionContext, KubeObject } from '../../kit/index.ts';
import { groupNames, type Spec, type View } from './schema.ts';
import { currentTotal, nodeGroups, risingWaves } from './target.ts';

export function withDefaults(view: View, { operation, old, lookups }: AdmissionContext<View>): View {
  if (old !== undefined) return { ...view, spec: inherited(view.spec, old.spec) };
  const target = operation === 'CREATE' ? lookups.get(risingWaves, view.spec.targetRef.name) : undefined;
  return target === undefined ? view : { ...view, spec: boundTo(target, view.spec) };
}

/** A new view adopts the current total, so that creating one never scales a database down. */
function boundTo(target: KubeObject, written: Spec): Spec {
  const { targetRef, scalePolicy } = written;
  const everyGroup = nodeGroups(target, targetRef.component).map(({ name }) => ({ group: name }));
  const spec = {
    ...written,
    // Another uid stays, for the rules to deny.
    targetRef: { ...targetRef, uid: targetRef.uid || target.metadata.uid },
    scalePolicy: scalePolicy?.length ? scalePolicy : everyGroup,
  };
  return { ...spec, replicas: currentTotal(target, spec), labelSelector: podSelector(spec) };
}

/** Replacing a view with the manifest that created it must keep what creation and scaling have added. */
function inherited(spec: Spec, old: Spec): Spec {
  return {
    ...spec,
    targetRef: { ...spec.targetRef, uid: spec.targetRef.uid || old.targetRef.uid },
    replicas: spec.replicas ?? old.replicas,
    labelSelector: spec.labelSelector || old.labelSelector,
    scalePolicy: spec.scalePolicy?.length ? spec.scalePolicy : old.scalePolicy,
  };
}

/** A selector has no quoting, so the rules deny a name that is not a label value. */
function podSelector(spec: Spec): string {
  const { name, component } = spec.targetRef;
  return `risingwave/name=${name},risingwave/component=${component},risingwave/group in (${groupNames(spec).join(',')})`;
}
