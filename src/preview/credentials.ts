// Which values may be credentials, going by their names. In doubt, one is.
import { type Path, valueAt } from '../kit/base/json.ts';

export const CREDENTIAL_WORD =
  /pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd)(?![a-z])|requirepass|masterauth|secret|token|credential|(?:access|account|api|auth|encryption|licen[cs]e|private|signing|sas)[-_.]?key/i;

function isCredentialName(name: unknown): boolean {
  return typeof name === 'string' && CREDENTIAL_WORD.test(name) && !/secretName$/i.test(name);
}

/** Whether the scalar at this path of an object is a Secret's value, or has a credential's name. */
export function isCredentialAt(object: unknown, path: Path): boolean {
  const key = path.at(-1);
  const holder = valueAt(object, path.slice(0, -1));
  if (valueAt(object, ['kind']) === 'Secret' && (path[0] === 'data' || path[0] === 'stringData')) return true;
  if (typeof key === 'number') {
    const flag = valueAt(holder, [key - 1]);
    return typeof flag === 'string' && /^-[\w.-]+$/.test(flag) && isCredentialName(flag);
  }
  return isCredentialName(key === 'value' ? valueAt(holder, ['name']) : key);
}
