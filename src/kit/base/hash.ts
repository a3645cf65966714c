import { hash } from 'node:crypto';
import { sortedJson } from './json.ts';

/** SHA-256 in hex of a JSON value, whatever the order of its keys. Pods restart when a released result changes. */
export function hashOf(value: unknown): string {
  return hash('sha256', sortedJson(value));
}
