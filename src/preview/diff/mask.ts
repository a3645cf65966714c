import { isList, isRecord, type Path } from '../../kit/base/json.ts';
import { CREDENTIAL_WORD, isCredentialAt } from '../credentials.ts';

/** To the end of the line and its continuations, or to the next JVM flag: a password may hold spaces. */
const REST = String.raw`(?:\\\n|(?! -[DX]).)+`;
const NAME = String.raw`(?:${CREDENTIAL_WORD.source})[\w.-]{0,80}`;

/** Each has two groups: what leads up to a credential in a configuration file, flag or address, and the credential. */
const INLINE = [
  /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----\s?)([^]+?(?=\s?-----END|$))/g,
  new RegExp(String.raw`(${NAME}\s{0,80}</name>(?:(?!<value>|<name>)[^]){0,500}<value>)((?:(?!</value>)[^])+)`, 'gi'),
  new RegExp(String.raw`(${NAME}>)([^<\n]+(?=</))`, 'gi'),
  /(:\/\/[^\s/:@]{0,200}:)([^\s/]{1,500}(?=@))/g,
  new RegExp(String.raw`(${NAME}["']?[ \t]{0,80}[=:][ \t]{0,80})(${REST})`, 'gi'),
  new RegExp(
    String.raw`(^[ \t]{0,80}(?:sentinel )?[\w.-]{0,200}?${NAME}[ \t]{1,80}|--${NAME} )(?![ \t=:])(${REST})`,
    'gim',
  ),
  /(^user \S{1,200} )(.+)/gm,
];

/** A variable's name is no secret. */
const REFERENCE = /^\$(?:\{(?:ENV:)?\w+\}|\(\w+\))$/;
const HASH = /^[\da-f]{32,}$/;

/**
 * Hides credentials, and the hashes by which a guess at one could be confirmed. One mask gives equal values one number,
 * so that a change still shows.
 */
export class Mask {
  readonly #numbers = new Map<string, number>();

  apply(object: unknown): unknown {
    const walk = (value: unknown, path: Path): unknown => {
      if (isList(value)) return value.map((item, index) => walk(item, [...path, index]));
      if (!isRecord(value)) return this.#scalar(value, path, object);
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, [...path, key])]));
    };
    return walk(object, []);
  }

  #scalar(value: unknown, path: Path, object: unknown): unknown {
    if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'bigint') return value;
    if (isCredentialAt(object, path)) return this.#label('hidden', String(value));
    if (typeof value !== 'string') return value;
    if (path.at(-2) === 'annotations' && HASH.test(value)) return this.#label('hash', value);
    const hide = (_match: string, lead: string, secret: string): string =>
      lead + (REFERENCE.test(secret) ? secret : this.#label('hidden', secret));
    return INLINE.reduce((text, pattern) => text.replace(pattern, hide), value);
  }

  #label(word: string, value: string): string {
    const number = this.#numbers.get(value) ?? this.#numbers.size + 1;
    this.#numbers.set(value, number);
    return `(${word} ${number})`;
  }
}
