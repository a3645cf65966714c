// Fills templates/ with a name. The templates are a working project called "sample", so that CI checks them as code.
import { execSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import { quote } from '../kit/base/findings.ts';
import { compareText } from '../kit/base/json.ts';
import { MAX_ID_LENGTH } from '../kit/contract/operator.ts';
import { formats } from '../kit/schema/formats.ts';
import { readPlain } from '../yaml/scalars.ts';

export interface InitFlags {
  readonly policy?: boolean;
  readonly group: string;
  readonly plural?: string;
}

/** What stands for each in the templates. */
type Names = Readonly<Record<'sample' | 'Sample' | 'samples' | 'example.com', string>>;

interface OwnPackage {
  readonly version: string;
  readonly files: readonly string[];
  readonly engines: object;
  readonly dependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
}

/** In the bundle too, this code is two folders below it. */
const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function createProject(given: string, flags: InitFlags): { directory: string; files: string[] } {
  const names = namesFor(given, flags);
  const directory = names.sample;
  if (!existsSync(join(ROOT, 'templates'))) {
    throw refusal("this copy of Keelhook holds only the service, as in an image; use a clone, or npm pack's archive");
  }
  const own = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as OwnPackage;
  const archive = `vendor/keelhook-${own.version}.tgz`;
  const texts = [
    ...filled('common', names),
    ...filled(flags.policy === true ? 'policy' : 'kind', names),
    ['package.json', `${JSON.stringify(packageJson(directory, own, archive), undefined, 2)}\n`] as const,
  ];
  const files = [...texts.map(([path]) => path), archive].sort(compareText);
  try {
    const taken = files.filter((path) => lstatSync(join(directory, path), { throwIfNoEntry: false }) !== undefined);
    if (taken.length > 0) throw refusal(`${directory} already has ${taken.join(', ')}; nothing was written`);
    for (const [path, content] of [...texts, [archive, packed(own)] as const]) {
      mkdirSync(dirname(join(directory, path)), { recursive: true });
      writeFileSync(join(directory, path), content, { flag: 'wx' });
    }
  } catch (error) {
    throw error instanceof KeelhookError ? error : refusal(`cannot write to ${directory}: ${safeMessage(error)}`);
  }
  return { directory, files };
}

function refusal(cause: string): KeelhookError {
  return new KeelhookError('InvalidConfiguration', `init: ${cause}`);
}

/** `BuildCache` and `build-cache` give the same names. */
function namesFor(given: string, { policy = false, group, plural }: InitFlags): Names {
  if (!/^[a-z][a-z0-9]*(?:-[a-z0-9]+)*$/i.test(given)) {
    throw refusal(`the name ${quote(given)} must be letters and digits, such as website or build-cache, and no path`);
  }
  const name = given.replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, '-').toLowerCase();
  const kind = given.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());
  if (name === 'keelhook') throw refusal('the name keelhook is that of the package on which the project depends');
  if (!formats.dnsLabel.test(name)) throw refusal(`the name must be ${formats.dnsLabel.expected}`);
  if (!formats.objectName.test(group) || !group.includes('.')) {
    throw refusal('--group must be a domain in lower case with a dot, such as example.com');
  }
  const names = { sample: name, Sample: kind, samples: plural ?? pluralOf(kind.toLowerCase()), 'example.com': group };
  const cause = policy ? undefined : kindProblem(names);
  if (cause !== undefined) throw refusal(cause);
  return names;
}

function pluralOf(word: string): string {
  return /(?:[sxz]|[cs]h)$/.test(word) ? `${word}es` : `${word.replace(/(?<![aeiou])y$/, 'ie')}s`;
}

function kindProblem({ Sample: kind, samples: plural }: Names): string | undefined {
  if (readPlain(kind) !== kind) return `YAML would not read "kind: ${kind}" as text; choose another name`;
  if (!formats.serviceName.test(`${kind.toLowerCase()}list`)) return 'a kind can have at most 59 letters and digits';
  if (plural.length > MAX_ID_LENGTH) {
    return `the plural ${plural} has more than ${MAX_ID_LENGTH} characters; give a shorter --plural`;
  }
  return formats.serviceName.test(plural) ? undefined : `--plural must be ${formats.serviceName.expected}`;
}

/** Each file's path in the project, and its text. npm packs no `.gitignore`, so a template has `_` for the dot. */
function filled(template: string, names: Names): (readonly [string, string])[] {
  const base = join(ROOT, 'templates', template);
  const fill = (text: string): string =>
    text.replace(/\b(?:samples?|Sample|example\.com)\b/g, (word) => names[word as keyof Names]);
  return readdirSync(base, { recursive: true, encoding: 'utf8' })
    .filter((path) => statSync(join(base, path)).isFile())
    .map((path) => [fill(path.replaceAll(sep, '/').replace(/^_/, '.')), fill(readFileSync(join(base, path), 'utf8'))]);
}

function packageJson(name: string, { engines, dependencies, devDependencies }: OwnPackage, archive: string): object {
  const known = { ...dependencies, ...devDependencies };
  return {
    name,
    version: '0.1.0',
    private: true,
    type: 'module',
    engines,
    keelhook: { operators: ['dist/operators'], source: 'src' },
    scripts: {
      // What a deleted source file left in dist/ would still be served.
      prebuild: `node -e "fs.rmSync('dist', { recursive: true, force: true })"`,
      build: 'tsc',
      test: 'npm run --silent build && node --enable-source-maps --test dist/operators/*.test.js',
      check: 'npm run --silent test && keelhook check --strict examples',
      watch: 'nodemon --exec "npm run --silent check"',
      start: 'npm run --silent build && keelhook serve --dev',
      dev: 'nodemon --exec "npm run --silent build && exec sh dev.sh"',
    },
    nodemonConfig: { watch: ['src', 'examples'], ext: 'ts,yaml', signal: 'SIGTERM' },
    // No registry has the package, and a version alone would install whatever a stranger publishes under its name.
    dependencies: { keelhook: `file:${archive}` },
    devDependencies: {
      '@kubernetes/client-node': known['@kubernetes/client-node'],
      '@types/node': known['@types/node'],
      nodemon: '^3.1.14',
      typescript: known.typescript,
    },
  };
}

/** This package as an archive. From a copy without scripts: npm would run `prepare`, which needs the sources. */
function packed(own: OwnPackage): Buffer {
  const stage = mkdtempSync(join(tmpdir(), 'keelhook-'));
  try {
    for (const name of [...own.files.map((pattern) => pattern.replace(/\/.*/, '')), 'LICENSE', 'README.md']) {
      cpSync(join(ROOT, name), join(stage, name), { recursive: true });
    }
    writeFileSync(join(stage, 'package.json'), JSON.stringify({ ...own, scripts: undefined }, undefined, 2));
    // These would reach it from an npm script or npx that runs this command.
    execSync('npm pack --no-dry-run --no-workspaces --pack-destination=. --loglevel=error', {
      cwd: stage,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    return readFileSync(join(stage, `keelhook-${own.version}.tgz`));
  } catch (error) {
    throw refusal(`npm could not pack this copy of Keelhook (${safeMessage(error)}); nothing was written`);
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
