import type { KubeObject, ResourceType } from './objects.ts';

/** An object of this type. Unlike a bare literal in a list of children, its fields are checked by the compiler. */
export function child<T extends KubeObject>(
  { apiVersion, kind }: ResourceType<T>,
  fields: Omit<NoInfer<T>, 'apiVersion' | 'kind'>,
): T {
  return { apiVersion, kind, ...fields } as T;
}
