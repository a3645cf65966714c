// The flags and properties that the spec gives to one component's JVM, each with its field.
import { isBelow, type JvmArgument, jvmArguments, listAt, type Path } from '../../../kit/index.ts';
import { BOOKIE, type Component, CONTROLLER, SEGMENT_STORE } from '../names.ts';
import type { Topology } from '../topology.ts';

export const BOOKIE_FLAGS: Path = ['spec', 'bookkeeper', 'bookkeeperJVMOptions'];
/** The image reads these, and the bookies' options, from 0.5.0. */
export const LATER_BOOKIE_FLAGS = ['memoryOpts', 'gcOpts', 'gcLoggingOpts'] as const;

type FlagsField = 'segmentStoreJVMOptions' | 'controllerjvmOptions' | 'controllerJvmOptions';

export interface Property {
  readonly key: string;
  readonly value: string;
  readonly path: Path;
}

export function flagsField({ pravega }: Topology, component: Component): FlagsField {
  if (component !== CONTROLLER) return 'segmentStoreJVMOptions';
  return pravega.controllerjvmOptions?.length ? 'controllerjvmOptions' : 'controllerJvmOptions';
}

/** In the order in which the JVM gets them. */
export function givenArguments(topology: Topology, component: Component, version: string): JvmArgument[] {
  const ofBookies = [...(isBelow(version, '0.5.0') ? [] : LATER_BOOKIE_FLAGS), 'extraOpts'];
  const paths =
    component === BOOKIE
      ? ofBookies.map((name) => [...BOOKIE_FLAGS, name])
      : [['spec', 'pravega', flagsField(topology, component)]];
  return paths.flatMap((path) => jvmArguments(listAt(topology.parent, path) as string[], path));
}

/** The first of these properties that a controller or a segment store gets, from an option or a `-D` flag. */
export function propertyOf(topology: Topology, component: Component, keys: readonly string[]): Property | undefined {
  const { options, store, storeField, spec } = topology;
  const maps = [
    { entries: component === SEGMENT_STORE ? store.custom?.options : {}, path: [storeField, 'custom', 'options'] },
    { entries: options, path: ['options'] },
  ];
  const flags = givenArguments(topology, component, spec.version);
  for (const key of keys) {
    for (const { entries, path } of maps) {
      const value = entries?.[key];
      if (value) return { key, value, path: ['spec', 'pravega', ...path, key] };
    }
    const { text, path } = flags.findLast((flag) => flag.text.startsWith(`-D${key}=`)) ?? {};
    if (text && path) return { key, value: text.slice(text.indexOf('=') + 1), path };
  }
  return undefined;
}
