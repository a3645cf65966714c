// What can be wrong with any properties file, whatever it configures.
import { admissionProblem, type Finding, type Path, quote, warning } from '../../../kit/index.ts';
import { isReference, parseProperties, type Properties } from '../config/properties.ts';
import type { Distribution } from '../distributions/distribution.ts';

/** Where the next line starts once YAML has joined it on. Presto's keys have a dot or a dash, and LDAP's have none. */
const FOLD = /\s(?:coordinator|[a-z]\w*[.-][\w.-]*)=/;
const FOLD_REMEDY = 'in YAML, start a file with | to keep its lines apart';
/** Keys whose value can never hold a fold. Of another, it may be a connection string. */
const SIMPLE_KEY = /^(?:coordinator$|discovery\.uri$|node\.)|(?:\.name|\.port|enabled|period|per-node)$/;
/** The last word of a key says what its value is: `password-file` is a path. */
const SECRET_KEY = /(?:password|secret|(?:secret|access)[-_.]?key(?:-id)?|store\.key)$/i;

/** A value for a message, without the lines folded into it: one of them may be a password. */
export function quoteValue(value: string): string {
  return quote(value.replace(new RegExp(`${FOLD.source}.*`, 's'), ' ...'));
}

export function* checkPropertiesFile(
  text: string,
  path: Path,
  { product }: Distribution,
  properties = parseProperties(text),
): Iterable<Finding> {
  if (properties.size === 0 && !text.trim().includes('\n') && FOLD.test(text)) {
    yield warning(path, `is one comment that holds properties; ${FOLD_REMEDY}`, 'Misread');
  }
  yield* foldedValues(properties, path);
  yield* credentials(properties, path, product);
}

function* foldedValues(properties: Properties, path: Path): Iterable<Finding> {
  for (const [key, value] of properties) {
    if (key === 'connector.name' && /\s/.test(value)) {
      yield admissionProblem(path, `the value of ${quote(key)} must be one word; ${FOLD_REMEDY}`, 'BadFormat');
    } else if (FOLD.test(value)) {
      const message = `the value of ${quote(key)} holds other properties; ${FOLD_REMEDY}`;
      yield SIMPLE_KEY.test(key) ? admissionProblem(path, message, 'BadFormat') : warning(path, message, 'Misread');
    }
  }
}

function* credentials(properties: Properties, path: Path, product: string): Iterable<Finding> {
  for (const [key, value] of properties) {
    // The LDAP authenticator fills in ${USER} itself.
    const unresolved = key.startsWith('ldap.') ? /\$\{(?!ENV:|USER\})/ : /\$\{(?!ENV:)/;
    if (unresolved.test(value)) {
      const message = `${quote(key)} holds a reference that ${product} will not resolve; write \${ENV:NAME}`;
      yield warning(path, message, 'NoEffect');
    } else if (SECRET_KEY.test(key) && !/^(?:true|false|)$/i.test(value) && !isReference(value)) {
      yield warning(path, `${quote(key)} is plain text in a ConfigMap; use \${ENV:NAME} and spec.env`, 'ExposedSecret');
    }
  }
}
