// Module hooks. They put the simulation's clock under the built code, and can take a safeguard out of it.
import { existsSync } from 'node:fs';
import { SAFEGUARDS } from '../safeguards.js';

const DIST = new URL('../../../dist/', import.meta.url).href;

const REPLACEMENTS = new Map([
  [`${DIST}kit/base/deadline.js`, './time.js'],
  [`${DIST}kit/base/hash.js`, './hash.js'],
  ['node:timers/promises', './time.js'],
]);

let changes;

export function initialize({ without }) {
  changes = SAFEGUARDS[without] ?? [];
  // Otherwise a file that has moved would run unreplaced, on the real clock.
  const changed = Object.values(SAFEGUARDS).flatMap((list) => list.map(([file]) => DIST + file));
  const missing = [...REPLACEMENTS.keys(), ...changed].find((url) => url.startsWith(DIST) && !existsSync(new URL(url)));
  if (missing) throw new Error(`The simulation replaces dist/${missing.slice(DIST.length)}, which does not exist`);
}

export async function resolve(specifier, context, nextResolve) {
  const resolved = await nextResolve(specifier, context);
  const replacement = context.parentURL?.startsWith(DIST) && REPLACEMENTS.get(resolved.url);
  return replacement ? { url: new URL(replacement, import.meta.url).href, shortCircuit: true } : resolved;
}

export async function load(url, context, nextLoad) {
  const loaded = await nextLoad(url, context);
  const own = changes.filter(([file]) => url === DIST + file);
  if (own.length === 0) return loaded;
  let source = String(loaded.source);
  for (const [file, code, replacement] of own) {
    const parts = source.split(code);
    if (parts.length !== 2) throw new Error(`dist/${file} must hold once: ${code}`);
    source = parts.join(replacement);
  }
  return { ...loaded, source };
}
